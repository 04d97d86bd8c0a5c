"""What was measured of each case: its time, memory and own metrics, with their confidence intervals."""

from pipeline.analysis.statistics import interval
from pipeline.reports.html.stacks import short
from pipeline.store.cases import CaseRuns, ok, values_by_metric

CONFIDENCE = 0.95


def measures(cases: list[CaseRuns]) -> list[dict[str, object]]:
    """The wall time comes first."""
    times = [[run.elapsed for run in ok(case.runs) if run.elapsed is not None] for case in cases]
    metrics = [values_by_metric(run.metrics for run in ok(case.runs)) for case in cases]
    peaks = [[float(run.peak_memory) for run in ok(case.runs) if run.peak_memory] for case in cases]
    names = dict.fromkeys(name for of_case in metrics for name in of_case)
    return [
        _measure("wall time", "seconds", times),
        *(_measure(name, "", [of_case.get(name, []) for of_case in metrics]) for name in names),
        *([_measure("peak memory", "bytes", peaks)] if any(peaks) else []),
    ]


def _measure(name: str, unit: str, by_case: list[list[float]]) -> dict[str, object]:
    return {"name": name, "unit": unit, "values": [_estimate(values) if values else None for values in by_case]}


def _estimate(values: list[float]) -> list[float]:
    """The mean, and for several values the ends of its interval."""
    return list(map(short, interval(values, CONFIDENCE) if values[1:] else values))
