"""`repeat: auto`: which cases need another round of runs."""

from pipeline.analysis.comparison.compare import compare_with_baseline
from pipeline.analysis.statistics import interval
from pipeline.experiment.case import Identity
from pipeline.experiment.sections import Compare
from pipeline.store.cases import metrics_in, ok
from pipeline.store.result import Result
from pipeline.store.view import View
from pipeline.work.status import summarize, view_of

_PRECISION = 0.02


def add_round(result: Result) -> int:
    """Gives the cases that are not decided yet their next runs, and says how many that is. A failure ends it."""
    growing = [
        one
        for one in result.record.cases
        if one.number in result.record.picked and one.run_count < one.settings.rounds[-1]
    ]
    if not growing or (summary := summarize(result)).status != "ok":
        return 0
    view, gate = view_of(result, summary), growing[0].settings.compare
    undecided, added = _undecided(view, gate) if gate.baseline else _imprecise(view, gate), 0
    for case in (case for case in growing if case.identity in undecided):
        size = next(size for size in case.settings.rounds if size > case.run_count)
        added += size - case.run_count
        case.repetitions = size
    if added:
        result.record.reported = result.record.finished = False
        result.save()
    return added


def _undecided(view: View, gate: Compare) -> set[Identity]:
    cases = (case for case in compare_with_baseline(view, gate).cases if case.verdict == "inconclusive")
    return {side.identity for case in cases for side in (case.old, case.new)}


def _imprecise(view: View, gate: Compare) -> set[Identity]:
    """Without a baseline, a mean is known well enough once its 95% interval is narrow."""
    values: dict[tuple[Identity, str | None], list[float]] = {}
    for run in ok(view.summary.runs):
        for metric in (one for name in gate.metrics for one in metrics_in([run], name)):
            if (value := run.value_of(metric)) is not None and not (run.cut and metric is None):
                values.setdefault((run.identity, metric), []).append(value)
    intervals = {key: interval(found) for key, found in values.items()}
    return {case for (case, _), (mean, _, high) in intervals.items() if high - mean > _PRECISION * abs(mean)}
