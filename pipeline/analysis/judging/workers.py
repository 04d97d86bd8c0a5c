"""How many workers a run had, and where their time went."""

import re
from collections.abc import Iterable

from pipeline.analysis.judging.evidence import Evidence
from pipeline.experiment.case import Settings
from pipeline.profile.parallel import split_time
from pipeline.profile.threads import threads_seen
from pipeline.store.summary import RunSummary

_THREAD_COUNT = re.compile(r"\b(\w+_NUM_THREADS|GOMAXPROCS)[= ]['\"]?([1-9]\d{0,5})\b")
_LEAST_CPU_TIME = 0.05


def ranks_of(settings: Settings, runs: Iterable[RunSummary]) -> int:
    """The runs tell where that was left to the launcher."""
    return (settings.mpi and settings.mpi.ranks) or max([1, *(len(run.placement) for run in runs)])


def threads_asked(settings: Settings) -> int | None:
    """From the variables that set a runtime's threads, wherever the case sets them. The last setting of each holds."""
    variables = (f"{name}={value}" for name, value in settings.environment.items())
    words = [settings.init, *variables, *(settings.mpi.args if settings.mpi else ()), *settings.command]
    return max(map(int, dict(_THREAD_COUNT.findall(" ".join(words))).values()), default=None)


def workers_asked(settings: Settings, runs: Iterable[RunSummary]) -> int | None:
    threads = threads_asked(settings)
    return ranks_of(settings, runs) * (threads or 1) if threads or settings.mpi else None


def summarize_workers(summary: RunSummary, evidence: Evidence) -> None:
    settings, profile = evidence.settings, evidence.reading.profile
    summary.workers, elapsed = workers_asked(settings, [summary]), (summary.elapsed or 0) - settings.delay
    if not profile or profile.unit != "seconds" or profile.total < _LEAST_CPU_TIME or elapsed <= 0:
        return
    if settings.attach == "system" or (settings.mpi and not settings.has_ranks):
        return
    asked, seen = threads_asked(settings) or 1, threads_seen(profile, elapsed)
    # A pool of the size that was asked for may have a main thread beside it.
    threads = asked if asked > 1 and seen <= asked + 1 else seen
    summary.workers = ranks_of(settings, [summary]) * threads
    if summary.workers > 1:
        busy = [part.facts.busy for part in evidence.profiled]
        cores_were_full = all(one and one[0] > 0.9 * one[1] for one in busy)
        summary.parallel = split_time(profile, elapsed, threads, cores_were_full=cores_were_full)
