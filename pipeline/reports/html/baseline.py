"""The comparison with `compare.baseline`, as the page's data."""

from pipeline.profile.model import Frame
from pipeline.reports.cases import CaseRuns
from pipeline.reports.comparison.compare import compare_with_baseline
from pipeline.reports.comparison.model import CaseChange, Comparison, FunctionChange
from pipeline.reports.html.stacks import Frames, short
from pipeline.reports.view import View

_MOST_FUNCTIONS = 200
_MOST_FUNCTIONS_OF_ALL = 8000


def baseline_comparison(view: View) -> Comparison | None:
    gate = next((settings.compare for settings in view.settings.values() if settings.compare.baseline), None)
    comparison = compare_with_baseline(view, gate) if gate else None
    return comparison if comparison and comparison.cases else None


def comparison_data(changes: list[CaseChange], cases: list[CaseRuns], frames: Frames) -> list[dict[str, object]]:
    places = {case.identity: index for index, case in enumerate(cases)}
    most = min(_MOST_FUNCTIONS, _MOST_FUNCTIONS_OF_ALL // (len(changes) or 1))
    return [
        {
            "case": places[frozenset(change.params.items())],
            "baseline": None if change.refusal == "unmatched" else places[frozenset(change.old.params.items())],
            "change": change.change if change.verdict or change.refusal == "one-repetition" else None,
            "low": change.low,
            "high": change.high,
            "verdict": change.verdict or "no verdict",
            "real": change.verdict in ("slower", "faster"),
            "remark": remark(change),
            "unit": change.unit,
            "functions": [_function(function, frames) for function in change.functions[:most]],
            "unlisted": len(change.functions[most:]),
            "changed": _changed(change, frames),
            "differences": [vars(difference) for difference in change.differences],
        }
        for change in changes
    ]


def remark(change: CaseChange) -> str:
    needed = change.repetitions_needed
    return f"about {needed} repetitions would decide" if needed else change.reason


def _changed(change: CaseChange, frames: Frames) -> list[int] | None:
    """The functions that have changed beyond their noise. None where the runs allow no test."""
    if not any(function.total.p_value is not None for function in change.functions):
        return None
    return [frames.indices[Frame(one.name, one.module)] for one in change.functions if one.significant]


def _function(function: FunctionChange, frames: Frames) -> dict[str, object]:
    tested = "not tested" if function.total.p_value is None else "within the noise"
    direction = function.self if function.self.significant else function.total
    verdict = ("more" if direction.change > 0 else "less") if function.significant else tested
    return {
        "frame": frames.use(Frame(function.name, function.module)),
        "before": short(function.self.old),
        "self": short(function.self.change),
        "total": short(function.total.change),
        "explains": short(function.explains) if function.explains and function.self.significant else None,
        "real": function.significant,
        "verdict": verdict if function.presence == "both" else f"{function.presence}, {verdict}",
    }
