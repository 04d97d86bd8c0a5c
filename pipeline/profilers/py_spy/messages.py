"""Messages of py-spy."""

from pipeline.profilers.messages.message import Message, Role
from pipeline.profilers.messages.sysctl import sysctl_template

_REFUSED = "py-spy may not read the process."

MESSAGES = (
    Message("py-spy: the process is another user's", _REFUSED, "Measure as its owner, or as root."),
    Message("py-spy: kernel.yama.ptrace_scope is 3", _REFUSED, "Only a reboot can lower that. Write `profiler: perf`."),
    Message(
        "py-spy: kernel.yama.ptrace_scope is [12], and this needs ([01])",
        _REFUSED,
        f"Add {sysctl_template('kernel.yama.ptrace_scope', '{0}')}.",
    ),
    Message(
        "Permission Denied: Try running again with elevated permissions",
        _REFUSED,
        f"For a process of your own, add {sysctl_template('kernel.yama.ptrace_scope', 0)}. "
        "Another user's needs root, and a container needs CAP_SYS_PTRACE.",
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
        Role.SYMPTOM,
        code="no-samples",
    ),
)
