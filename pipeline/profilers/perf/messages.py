"""Messages of perf."""

from pipeline.profilers.messages.message import Message, Role, harmless, losing
from pipeline.profilers.messages.sysctl import sysctl_template

_PARANOID = "kernel.perf_event_paranoid"

MESSAGES = (
    Message(
        "perf: kernel.perf_event_paranoid is ([0-9]+), and this needs ([0-9])",
        "The kernel does not let this user sample that.",
        f"Add {sysctl_template(_PARANOID, '{1}')}.",
    ),
    Message(
        "(monitoring and observability operations is limited|You may not have permission to collect)",
        "The kernel does not let this user sample that.",
        f"Another user's process needs root. For the kernel's events, add {sysctl_template(_PARANOID, 1)}.",
        Role.SYMPTOM,
    ),
    Message(
        "No permission to enable ([^ ]+) event",
        "perf may not open {0}, as is usual in a container.",
        "Give the container CAP_PERFMON, or measure on its host.",
    ),
    Message(
        "event syntax error: '([^']*)'",
        "perf does not know the event {0}.",
        "`perf list` on the machine names those there are. Tracepoints need root.",
    ),
    Message(
        "The ([^ ]+) event is not supported",
        "This machine does not count {0}. Virtual machines often have no hardware counters.",
        "Remove the knob `event`, or measure on other hardware.",
    ),
    Message(
        "(support branch stack sampling|doesn't support sampling/overflow-interrupts)",
        "This processor, or this event, can't be sampled in that way.",
        "`call-graph: lbr` needs an Intel processor and `event: cycles`. `dwarf` works anywhere.",
    ),
    Message(
        "Permission error mapping pages",
        "perf may not lock the memory for its buffers, which all of a user's perfs share.",
        "End your other perfs on that machine, or add `profiler-args: -m 16` for smaller buffers.",
    ),
    Message(
        "The buffers of ([0-9]+) perfs on ([0-9]+) cores don't fit in ([0-9]+) KB",
        "{0} perfs on a node of {1} cores need more locked memory than the {2} KB that `ulimit -H -l` allows.",
        "Profile fewer ranks a node with `mpi.profile`, or use `call-graph: fp`, or have that limit raised.",
    ),
    Message(
        "Couldn't decompress data",
        "perf can't unpack what it compressed. Its data is damaged, or the program changed before a repair.",
        "Add `profiler-args: --no-compression-level`, or use `call-graph: fp`.",
    ),
    Message(
        "Too many events are opened",
        "perf has run out of file descriptors.",
        "Put `ulimit -n $(ulimit -Hn)` in `init`.",
    ),
    Message("Couldn't create thread/CPU maps", "The process ended before perf could attach.", "Check `attach`."),
    Message(
        "unknown option .(control|no-bpf-event|max-size)",
        "This perf is too old: it lacks --{0}.",
        "Install perf 5.10 or later.",
    ),
    Message(
        "WARNING: perf not found for kernel ([^ ]+)",
        "There is no perf for the running kernel.",
        "Install linux-tools-{0}.",
    ),
    Message(
        "failed to write perf data, error: Bad address",
        "perf 6.16 to 7.2 can fail to write compressed data, when the stacks vary much.",
        "Update perf, add `profiler-args: --no-compression-level`, or use `call-graph: fp`.",
    ),
    Message(
        "failed to write perf data, error: (.*)", "perf could not write its data: {0}.", "Free space in `scratch`."
    ),
    losing(
        "Maximum frequency rate [(]([0-9,]+) Hz[)] exceeded",
        "The kernel allows only {0} samples a second, fewer than were asked for. Some tuning tools set that to 1.",
        f"Raise the sampling-interval, or add {sysctl_template('kernel.perf_event_max_sample_rate', 100000)}.",
    ),
    harmless("Kernel address maps .* are restricted", "The kernel's functions have no names for this user."),
)
