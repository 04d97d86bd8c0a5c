"""Each case's trend over results or revisions. `dataclasses.asdict` gives its JSON."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import geometric_mean
from typing import NamedTuple

from pipeline.analysis.comparison.compare import compare_runs
from pipeline.analysis.comparison.differences import differences
from pipeline.analysis.comparison.model import Difference, FunctionChange
from pipeline.analysis.comparison.sides import Runs, profilers_of, share_measurements
from pipeline.analysis.levels import can_show_steps, find_levels
from pipeline.analysis.statistics import Sample, interval
from pipeline.experiment.case import WORKING_TREE
from pipeline.experiment.sections import Compare, is_built_in
from pipeline.profile.model import Profile
from pipeline.store.cases import metrics_in, ok, unit_of
from pipeline.store.summary import RunSummary
from pipeline.store.view import View

_MOST_FUNCTIONS = 3
_ENOUGH_RUNS = 5


class Measured(NamedTuple):
    """One case in one result. `revision` is as the file names it."""

    view: View
    runs: Runs
    revision: str | None


@dataclass
class Point:
    result: str
    revision: str | None
    commit: str | None
    """The revision's, or the one that was checked out."""
    left_out: str | None
    """Why it has no figures."""
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    outlier: bool = False


@dataclass
class Level:
    first: int
    """An index into `points`, like `last`, and like a step's `before` and `after`."""
    last: int
    mean: float


@dataclass
class Step:
    before: int
    after: int
    change: float
    worse: bool
    unit: str | None
    functions: list[FunctionChange]
    """Those whose self weight changed beyond its noise, or else the one that changed most."""
    differences: list[Difference]


@dataclass
class Trend:
    params: dict[str, str]
    metric: str | None
    profiler: str
    points: list[Point]
    metric_unit: str | None = "seconds"
    levels: list[Level] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    latest: Step | None = None
    """From the last level to the latest point, if that stands out."""
    too_short: bool = False
    """Whether it has too few points for any step to show."""


@dataclass
class History:
    experiment: str
    over: str
    trends: list[Trend]
    unreadable: dict[str, str]


def trends_of(params: dict[str, str], series: list[Measured], gate: Compare) -> Iterator[Trend]:
    """One for each metric and profiler, since each profiler slows a program differently."""
    profilers = dict.fromkeys(profilers_of(one.runs) for one in series if ok(one.runs)) or [""]
    runs = [run for one in series for run in one.runs]
    for metric in dict.fromkeys(one for name in gate.metrics for one in metrics_in(runs, name)):
        is_rate = gate.higher_is_better and not is_built_in(metric)
        for profiler in profilers:
            yield _trend(Trend(params, metric, profiler, [], unit_of(metric, runs)), series, is_rate=is_rate)


def _trend(trend: Trend, series: list[Measured], *, is_rate: bool) -> Trend:
    samples: dict[int, Sample] = {}
    for index, (view, runs, revision) in enumerate(series):
        values = [value for run in runs if (value := run.value_of(trend.metric)) is not None and math.isfinite(value)]
        left_out = _flaw(runs, values, trend, [series[earlier].runs for earlier in samples])
        trend.points.append(point := Point(view.summary.path, revision, commit_of(series[index]), left_out))
        if not left_out:
            samples[index], (point.mean, point.low, point.high) = Sample.of(values), interval(values)
    usable = list(samples)
    sessions = {(trend.points[index].result, run.reused_from) for index in usable for run in series[index].runs}
    interleaved = len(sessions) == 1
    trend.too_short = not can_show_steps(list(samples.values()), interleaved=interleaved)
    levels = [[usable[at] for at in level] for level in find_levels(list(samples.values()), interleaved=interleaved)]
    for index in set(usable).difference(*levels):
        trend.points[index].outlier = True

    def mean(level: list[int]) -> float:
        return geometric_mean(samples[index].mean for index in level)

    def step(old: list[int], new: list[int]) -> Step:
        before, after, change = series[old[-1]], series[new[0]], mean(new) / mean(old) - 1
        sides = ([series[index] for index in side] for side in (old[::-1], new))
        unit, functions = _functions(trend.metric, *sides)
        differed = differences(before.view, before.runs, after.view, after.runs)
        return Step(old[-1], new[0], change, (change > 0) != is_rate, unit, functions, differed)

    trend.levels = [Level(level[0], level[-1], mean(level)) for level in levels]
    trend.steps = [step(old, new) for old, new in pairwise(levels)]
    if usable and trend.points[usable[-1]].outlier:
        trend.latest = step(levels[-1], usable[-1:])
    return trend


def commit_of(measured: Measured) -> str | None:
    revision, provenance = measured.runs[0].revision, measured.view.summary.provenance
    return revision if revision not in (None, WORKING_TREE) else provenance.origin.commit if provenance else None


def _flaw(runs: Runs, values: list[float], trend: Trend, earlier: list[Runs]) -> str | None:
    if failed := sum(run.status in ("failed", "invalid") for run in runs):
        return f"{failed} of {len(runs)} runs failed or are invalid"
    if len(ok(runs)) < len(runs):
        return "unfinished"
    if profilers_of(runs) != trend.profiler:
        return f"another profiler ({profilers_of(runs)})"
    if any(run.reused_from for run in runs) and any(share_measurements(one, runs) for one in earlier[::-1]):
        return "reuses earlier runs"
    if trend.metric is None and any(run.cut for run in runs):
        return "cut by duration"
    if len(values) < len(runs):
        return "runs lack the metric"
    return None if sum(values) > 0 else "not positive"


def _functions(metric: str | None, old: list[Measured], new: list[Measured]) -> tuple[str | None, list[FunctionChange]]:
    """Each side starts at the step, and takes in further points until it has enough runs for a test."""
    views: dict[int, View] = {}
    sides = []
    for side in old, new:
        nearest = side[: math.ceil(_ENOUGH_RUNS / len(side[0].runs))]
        views |= {id(run): one.view for one in nearest for run in one.runs}
        sides.append([run for one in nearest for run in one.runs])

    def profile_of(run: RunSummary) -> Profile | None:
        return views[id(run)].profile_of(run)

    case = compare_runs(sides[0], sides[1], profile_of, profile_of, Compare(metric=(metric or "elapsed",)))[0]
    changed = [function for function in case.suspects if function.self.change]
    return case.unit, [function for function in changed if function.self.significant][:_MOST_FUNCTIONS] or changed[:1]
