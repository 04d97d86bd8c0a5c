"""Messages of py-spy."""

from pipeline.profilers.messages.message import Message

MESSAGES = (
    Message(
        "Permission Denied: Try running again with elevated permissions",
        "py-spy may not read the process.",
        "`attach` needs your own process and `setup: {{sysctl: {{kernel.yama.ptrace_scope: 0}}}}`. "
        "A container needs CAP_SYS_PTRACE.",
    ),
    Message(
        "Unsupported version of Python: ([^ ]+)",
        "This py-spy does not know Python {0}.",
        "Upgrade py-spy, or write `profiler: perf`.",
    ),
    Message(
        "No python processes found in process",
        "py-spy found no Python process that it could read.",
        "If Python starts late, set `delay`. For any other program, write `profiler: perf`.",
        code="no-samples",
    ),
)
