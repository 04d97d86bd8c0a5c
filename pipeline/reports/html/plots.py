"""The cases as lines along each axis, with speed-up and efficiency where it counts threads or ranks."""

import re
from collections import defaultdict

from pipeline.analysis.scaling import Scaling
from pipeline.experiment.case import label_of
from pipeline.reports.sentences import LIMITS
from pipeline.store.cases import CaseRuns, ok, typical

_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?([eE][-+]?\d{1,2})?")


def plots(cases: list[CaseRuns], axes: list[str], scaling: Scaling) -> list[dict[str, object]]:
    return [_plot(cases, axis, scaling) for axis in axes if len({case.params[axis] for case in cases}) > 1]


def scaling_row(case: CaseRuns, scaling: Scaling) -> dict[str, object] | None:
    if not (gain := scaling.gains.get(case.identity)):
        return None
    split = typical(ok(case.runs)).parallel
    limit = LIMITS[split.limit] if split and split.limit else ""
    return {"workers": scaling.workers[case.identity], **gain._asdict(), "limit": limit}


def _plot(cases: list[CaseRuns], axis: str, scaling: Scaling) -> dict[str, object]:
    values = list(dict.fromkeys(case.params[axis] for case in cases))
    counts = _counts(cases, axis, scaling)
    typed = {value: float(value) for value in values if _NUMBER.fullmatch(value)}
    numbers = next((one for one in (counts, typed) if len(set(one.values())) == len(values)), None)
    if numbers:
        values.sort(key=numbers.__getitem__)
    lines: dict[str, dict[str, int]] = defaultdict(dict)
    for index, case in enumerate(cases):
        others = {other: value for other, value in case.params.items() if other != axis}
        lines[label_of(others)][case.params[axis]] = index
    gains = {index: scaling.gains.get(case.identity) for index, case in enumerate(cases) if axis in scaling.axes}

    def line(label: str, indices: list[int | None]) -> dict[str, object]:
        along = [None if index is None else gains.get(index) for index in indices]
        speedup, efficiency = [one and one.speedup for one in along], [one and one.efficiency for one in along]
        return {"label": label, "cases": indices, "speedup": speedup, "efficiency": efficiency}

    return {
        "name": axis,
        "values": values,
        "places": [numbers[value] for value in values] if numbers else None,
        "counts": [counts[value] for value in values] if len(counts) == len(values) else None,
        "weak": scaling.weak,
        "lines": [line(label, list(map(found.get, values))) for label, found in lines.items()],
    }


def _counts(cases: list[CaseRuns], axis: str, scaling: Scaling) -> dict[str, float]:
    """The workers that each value stands for, unless they depend on another axis too."""
    pairs = {(case.params[axis], scaling.workers[case.identity]) for case in cases if case.identity in scaling.workers}
    return dict(pairs) if axis in scaling.axes and len(dict(pairs)) == len(pairs) else {}
