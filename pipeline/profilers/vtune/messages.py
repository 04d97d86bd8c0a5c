"""Messages of vtune and amplxe-cl."""

from pipeline.profilers.messages.message import Message, Role, harmless, led_by, losing
from pipeline.profilers.messages.sysctl import sysctl_template
from pipeline.profilers.vtune.card_messages import LOAD_DRIVER, RESTART

# The pattern is not anchored, since a program may leave its last line open.
_TOOL = "(amplxe|vtune): "

_USER_MODE = "use `analysis: hotspots` with `knobs: {{sampling-mode: sw}}`, or `profiler: perf`."
_HARDWARE = "sample with `knobs: {{sampling-mode: hw}}`"
_LOG = "Read the lines before it in the run's log."
_NO_BANDWIDTH = "Memory bandwidth can't be measured without the sampling driver, or in a virtual machine."
_BANDWIDTH_FIX = LOAD_DRIVER + ", or `knobs: {{collect-memory-bandwidth: false}}`."
_EVENTS_FIX = "Take them out of the knob event-config. If the processor has them: " + LOAD_DRIVER + "."

_ERRORS = led_by(
    _TOOL + "((Fatal error|Error): .*)?",
    Message(
        "Failed to connect to PMU reservation service( [(]PAX[)])?",
        "The sampling driver is not loaded, or this user is not in its group.",
        LOAD_DRIVER + ", and check that the user is in the group that `insmod-sep -q` shows.",
        driver=True,
    ),
    Message(
        "This analysis requires one of these actions",
        "Hardware sampling has neither the sampling driver nor the right to use perf.",
        LOAD_DRIVER + f", or {sysctl_template('kernel.perf_event_paranoid', 1)}; the whole system needs 0.",
        driver=True,
    ),
    Message(
        "Cannot start data collection because the scope of ptrace",
        "The kernel forbids the ptrace calls of user-mode sampling.",
        f"Add {sysctl_template('kernel.yama.ptrace_scope', 0)}, or " + _HARDWARE + ".",
    ),
    Message(
        "cannot recognize the processor",
        "VTune does not know this processor: it is not Intel's, or is too new or too old for this version.",
        "Take a VTune whose release notes list it: a newer one for a new processor, an older one for an old. Or "
        + _USER_MODE,
    ),
    Message(
        "This analysis type is not applicable to the current machine",
        "This processor lacks the events of the analysis.",
        "Choose another analysis, or a newer or older VTune that supports the processor. Or " + _USER_MODE,
        Role.SYMPTOM,
    ),
    Message(
        "Architectural Performance Monitoring version is 0",
        "The machine shows no Intel performance counters, as in a virtual machine without a vPMU.",
        "Turn on the vPMU in the hypervisor, or " + _USER_MODE,
        Role.SYMPTOM,
    ),
    Message("Cannot collect memory bandwidth data", _NO_BANDWIDTH, _BANDWIDTH_FIX, Role.SYMPTOM, driver=True),
    Message("The following events cannot be collected", "Some events are not available here.", _EVENTS_FIX),
    Message(
        "Cannot find (the )?analysis type",
        "The installed VTune has no such analysis.",
        "Set `analysis` to one of those that `-help collect` lists.",
    ),
    Message(
        "Cannot find knob ([A-Za-z0-9_-]+)",
        "The installed VTune has no knob {0} for this analysis and target.",
        "Take {0} out of `knobs`. `-help collect ANALYSIS` lists the knobs.",
    ),
    Message(
        "The specified result directory already contains",
        "VTune was given a result directory that is in use.",
        "Take any -result-dir out of `profiler-args`, and run again.",
    ),
    Message(
        'Cannot find application file "([^"]*)"',
        "The program {0} does not exist.",
        "Check `command`, `files` and `build`. Under mic-native the path is one on the card.",
    ),
    Message("Cannot find a running process", "The process to attach to is not running.", "Check `attach`."),
    Message(
        "Injector(: caught unexpected| [(][0-9]+[)] was terminated by a) signal",
        "User-mode sampling crashed while it instrumented a process, often a shell that the program starts.",
        "Leave that process out with `profiler-args: -strategy dash:notrace:trace`, or " + _HARDWARE + ".",
    ),
    Message(
        "Assertion failed: find_pyobject_offsets",
        "User-mode sampling does not know this version of Python.",
        "Write `profiler: py-spy`, or update VTune.",
    ),
    Message(
        "Stack size provided to sigaltstack is too small",
        "The program's signal stack is too small for user-mode sampling.",
        "Add `profiler-args: -run-pass-thru=--no-altstack`, or " + _HARDWARE + ".",
    ),
    Message(
        "Application sets its own handler for signal ([0-9]+)",
        "The program handles signal {0}, which user-mode sampling needs.",
        "Try another with `profiler-args: -run-pass-thru=--profiling-signal=N`, or " + _HARDWARE + ".",
    ),
    Message(
        "Failed to remove probes from process",
        "VTune could not detach from the running program.",
        "Leave out `duration`, so that the program ends first, or " + _HARDWARE + ".",
    ),
    Message(
        "Ftrace collection is not possible",
        "The analysis needs ftrace, which this user may not use.",
        "Have root grant access to /sys/kernel/debug/tracing, or choose another analysis.",
    ),
    Message(
        "Cannot configure the collection for the requested devices",
        "VTune could not set up the GPU.",
        "Check the knob target-gpu, and that the user is in the groups video and render.",
    ),
    Message(
        "cannot enable executable stack",
        "The system refuses the executable stack of VTune's collector, as WSL 1 does.",
        "Set `machine` to one with a real Linux kernel.",
    ),
    Message(
        "Cannot re-finalize a read-only result",
        "The result was collected with more rights than this user has.",
        "Collect and resolve as the same user.",
    ),
    Message(
        "0x40000006 [(]Insufficient permissions",
        "VTune may not write to the result.",
        "Set `scratch` to a folder of the user's own.",
    ),
    Message(
        "Cannot handle the given command due to an internal error",
        "The collector does not answer. On a card, its sampling driver may be stuck.",
        "Add `setup: {{driver: if-needed}}`, and for a card `setup: {{driver: if-needed, restart-mpss: if-needed}}`.",
        Role.SYMPTOM,
        driver=True,
    ),
    Message(
        "cannot detect Intel Xeon Phi coprocessor configuration",
        "VTune could not query the card.",
        "Check that `ssh mic0 true` works on the host and asks for nothing. If the card is not online: " + RESTART,
        Role.SYMPTOM,
    ),
    Message(
        "Cannot create analysis type",
        "VTune could not set up the analysis for the target.",
        "Check `analysis`, `knobs` and, for a card, key login to it.",
        Role.SYMPTOM,
    ),
    Message(
        "0x40000024 [(]No data",
        "VTune took no sample.",
        "Let the program run longer, and beyond `delay`. In a container, share the host's PID namespace.",
        Role.SYMPTOM,
        "no-samples",
    ),
    Message(
        "Cannot [Ll]oad (raw collector data|[Dd]ata [Ff]ile)",
        "The raw data is damaged: the collector ended early.",
        "If the program runs well with `profiler: none`, " + _HARDWARE + ".",
        Role.SYMPTOM,
    ),
    *(
        Message(text, "The collection left no result.", _LOG, Role.SYMPTOM)
        for text in ("0x4000002c [(]Invalid result directory", "Result path .* does not exist")
    ),
    Message(
        "0x40000023 [(]User input error",
        "The result does not hold the report that was asked for.",
        "Check that the analysis samples functions, and that the program runs long enough.",
        Role.SYMPTOM,
    ),
)

_WARNINGS = led_by(
    _TOOL + ".*",
    losing(
        "The specified data limit of ([0-9]+) MB is reached",
        "The collection stopped at the data limit of {0} MB, before the program ended.",
        "Raise `data-limit` or the knob sampling-interval, or set a `duration`.",
        "truncated",
    ),
    losing(
        "no valid license can be found",
        "VTune found no licence, and wrote no report. The raw data is whole.",
        "Check the licence server, or set INTEL_LICENSE_FILE in `init`; then run `resolve --redo`.",
    ),
    harmless(
        "Microarchitecture performance insights will not be available",
        "Without the sampling driver there are no hardware metrics. The times of functions are not affected.",
        LOAD_DRIVER + ", or `knobs: {{enable-characterization-insights: false}}`.",
    ),
    losing(
        "Cannot collect GPU hardware metrics",
        "This user may not read the GPU's counters.",
        f"Put the user in the group video, and add {sysctl_template('dev.i915.perf_stream_paranoid', 0)}.",
    ),
    losing(
        "Due to hardware limitations some of the metrics",
        "With Hyper-Threading on, this processor can't measure some metrics.",
        "If you need them, turn Hyper-Threading off in the BIOS.",
    ),
    losing(
        "Vectorization analysis is limited",
        "This processor can't count vector operations.",
        "If you need those metrics, measure on another `machine`.",
    ),
    losing("Cannot collect memory bandwidth data", _NO_BANDWIDTH, _BANDWIDTH_FIX),
    losing("The following events cannot be collected", "Some events were left out.", _EVENTS_FIX),
    harmless("Cannot stop collection of GPU events", "GPU tracing did not end cleanly. The result is usable."),
    harmless(
        "Access to /proc/kallsyms file is limited",
        "The kernel's functions have no names.",
        f"If you need them, add {sysctl_template('kernel.kptr_restrict', 0)}.",
    ),
    *(
        harmless(text, "The kernel or its modules lack symbols.", "If you need them, add their folder to `symbols`.")
        for text in (
            "Cannot locate debugging information for the Linux kernel",
            "Cannot read load addresses of sections",
            "To profile kernel modules during the session",
            "Cannot locate file `[^']*([.]ko|vmlinu[xz][^']*)'",
        )
    ),
    # The profile tells what share of the time they cost.
    harmless(
        "Cannot locate (file|debugging (symbols|information) for file)",
        "Some binaries or their debug information were not found.",
        "For your own, build with -g and add their folder to `symbols`.",
    ),
    harmless("has disabled the NMI watchdog timer", "The NMI watchdog is off while VTune collects."),
    harmless(
        "Consider reducing possible collection overhead",
        "Sampling each process by itself costs a little more than sampling the system.",
        f"Add {sysctl_template('kernel.perf_event_paranoid', 0)}.",
    ),
    harmless(
        "The result contains a lot of raw data",
        "There is much raw data, so resolving it is slow.",
        "Raise the knob sampling-interval, or set a `duration`.",
    ),
)

_UNLISTED = led_by(
    _TOOL,
    Message("Fatal error: *(.*)", "VTune failed: {0}", _LOG, Role.SYMPTOM),
    Message("Collection failed", "VTune's collection failed, and it gave no reason.", _LOG, Role.VERDICT),
    Message("Internal Error", "VTune failed, and gave no reason.", _LOG, Role.VERDICT),
    Message("Error: *(.*)", "VTune reported an error: {0}", _LOG, Role.SUSPECT),
    harmless("Warning: *(.*)", "VTune warned: {0}"),
)

_NOT_INSTALLED = Message(
    "(amplxe-cl|vtune): (command )?not found",
    "VTune is not on the PATH. A card never has it.",
    "Source setvars.sh or amplxe-vars.sh in `init`. For a card, set `machine` to its host and `target: mic-native:0`.",
)

MESSAGES = (*_ERRORS, *_WARNINGS, *_UNLISTED, _NOT_INSTALLED)
