"""Whether a profile of CPU time misses most of the run, because the program slept."""

from collections.abc import Iterator

from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.noise import kept_off_cores
from pipeline.profile.findings import Finding
from pipeline.store.summary import RunSummary

_SHORTEST_WAIT = 0.2
"""Any program may lose this much to its start, or to a cold disk."""


def mostly_waiting(summary: RunSummary, evidence: Evidence) -> Iterator[Finding]:
    settings, profile = evidence.settings, evidence.reading.profile
    if not profile or profile.unit != "seconds" or not evidence.reading.expects_functions or not summary.elapsed:
        return
    if settings.analysis == "threading" or settings.attach == "system" or settings.card is not None:
        return
    # The kernel's figure is missing for a run that was cut, and leaves out a process that nobody waited for.
    cpu_time = max(summary.cpu_time or 0, profile.total)
    elapsed = summary.elapsed - (settings.delay if summary.cpu_time is None else 0)
    if elapsed - cpu_time - kept_off_cores(evidence.facts, cpu_time) > max(_SHORTEST_WAIT, elapsed / 2):
        message = (
            f"The program mostly waits. The profile shows only its {cpu_time:.2f} s of CPU time, "
            f"which is {cpu_time / elapsed:.0%} of its {elapsed:.2f} s of wall time."
        )
        yield Finding("mostly-waiting", message, "Set `analysis: threading` to see where it waits.")
