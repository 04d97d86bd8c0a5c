"""What changed between cases, as the page's data."""

from dataclasses import replace
from itertools import combinations

from pipeline.analysis.comparison.compare import compare_runs, compare_with_baseline
from pipeline.analysis.comparison.model import CaseChange, Comparison, FunctionChange
from pipeline.experiment.case import Identity, identity_of
from pipeline.reports.html.stacks import Frames, short
from pipeline.store.cases import CaseRuns, metrics_in
from pipeline.store.view import View

_MOST_FUNCTIONS = 200
_MOST_FUNCTIONS_OF_ALL = 8000
_MOST_CASES_FOR_ALL_PAIRS = 4
_OF_THE_FIRST_METRIC = "unit", "weight", "functions", "differences"


def baseline_comparison(view: View) -> Comparison | None:
    gate = next((settings.compare for settings in view.settings.values() if settings.compare.baseline), None)
    comparison = compare_with_baseline(view, gate) if gate else None
    if not gate or not comparison or not comparison.cases:
        return None
    # The page draws the first metric, or the figure of it that has changed most. The gate's message covers them all.
    figures = metrics_in(view.summary.runs, gate.metrics[0])
    changed = [case for case in comparison.cases if case.metric in figures and case.verdict in ("slower", "faster")]
    drawn = max(changed, key=lambda case: (case.verdict == "slower", abs(case.change or 0)), default=comparison).metric
    firsts = {case.label: case for case in reversed(comparison.cases)}
    cases = [
        replace(case, **{name: getattr(firsts[case.label], name) for name in _OF_THE_FIRST_METRIC})
        for case in comparison.cases
        if case.metric == drawn
    ]
    return replace(comparison, metric=drawn, cases=cases)


def comparison_data(changes: list[CaseChange], cases: list[CaseRuns], frames: Frames) -> list[dict[str, object]]:
    places = _places(cases)
    most = min(_MOST_FUNCTIONS, _MOST_FUNCTIONS_OF_ALL // (len(changes) or 1))
    return [
        {
            "case": places[identity_of(change.params)],
            "baseline": None if change.refusal == "unmatched" else places[identity_of(change.old.params)],
            "change": change.change if change.verdict or change.refusal == "one-repetition" else None,
            "low": change.low,
            "high": change.high,
            "verdict": change.verdict or "no verdict",
            "real": change.has_changed,
            "remark": remark(change),
            "unit": change.unit,
            "weight": change.weight,
            "functions": [_function(function, frames) for function in change.functions[:most]],
            "unlisted": len(change.functions[most:]),
            "differences": [vars(difference) for difference in change.differences],
        }
        for change in changes
    ]


def remark(change: CaseChange) -> str:
    needed = change.repetitions_needed
    by = {"cpu-time": "by its CPU time", "profile": "by its profile"}.get(change.evidence or "", "")
    return f"about {needed} repetitions would decide" if needed else change.reason or by


def tested_pairs(
    view: View, changes: list[CaseChange], cases: list[CaseRuns], frames: Frames
) -> list[dict[str, object]]:
    """For differential graphs: the functions that have changed beyond their noise, where the runs allow a test."""
    if len(cases) <= _MOST_CASES_FOR_ALL_PAIRS:
        changes = [
            compare_runs(old.runs, new.runs, view.profile_of, view.profile_of, interleaved=True)[0]
            for old, new in combinations(cases, 2)
        ]
    places = _places(cases)
    return [
        {
            "cases": [places[identity_of(side.params)] for side in (change.old, change.new)],
            "self": [frames.indices[one.function] for one in change.functions if one.self.significant],
            "total": [frames.indices[one.function] for one in change.functions if one.total.significant],
        }
        for change in changes
        if any(function.total.p_value is not None for function in change.functions)
    ]


def _places(cases: list[CaseRuns]) -> dict[Identity, int]:
    return {case.identity: index for index, case in enumerate(cases)}


def _function(function: FunctionChange, frames: Frames) -> dict[str, object]:
    tested = "not tested" if function.total.p_value is None else "not proven"
    direction = function.self if function.self.significant else function.total
    verdict = ("more" if direction.change > 0 else "less") if function.significant else tested
    return {
        "frame": frames.use(function.function),
        "before": short(function.self.old),
        "self": short(function.self.change),
        "total": short(function.total.change),
        "explains": short(function.explains) if function.explains and function.self.significant else None,
        "real": {"self": function.self.significant, "total": function.total.significant},
        "verdict": verdict if function.presence == "both" else f"{function.presence}, {verdict}",
    }
