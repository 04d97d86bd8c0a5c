"""Whether times can be trusted."""

import math
from collections.abc import Iterator

from pipeline.analysis.statistics import Sample
from pipeline.profile.findings import Finding
from pipeline.store.facts import Facts

_USUAL_MOST_RIVALS = 9


def kept_off_cores(facts: Facts, cpu_time: float) -> float:
    """The longest that other work can have kept the program waiting for a core.

    That is no longer than the other work ran. A fair scheduler also gives each rival no more than the program.
    """
    others = max(0, facts.busy[0] - cpu_time) if facts.busy else math.inf
    return others if facts.cpu_time is None else min(others, cpu_time * (facts.runnable or _USUAL_MOST_RIVALS))


def crowded(facts: Facts) -> Iterator[Finding]:
    if not facts.timing or not facts.busy or facts.cpu_time is None or facts.timing.elapsed < 0.5:
        return
    busy, capacity = facts.busy
    others = (busy - facts.cpu_time) / capacity
    needs_cores = max(10 * facts.cpu_time, 2 * kept_off_cores(facts, facts.cpu_time)) > facts.timing.elapsed
    if busy > 0.9 * capacity and others > 0.55 and needs_cores:
        message = f"Other work took {others:.0%} of the machine's processors during the run."
        yield Finding("noisy", message, "Measure on an idle machine.")


def scattered(times: list[float]) -> Finding | None:
    """For the repetitions of one case."""
    size, mean, variance = Sample.of(times)
    if size < 3 or (spread := math.sqrt(variance)) < max(0.02, 0.15 * mean):
        return None
    message = (
        f"The wall times of this case scatter by {spread / mean:.0%}, from {min(times):.3f} to {max(times):.3f} s."
    )
    return Finding("noisy", message, "Add `warmup`, pin the threads, and measure on an idle machine.")
