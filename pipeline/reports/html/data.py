"""The data that the page's scripts read."""

from pathlib import PurePosixPath

from pipeline.analysis.comparison.model import CaseChange
from pipeline.analysis.comparison.sides import profilers_of
from pipeline.analysis.scaling import scaling_of
from pipeline.profile.model import Profile
from pipeline.profile.source import Code
from pipeline.reports.html.changes import comparison_data, tested_pairs
from pipeline.reports.html.ledger import ledger_data
from pipeline.reports.html.measures import CONFIDENCE, measures
from pipeline.reports.html.plots import plots, scaling_row
from pipeline.reports.html.profiles import profile_data
from pipeline.reports.html.shown import Shown
from pipeline.reports.html.source import Texts, source_data
from pipeline.reports.html.stacks import Frames
from pipeline.reports.html.timeline import timeline_data
from pipeline.store.cases import CaseRuns, mean_metrics
from pipeline.store.view import View

PROFILE_BYTES = 12_000_000
"""What all profiles together may add to the page."""
TIMELINE_BYTES = 2_000_000
SOURCE_BYTES = 1_000_000


def page_data(view: View, cases: list[CaseRuns], shown: list[Shown], changes: list[CaseChange]) -> dict[str, object]:
    frames, texts, scaling = Frames(), Texts(), scaling_of(cases, view.settings)
    axes = list(dict.fromkeys(axis for case in cases for axis in case.params))
    sharing = sum(bool(one.functions) for one in shown) or 1
    return {
        "axes": axes,
        "cases": [
            _case(case, one, axes)
            | {"scaling": scaling_row(case, scaling)}
            | _profiles(one, view.code_of(one.runs), frames, texts, sharing)
            for case, one in zip(cases, shown, strict=True)
        ],
        "measures": measures(cases),
        "confidence": f"{CONFIDENCE:.0%}",
        "plots": plots(cases, axes, scaling),
        "comparison": comparison_data(changes, cases, frames),
        "tested": tested_pairs(view, changes, cases, frames),
        "frames": frames.table(),
        "texts": list(texts.indices),
    }


def _case(case: CaseRuns, shown: Shown, axes: list[str]) -> dict[str, object]:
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
        "ledger": ledger_data(case, shown),
    }


def _profiles(shown: Shown, code: Code, frames: Frames, texts: Texts, cases: int) -> dict[str, object]:
    """The cases share the page's room equally, and so do the kinds of each."""
    others = shown.other_kinds
    sharing = cases * (1 + len(others))

    def data(one: Shown) -> dict[str, object]:
        profile = profile_data(one, code, frames, PROFILE_BYTES // sharing)
        timeline, limits = timeline_data(one.timed or Profile(), one.profile, frames, TIMELINE_BYTES // sharing)
        source = source_data(one, code, frames, texts, SOURCE_BYTES // sharing)
        return profile | {"timeline": timeline, "timelineLimits": limits, "source": source}

    return {
        "profile": data(shown) if shown.functions else None,
        "otherKinds": [data(other) | {"ranks": []} for other in others],
    }
