"""What the weights of a profile mean, in the words of every report."""

from pipeline.profile.model import MEMORY
from pipeline.profilers.registry import PROFILERS
from pipeline.store.summary import RunSummary

CPU_TIME = "CPU time"


def weight_name(runs: list[RunSummary]) -> str:
    if kind := next((kind for run in runs for kind in run.memory), None):
        return MEMORY[kind]
    if unit := next((run.unit for run in runs if run.unit not in (None, "seconds")), None):
        return unit
    if any(thread.waiting or thread.runnable for run in runs for thread in run.threads):
        return "threads' time, waits included"
    # A file in a common format does not say which clock its profiler read.
    is_known = all(run.profiler in PROFILERS for run in runs if run.profiler)
    return CPU_TIME if is_known else "sampled time (CPU or wall)"
