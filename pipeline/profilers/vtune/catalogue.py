"""VTune's analysis types and their knobs, by version and target.

The catalogue is incomplete, and some of it is unconfirmed. Only a confirmed fact may refuse a case.
"""

from typing import Literal, NamedTuple

from pipeline.profilers.profiler import SWITCH, Knob


class Years(NamedTuple):
    """A range of releases, with both ends in it."""

    since: int = 0
    until: int = 9999

    def holds(self, year: int | None) -> bool:
        return year is None or self.since <= year <= self.until

    def __str__(self) -> str:
        if self.until == Years().until:
            return f"{self.since} and later" if self.since else "no known limit"
        if self.since == self.until:
            return str(self.since)
        return f"{self.since} to {self.until}" if self.since else f"{self.until} and earlier"


class Setting(NamedTuple):
    """A knob in one range of releases."""

    name: str
    knob: Knob
    years: Years = Years()
    """The knob is confirmed to be absent outside these releases."""
    instead: str = ""
    """What to write in the other releases."""
    card: Literal["also", "only", "hidden"] = "also"
    card_choices: tuple[str, ...] = ()
    usual: tuple[str, ...] = ()
    """Values that may not be all that VTune takes."""
    hardware_only: bool = False
    confirmed: bool = True


class Analysis(NamedTuple):
    meaning: str
    collector: Literal["user-mode", "hardware", "other"]
    settings: tuple[Setting, ...] = ()
    years: Years = Years()
    """The releases believed to have it."""
    possible: Years = Years()
    """The analysis is confirmed to be absent outside these releases."""
    card: Literal["yes", "no", "unlikely", "unconfirmed"] = "no"
    successor: str = ""
    predecessor: str = ""
    mode_knob: str = ""
    """The knob whose value `hw` turns to hardware sampling."""
    stacks: bool = False
    """Whether hardware sampling records call stacks unasked."""
    collector_confirmed: bool = True


def _switch(name: str, meaning: str) -> Setting:
    return Setting(name, Knob(meaning, choices=SWITCH))


def _choice(name: str, meaning: str, *choices: str) -> Setting:
    return Setting(name, Knob(meaning, choices=choices))


def _whole(name: str, meaning: str, least: int = 0, most: int = 10**10) -> Setting:
    return Setting(name, Knob(meaning, bounds=(least, most), whole=True))


def _text(name: str, meaning: str, *usual: str) -> Setting:
    return Setting(name, Knob(meaning), usual=usual)


def _only_in(years: Years, instead: str, *settings: Setting) -> tuple[Setting, ...]:
    return tuple(setting._replace(years=years, instead=instead) for setting in settings)


_INTERVAL = Setting("sampling-interval", Knob("Milliseconds between samples.", bounds=(0.01, 1000)))
_WHOLE_INTERVAL = _whole("sampling-interval", "Milliseconds between samples.", 1, 1000)
_STACKS = _switch("enable-stack-collection", "Record call stacks with hardware samples.")
_ANY_STACK_SIZE = _whole("stack-size", "Bytes of stack kept with a sample; 0 keeps all.")
_STACK_SIZE = _ANY_STACK_SIZE._replace(usual=("0", "1024", "2048", "4096"))
_TASKS = _switch("enable-user-tasks", "Record the tasks, events and counters that the program marks through ITT.")
_SYNC = _switch("enable-user-sync", "Record the synchronization that the program marks through ITT.")
_OPENMP = _switch("analyze-openmp", "Measure imbalance and overhead in OpenMP regions.")
_LOOPS = _switch("analyze-loops", "Record details of loops, such as their instruction sets.")
_BANDWIDTH = _switch("collect-memory-bandwidth", "Measure the traffic to memory.")
_PEAK = _switch("dram-bandwidth-limits", "Measure the peak bandwidth of memory before collecting.")
_OBJECT_SIZE = _whole("mem-object-size-min-thres", "The smallest allocation that is tracked, in bytes.")
_EVENT_MODE = _choice("event-mode", "Count events in user code, in the kernel, or in both.", "all", "user", "os")
_GPU_USAGE = _switch("enable-gpu-usage", "Record how busy the GPU's engines are.")
_GPU_RUNTIMES = _switch("enable-gpu-runtimes", "Trace the program's calls to GPU runtimes.")
_GPU_COUNTERS = _choice(
    "gpu-counters-mode",
    "The set of GPU counters.",
    *("none", "overview", "global-local-accesses", "compute-extended", "full-compute", "render-basic"),
)
_GPU = (_GPU_USAGE, _GPU_RUNTIMES, _GPU_COUNTERS)
_GPU_TARGET = (
    _GPU_COUNTERS,
    _STACKS,
    _text("target-gpu", "The PCI address of the GPU."),
    _switch("enable-tasks-stack-collection", "Record the call stacks that start GPU tasks."),
)
_VPU = _switch("enable-vpu-metrics", "Measure the use of the card's vector units.")
_TLB = _switch("enable-tlb-metrics", "Measure the card's TLB misses.")
_CARDS = _text("target-cards", "The numbers of the cards to sample.")
_EVENTS = _text("event-config", "Hardware events, as EVENT or EVENT:sa=PERIOD, separated by commas.")
_MODE = "sw samples in user mode; hw samples hardware events."

# Where the release of a change is unconfirmed, the lists that 2020 and 2021 print are the confirmed bound.
_DROPPED = Years(until=2020)

CATALOGUE: dict[str, Analysis] = {
    "hotspots": Analysis(
        "Where the CPU time goes.",
        "user-mode",
        (
            _WHOLE_INTERVAL._replace(years=Years(until=2017)),
            _INTERVAL._replace(years=Years(2018), hardware_only=True),
            *_only_in(
                Years(2019),
                "For hardware sampling write analysis: advanced-hotspots; its collection-detail adds stacks.",
                _choice("sampling-mode", _MODE, "sw", "hw"),
                _STACKS._replace(hardware_only=True),
                _STACK_SIZE._replace(hardware_only=True),
                _switch("enable-characterization-insights", "Count a few events to suggest the next analysis."),
            ),
            *_only_in(Years(until=2018), "", _TASKS, _GPU_USAGE, _GPU_RUNTIMES, _OPENMP),
        ),
        mode_knob="sampling-mode",
    ),
    "advanced-hotspots": Analysis(
        "Where the CPU time goes, by hardware sampling.",
        "hardware",
        (
            _INTERVAL,
            _choice(
                "collection-detail",
                "Samples alone, or with stacks, call counts and loop trip counts.",
                *("hotspots-sampling", "stack-sampling", "stack-and-callcount", "stack-call-and-tripcount"),
            )._replace(card_choices=("hotspots-sampling", "stack-sampling")),
            *(_EVENT_MODE, _TASKS, _OPENMP, *_GPU),
        ),
        years=Years(2013, 2018),
        possible=Years(until=2018),
        card="yes",
        successor="hotspots with knobs: {sampling-mode: hw}",
    ),
    "threading": Analysis(
        "How well the threads use the cores, and what they wait for.",
        "user-mode",
        (
            _choice("sampling-and-waits", _MODE, "sw", "hw"),
            *(setting._replace(hardware_only=True) for setting in (_INTERVAL, _STACKS, _STACK_SIZE)),
        ),
        years=Years(2019),
        possible=Years(2018),
        predecessor="locksandwaits or concurrency",
        mode_knob="sampling-and-waits",
        stacks=True,
    ),
    "concurrency": Analysis(
        "How many threads run at once.",
        "user-mode",
        (_WHOLE_INTERVAL, _TASKS, _SYNC, _GPU_USAGE, _GPU_RUNTIMES, _OPENMP),
        years=Years(until=2018),
        possible=_DROPPED,
        card="unlikely",
        successor="threading",
    ),
    "locksandwaits": Analysis(
        "What the threads wait for.",
        "user-mode",
        (_WHOLE_INTERVAL, _TASKS, _SYNC),
        years=Years(until=2018),
        possible=_DROPPED,
        card="unlikely",
        successor="threading",
    ),
    "uarch-exploration": Analysis(
        "Where the processor's pipeline stalls.",
        "hardware",
        (
            *(_INTERVAL, _BANDWIDTH, _PEAK),
            _text("pmu-collection-mode", "Sample by function, or only count for the whole run.", "detailed", "summary"),
            *(
                _switch(f"collect-{part}", f"Break down the pipeline's {part} share.")
                for part in ("frontend-bound", "bad-speculation", "memory-bound", "core-bound", "retiring")
            ),
        ),
        years=Years(2019),
        possible=Years(2018),
        predecessor="general-exploration",
    ),
    "general-exploration": Analysis(
        "Where the processor's pipeline stalls.",
        "hardware",
        (
            _TASKS,
            *(setting._replace(card="hidden") for setting in (_STACKS, _BANDWIDTH)),
            _switch("enable-cache-metrics", "Measure the card's cache misses.")._replace(card="only"),
            _switch("enable-l2-events", "Count the events of the card's L2 cache.")._replace(card="only"),
            *(setting._replace(card="only") for setting in (_VPU, _TLB)),
        ),
        years=Years(until=2018),
        possible=_DROPPED,
        card="yes",
        successor="uarch-exploration",
    ),
    "memory-access": Analysis(
        "Cache misses, NUMA traffic and memory bandwidth.",
        "hardware",
        (_INTERVAL, _PEAK, _OPENMP, _switch("analyze-mem-objects", "Charge accesses to allocations."), _OBJECT_SIZE),
        years=Years(2016),
        card="unconfirmed",
        predecessor="bandwidth",
    ),
    "bandwidth": Analysis(
        "Memory bandwidth over time.",
        "hardware",
        years=Years(until=2015),
        possible=_DROPPED,
        card="unconfirmed",
        successor="memory-access",
    ),
    "memory-consumption": Analysis(
        "Which calls allocate the memory.", "user-mode", (_OBJECT_SIZE,), Years(2018), collector_confirmed=False
    ),
    "hpc-performance": Analysis(
        "The use of cores, memory and vector units in a parallel program.",
        "hardware",
        (
            *(_INTERVAL, _STACKS, _STACK_SIZE, _OPENMP, _BANDWIDTH, _PEAK),
            _switch("collect-affinity", "Record which cores each thread is pinned to."),
            _switch("parallel-fs-collection", "Measure the traffic to a parallel file system."),
            _switch("mpi-tracing", "Trace MPI calls."),
        ),
        years=Years(2016),
        card="unconfirmed",
    ),
    "performance-snapshot": Analysis(
        "Event counts for the whole run, without functions.",
        "hardware",
        (_BANDWIDTH, _PEAK),
        years=Years(2020),
        possible=Years(2020),
    ),
    "anomaly-detection": Analysis(
        "Why some passes through a marked region are slow.",
        "hardware",
        (
            _whole("ipt-regions-to-load", "The most regions that are loaded for a close look.", 10, 5000),
            Setting("max-region-duration", Knob("The most milliseconds traced of a region.", bounds=(0.001, 1000))),
        ),
        years=Years(2020),
        possible=Years(2020),
    ),
    "io": Analysis(
        "The use of disks, PCIe and memory by input and output.",
        "hardware",
        (
            _switch("collect-pcie-bandwidth", "Measure the traffic on PCIe."),
            *(_BANDWIDTH, _PEAK),
            _switch("mmio", "Find the code that accesses memory-mapped devices."),
            _switch("iommu", "Measure address translation for devices."),
            _switch("dpdk", "Record DPDK's figures."),
            _switch("spdk", "Record SPDK's figures."),
            _switch("kernel-stack", "Trace the kernel's I/O stack."),
        ),
        years=Years(2019),
        predecessor="disk-io",
    ),
    "disk-io": Analysis("Waits for disks.", "hardware", years=Years(2017, 2018), possible=_DROPPED, successor="io"),
    "system-overview": Analysis(
        "What the whole system does.",
        "hardware",
        tuple(
            setting._replace(confirmed=False)
            for setting in (
                _text("collecting-mode", "Sample, or trace the processor.", "hw-sampling", "hw-tracing"),
                _text("sampling-interval", "Milliseconds between samples."),
                _text("analyze-power-usage", "Measure the energy used.", *SWITCH),
                _text("analyze-throttling-reasons", "Record why the processor slows down.", *SWITCH),
            )
        ),
    ),
    "gpu-hotspots": Analysis(
        "Where the GPU time goes.",
        "other",
        (
            *_GPU_TARGET,
            _text("profiling-mode", "Characterize kernels, or look at their source."),
            _text("characterization-mode", "The set of metrics for each kernel.")._replace(confirmed=False),
            _text("source-analysis", "The latency that is charged to source lines."),
        ),
    ),
    "gpu-offload": Analysis("Whether the CPU or the GPU limits the program.", "other", _GPU_TARGET),
    "xpu-offload": Analysis(
        "How work is shared among CPU, GPU and NPU.",
        "other",
        (_switch("profile-npu", "Measure the NPU too."),),
        Years(2024),
    ),
    "graphics-rendering": Analysis("The use of CPU and GPU in rendering.", "other", (_GPU_COUNTERS,)),
    "cpugpu-concurrency": Analysis("How the work of CPU and GPU overlaps.", "other"),
    "fpga-interaction": Analysis(
        "How the CPU and an FPGA work together.",
        "other",
        (
            _choice("profiling-source", "Where the FPGA's figures come from.", "aocl-profiler", "ocl-profiling-api"),
            _whole("period", "The pause between readings of the FPGA's counters."),
            _switch("no-temporal", "Read the counters only when a kernel ends."),
            _switch("no-mem-transfers", "Leave out memory transfers."),
            _text("binary-aocx-file", "The path of the FPGA's binary."),
            _STACKS,
        ),
    ),
    "platform-profiler": Analysis(
        "The whole platform over a long time.",
        "other",
        years=Years(until=2023),
        possible=Years(until=2023),
        successor="system-overview",
    ),
    "throttling": Analysis("Why the processor slows down.", "hardware"),
    "tsx-exploration": Analysis("Why memory transactions abort.", "hardware"),
    "tsx-hotspots": Analysis("Where the time goes inside memory transactions.", "hardware"),
    "sgx-hotspots": Analysis("Where the time goes inside enclaves.", "hardware"),
    "lightweight-hotspots": Analysis(
        "Where the CPU time goes, by hardware sampling.",
        "hardware",
        years=Years(until=2013),
        possible=_DROPPED,
        card="unlikely",
        successor="advanced-hotspots",
    ),
    **{
        f"knc-{name}": Analysis(
            f"The card's {successor}, before there were targets.",
            "hardware",
            (*settings, _CARDS),
            years=Years(until=2013),
            possible=_DROPPED,
            card="yes",
            successor=f"{successor} with target: mic-native:0",
        )
        for name, successor, settings in (
            ("hotspots", "advanced-hotspots", ()),
            ("general-exploration", "general-exploration", (_VPU, _TLB)),
            ("bandwidth", "bandwidth", ()),
        )
    },
    "runsa": Analysis(
        "Hardware sampling of the events that you choose.",
        "hardware",
        (_EVENTS, _INTERVAL, _STACKS, _ANY_STACK_SIZE, _EVENT_MODE, _TASKS, _LOOPS, *_GPU),
        card="yes",
    ),
    "runsa-knc": Analysis(
        "The card's runsa, before there were targets.",
        "hardware",
        (_EVENTS, _CARDS),
        years=Years(until=2015),
        card="yes",
        successor="runsa with target: mic-native:0",
    ),
    "runss": Analysis(
        "User-mode sampling and tracing of what you choose.",
        "user-mode",
        (
            *(_INTERVAL, _TASKS, _SYNC, _LOOPS, *_GPU),
            *(
                _text(f"{name}-mode", f"Whether to record {what}, and their stacks.", "off", "nostack", "stack")
                for name, what in (
                    ("cpu-samples", "samples"),
                    ("waits", "waits"),
                    ("signals", "wake-ups"),
                    ("io", "I/O calls"),
                )
            ),
        ),
        card="unlikely",
    ),
}

CUSTOM = ("runsa", "runsa-knc", "runss")
"""These analyses are started with `-collect-with`, and all others with `-collect`."""

WHOLE_RUN = ("performance-snapshot", "system-overview", "io", "disk-io", "throttling")
"""These analyses use hardware events, and may yet name no function."""

FOREIGN_ANALYSES = {"counters": "perf", "page-faults": "perf"}
FOREIGN_KNOBS = {"call-graph": "perf", "event": "perf", "native": "py-spy"}
