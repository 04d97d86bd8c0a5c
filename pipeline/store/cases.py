"""A result's runs, gathered by case."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pipeline.experiment.case import OfCase
from pipeline.grouping import group_by
from pipeline.profile.model import FunctionCost, Labels, Profile
from pipeline.profile.naming import unify
from pipeline.store.summary import RunStatus, RunSummary, Summary

ProfileOf = Callable[[RunSummary], Profile | None]


class Spread(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass
class CaseRuns(OfCase):
    """All runs of one case. Its figures come from the `ok` runs alone."""

    runs: list[RunSummary]
    profile: Profile
    """The mean of `profiled` runs, with the samples of them all."""
    profiled: int

    @property
    def params(self) -> dict[str, str]:
        return self.runs[0].params

    @property
    def statuses(self) -> Counter[RunStatus]:
        return Counter(run.status for run in self.runs)

    @property
    def failed_exit_codes(self) -> list[int]:
        return sorted({run.exit_code for run in self.runs if run.status == "failed" and run.exit_code})

    @property
    def cut(self) -> bool:
        return any(run.cut for run in ok(self.runs))

    @cached_property
    def elapsed(self) -> Spread | None:
        times = [run.elapsed for run in ok(self.runs) if run.elapsed is not None]
        return Spread(sum(times) / len(times), min(times), max(times)) if times else None

    @property
    def cpu_time(self) -> float | None:
        times = [run.cpu_time for run in ok(self.runs) if run.cpu_time is not None]
        return sum(times) / len(times) if times else None

    @property
    def peak_memory(self) -> int | None:
        peaks = [run.peak_memory for run in ok(self.runs) if run.peak_memory is not None]
        return sum(peaks) // len(peaks) if peaks else None

    @cached_property
    def functions(self) -> list[FunctionCost]:
        return self.profile.functions() if self.profile.total else []


def cases_of(summary: Summary, profile_of: ProfileOf) -> list[CaseRuns]:
    cases = []
    for runs in group_by(summary.runs, lambda run: run.identity).values():
        profiles = [profile for run in ok(runs) if (profile := profile_of(run))]
        cases.append(CaseRuns(runs, mean_profile(profiles), len(profiles)))
    return cases


def ok(runs: list[RunSummary]) -> list[RunSummary]:
    return [run for run in runs if run.status == "ok"]


def metrics_in(runs: list[RunSummary], metric: str | None) -> list[str | None]:
    """What a name in `compare.metric` stands for: itself, or each figure of the entry that gave several."""
    names = (name for run in ok(runs) if metric in run.metric_groups for name in run.metrics)
    return [*dict.fromkeys(name for name in names if name.startswith(f"{metric}."))] or [metric]


def unit_of(metric: str | None, runs: list[RunSummary]) -> str | None:
    """None for a metric of the program's own, which may have the name of one of ours."""
    is_own = any(metric in run.metrics for run in runs)
    return None if is_own else {None: "seconds", "cpu_time": "seconds", "peak_memory": "bytes"}.get(metric)


def typical(runs: list[RunSummary]) -> RunSummary:
    """The run with the median time. It stands for its case in what can't be averaged, such as threads and ranks."""
    return sorted(runs, key=lambda run: run.elapsed or 0)[(len(runs) - 1) // 2]


def mean_profile(profiles: list[Profile]) -> Profile:
    """Threads and times are merged, since they don't carry over from run to run."""
    mean, profiles, everywhere = Profile(), unify(profiles), (Labels(), 0)
    for profile in profiles:
        mean.unit, mean.format_1 = profile.unit, profile.format_1
        mean.absorb(profile, lambda sample: everywhere, 1 / len(profiles))
    for figure in "elapsed", "cpu_time":
        if None not in (figures := [getattr(profile, figure) for profile in profiles]) and figures:
            setattr(mean, figure, sum(figures) / len(figures))
    for frame in dict.fromkeys(frame for profile in profiles for frame in profile.function_metrics):
        mean.function_metrics[frame] = mean_metrics(profile.function_metrics.get(frame, {}) for profile in profiles)
    return mean


def values_by_metric(of_runs: Iterable[dict[str, float]]) -> dict[str, list[float]]:
    values = defaultdict(list)
    for metrics in of_runs:
        for name, value in metrics.items():
            if math.isfinite(value):
                values[name].append(value)
    return values


def mean_metrics(of_runs: Iterable[dict[str, float]]) -> dict[str, float]:
    """Each over the runs that have it: a missing ratio is not zero."""
    return {name: sum(values) / len(values) for name, values in values_by_metric(of_runs).items()}
