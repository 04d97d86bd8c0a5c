"""The cases as lines along each axis, with speed-up and efficiency where it counts threads or ranks."""

import math
import re
from collections import defaultdict
from collections.abc import Callable

from pipeline.experiment.case import Settings, label_of
from pipeline.store.cases import CaseRuns, ok
from pipeline.store.view import View

_COUNTING_NAME = re.compile(r"(.*[-_]|n|num)?(threads|ranks|procs|processes|cores|cpus|workers)|np|nt", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?([eE][-+]?\d{1,2})?")


def plots(view: View, cases: list[CaseRuns], axes: list[str]) -> list[dict[str, object]]:
    return [_plot(view, cases, axis) for axis in axes if len({case.params[axis] for case in cases}) > 1]


def _plot(view: View, cases: list[CaseRuns], axis: str) -> dict[str, object]:
    values = list(dict.fromkeys(case.params[axis] for case in cases))
    counts = _counts(view, cases, axis)
    numbers = counts or _distinct({value: float(value) if _NUMBER.fullmatch(value) else None for value in values})
    if numbers:
        values.sort(key=numbers.__getitem__)
    lines: dict[str, dict[str, int]] = defaultdict(dict)
    for index, case in enumerate(cases):
        others = {other: value for other, value in case.params.items() if other != axis}
        lines[label_of(others)][case.params[axis]] = index
    workers = [counts[value] for value in values] if counts else []

    def line(label: str, indices: list[int | None]) -> dict[str, object]:
        speedup = _speedup([None if index is None else cases[index] for index in indices]) if workers else []
        efficiency = [one and one * workers[0] / count for one, count in zip(speedup, workers, strict=False)]
        return {"label": label, "cases": indices, "speedup": speedup, "efficiency": efficiency}

    return {
        "name": axis,
        "values": values,
        "places": [numbers[value] for value in values] if numbers else None,
        "counts": workers or None,
        "lines": [line(label, list(map(found.get, values))) for label, found in lines.items()],
    }


def _counts(view: View, cases: list[CaseRuns], axis: str) -> dict[str, float] | None:
    """The threads or ranks that each value stands for: by what it feeds, else by the name of the axis."""

    def fed(count: Callable[[Settings], float | None]) -> dict[str, float] | None:
        pairs = {(case.params[axis], count(view.settings.get(case.identity) or Settings())) for case in cases}
        return _distinct(dict(pairs)) if len(dict(pairs)) == len(pairs) else None

    named = _distinct({case.params[axis]: _count(case.params[axis]) for case in cases})
    return (
        fed(lambda settings: (_ranks(settings) or 1) * (_threads(settings) or 1))
        or fed(_ranks)
        or fed(_threads)
        or (named if _COUNTING_NAME.fullmatch(axis) else None)
    )


def _ranks(settings: Settings) -> float | None:
    return settings.mpi.ranks if settings.mpi else None


def _threads(settings: Settings) -> float | None:
    return _count(settings.environment.get("OMP_NUM_THREADS", ""))


def _count(text: str) -> float | None:
    return int(text) or None if re.fullmatch(r"\d{1,9}", text) else None


def _distinct(numbers: dict[str, float | None]) -> dict[str, float] | None:
    known = {value: number for value, number in numbers.items() if number is not None and math.isfinite(number)}
    return known if len(set(known.values())) == len(numbers) else None


def _speedup(line: list[CaseRuns | None]) -> list[float | None]:
    """Against the fewest workers. Times that were cut, or taken under different profilers, give none."""
    times = [case.elapsed.mean if case and case.elapsed and not case.cut else None for case in line]
    profilers = {run.profiler for case in line if case for run in ok(case.runs)}
    if not times[0] or not any(times[1:]) or len(profilers) > 1:
        return []
    return [times[0] / time if time else None for time in times]
