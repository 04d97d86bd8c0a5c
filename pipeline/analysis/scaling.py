"""Speed-up and efficiency of cases that differ in their workers."""

from collections.abc import Mapping
from statistics import median_low
from typing import NamedTuple

from pipeline.analysis.judging.workers import ranks_of, workers_asked
from pipeline.experiment.case import Identity, Settings
from pipeline.grouping import group_by
from pipeline.store.cases import CaseRuns, ok


class Layout(NamedTuple):
    workers: int
    ranks: int


class Gain(NamedTuple):
    """Against the case with the fewest workers, among those that are otherwise alike."""

    speedup: float
    efficiency: float


class Scaling(NamedTuple):
    axes: list[str]
    """Those that set the ranks or threads."""
    workers: dict[Identity, int]
    gains: dict[Identity, Gain]
    weak: bool


def scaling_of(cases: list[CaseRuns], settings: Mapping[Identity, Settings]) -> Scaling:
    of_case = {case.identity: settings.get(case.identity) or Settings() for case in cases}
    layouts = {case.identity: layout for case in cases if (layout := _layout(case, of_case[case.identity]))}
    known = [case for case in cases if case.identity in layouts]
    axes = [axis for axis in (known[0].params if known else ()) if _sets_workers(axis, known, layouts)]
    workers = {identity: layout.workers for identity, layout in layouts.items()}
    gains: dict[Identity, Gain] = {}
    for group in _alike_but_for(axes, known):
        group.sort(key=lambda case: layouts[case.identity])
        gains |= _gains(group, workers, weak=of_case[group[0].identity].scaling == "weak")
    return Scaling(axes, workers, gains, any(one.scaling == "weak" for one in of_case.values()))


def _layout(case: CaseRuns, settings: Settings) -> Layout | None:
    counts = [run.workers for run in ok(case.runs) if run.workers]
    workers = median_low(counts) if counts else workers_asked(settings, case.runs)
    return Layout(workers, ranks_of(settings, case.runs)) if workers else None


def _alike_but_for(axes: list[str], cases: list[CaseRuns]) -> list[list[CaseRuns]]:
    groups = group_by(cases, lambda case: frozenset(item for item in case.identity if item[0] not in axes))
    return list(groups.values())


def _sets_workers(axis: str, cases: list[CaseRuns], layouts: dict[Identity, Layout]) -> bool:
    """Whether the layout changes whenever this axis alone does."""
    lines = [[layouts[case.identity] for case in line] for line in _alike_but_for([axis], cases)]
    varies = len({case.params[axis] for case in cases}) > 1 and len(set(layouts.values())) > 1
    return varies and all(len(set(line)) == len(line) for line in lines)


def _gains(group: list[CaseRuns], workers: dict[Identity, int], *, weak: bool) -> dict[Identity, Gain]:
    """Times that were cut, or taken under different profilers, give none."""
    times = {case.identity: case.elapsed.mean for case in group if case.elapsed and case.elapsed.mean and not case.cut}
    base, profilers = group[0].identity, {run.profiler for case in group for run in ok(case.runs)}
    if base not in times or len(times) < 2 or len(profilers) > 1:
        return {}
    gains = {}
    for identity, time in times.items():
        growth = workers[identity] / workers[base]
        speedup = times[base] / time * (growth if weak else 1)
        gains[identity] = Gain(speedup, speedup / growth)
    return gains
