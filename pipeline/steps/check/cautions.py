"""What a probe found that stops no run, but may spoil one."""

import time
from collections.abc import Iterator, Mapping, Sequence

from pipeline.experiment.case import Settings
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.store.record import PlannedCase

_MOST_CLOCK_DIFFERENCE = 300
_TO_KEEP_SYMBOLS = {
    "go": "build it without -s and -w in -ldflags",
    "rust": "build it with `debug = true` and `strip = false`",
}


def machine_cautions(facts: Mapping[str, str], now: Answer) -> Iterator[str]:
    """These hold for a machine that runs the program itself, and not for a login node."""
    load, cores = float(now.last("load") or 0), int(facts.get("cores") or 1)
    if load > 0.5 * cores + 0.5:
        yield f"the load is {load:g} on {cores} core(s), and other work makes times noisy"
    if (governor := facts.get("governor", "performance")) != "performance":
        yield f"the CPU governor is {governor}, so the clock speed varies; `performance` gives steadier times"
    # The answer is some seconds old by now.
    if abs(difference := int(now.last("clock") or 0) - round(time.time())) > _MOST_CLOCK_DIFFERENCE:
        yield f"its clock is {difference:+} s from this computer's, which shifts the dates of runs and confuses make"


def cluster_cautions(cases: Sequence[PlannedCase], slurm: Mapping[str, str]) -> Iterator[str]:
    """`slurm` is what the probes have learnt of the scheduler."""
    runs = sum(case.run_count for case in cases if case.settings.slurm)
    if allocation := slurm.get("slurm_allocation"):
        yield f"the runs use this allocation ({allocation})" + ", so `slurm` submits nothing" * bool(runs)
    elif (largest := int(slurm.get("slurm_largest_array", runs))) < min(runs, 1000):
        how = (
            f"at most {largest} tasks in an array, so the runs go in several"
            if largest
            else "no arrays, so each run is a job"
        )
        yield f"Slurm takes {how}"


def case_cautions(settings: Settings, probe: Answer, profiler: str | None) -> Iterator[str]:
    if profiler in (None, "none"):
        return
    yield from PROFILERS[profiler].cautions(settings, probe)
    free = probe.last("free") or ""
    if free.isdigit() and int(free) * 1024 < settings.data_limit:
        yield f"the scratch folder has {int(free) // 1000} MB free, less than the `data-limit` of one run"
    if PROFILERS[profiler].reads_binaries and not settings.symbols:
        yield from _missing_symbols(probe)


def _missing_symbols(probe: Answer) -> Iterator[str]:
    lacking, kind, program = probe.last("lacks-section"), probe.last("binary") or "", probe.last("program")
    # These only start the code that matters.
    if not lacking or kind in ("java", "node"):
        return
    fix = _TO_KEEP_SYMBOLS.get(kind, "build it with -g, unstripped, or install its debug symbols")
    if lacking == "debug_info":
        yield f"{program} has no debug information, so its own functions will have no source lines; {fix}"
    elif lacking == "dynsym" or kind == "go":
        yield f"{program} is stripped, so its functions will have no names; {fix}"
    else:
        yield f"{program} is stripped, so only its libraries' and its exported functions will have names; {fix}"
