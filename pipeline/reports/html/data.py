"""The data that the page's scripts read."""

from pathlib import PurePosixPath

from pipeline.analysis.comparison.model import CaseChange
from pipeline.analysis.comparison.sides import profilers_of
from pipeline.reports.html.changes import comparison_data, tested_pairs
from pipeline.reports.html.measures import CONFIDENCE, measures
from pipeline.reports.html.plots import plots
from pipeline.reports.html.profiles import profile_data
from pipeline.reports.html.shown import Shown
from pipeline.reports.html.stacks import Frames
from pipeline.store.cases import CaseRuns, mean_metrics
from pipeline.store.view import View

PROFILE_BYTES = 12_000_000
"""What all profiles together may add to the page."""


def page_data(view: View, cases: list[CaseRuns], shown: list[Shown], changes: list[CaseChange]) -> dict[str, object]:
    frames = Frames()
    axes = list(dict.fromkeys(axis for case in cases for axis in case.params))
    room = PROFILE_BYTES // (sum(bool(one.functions) for one in shown) or 1)
    return {
        "axes": axes,
        "cases": [_case(case, one, axes, frames, room) for case, one in zip(cases, shown, strict=True)],
        "measures": measures(cases),
        "confidence": f"{CONFIDENCE:.0%}",
        "plots": plots(view, cases, axes),
        "comparison": comparison_data(changes, cases, frames),
        "tested": tested_pairs(view, changes, cases, frames),
        "frames": frames.table(),
    }


def _case(case: CaseRuns, shown: Shown, axes: list[str], frames: Frames, room: int) -> dict[str, object]:
    others = shown.other_kinds
    room //= 1 + len(others)
    return {
        "label": case.label,
        "params": [case.params[axis] for axis in axes],
        "badges": [
            *((status, f"{count} {status}") for status, count in case.statuses.items()),
            *(("failed", f"exit {code}") for code in case.failed_exit_codes),
            *([("", "cut by duration")] if case.cut else []),
        ],
        "cut": case.cut,
        "cpuTime": case.cpu_time,
        "profiler": profilers_of(case.runs),
        "program": PurePosixPath(shown.typical.program or "").name if shown.runs else "",
        "note": shown.note,
        "warning": shown.warning,
        "profilerMetrics": list(mean_metrics(run.profiler_metrics for run in shown.runs).items()),
        "profile": profile_data(shown, frames, room) if shown.functions else None,
        "otherKinds": [profile_data(other, frames, room) | {"ranks": []} for other in others],
    }
