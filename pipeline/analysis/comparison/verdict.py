"""Whether a case's time or metric has changed, or why its runs can't tell."""

import math
import re

from pipeline.analysis.comparison.model import CONFIDENCE, CaseChange, Refusal, Side
from pipeline.analysis.statistics import Sample, relative_change, repetitions_to_resolve
from pipeline.experiment.sections import Compare
from pipeline.store.cases import ok
from pipeline.store.summary import RunSummary

Runs = list[RunSummary]

_USUAL_MARGIN = 0.05


def judge(old_runs: Runs, new_runs: Runs, gate: Compare) -> CaseChange:
    old, new = _side(old_runs, gate), _side(new_runs, gate)
    case = CaseChange(new.params if new_runs else old.params, old, new)
    if old.mean and old.mean > 0 and new.mean is not None:
        case.change = new.mean / old.mean - 1
    if refusal := _refusal(old_runs, new_runs, case, gate):
        case.refusal, case.reason = refusal
        return case
    before, after = (
        Sample.of(_values(runs, gate), 0 if gate.metric else _clock_noise(runs)) for runs in (old_runs, new_runs)
    )
    change, low, high = case.change, case.low, case.high = relative_change(before, after, CONFIDENCE)
    margin = gate.fail_above or _USUAL_MARGIN
    if low > 0 or high < 0:
        case.verdict = "faster" if (change > 0) == gate.higher_is_better else "slower"
    elif -margin <= low and high <= margin:
        case.verdict = "unchanged"
    else:
        case.verdict = "inconclusive"
        # It is decided once the interval leaves zero or fits into the margin, whichever is easier.
        case.repetitions_needed = repetitions_to_resolve(
            before, after, max(abs(change), margin - abs(change)), CONFIDENCE
        )
    case.regression = case.verdict == "slower" and gate.fail_above is not None and abs(change) > gate.fail_above + 1e-12
    return case


def share_measurements(old_runs: Runs, new_runs: Runs) -> bool:
    """Whether `--reuse` has put one measurement on both sides."""
    old, new = ({(run.started, run.elapsed): run for run in ok(runs) if run.started} for runs in (old_runs, new_runs))
    return any(old[key].reused_from or new[key].reused_from or old[key] == new[key] for key in old.keys() & new.keys())


def profilers_of(runs: Runs) -> str:
    return " and ".join(sorted({run.profiler or "none" for run in ok(runs)}))


def _refusal(old_runs: Runs, new_runs: Runs, case: CaseChange, gate: Compare) -> tuple[Refusal, str] | None:
    sides = {"old": case.old, "new": case.new}
    if not (old_runs and new_runs):
        return "unmatched", f"only the {'old' if old_runs else 'new'} side has this case"
    if failed := [f"{side.failed} {name}" for name, side in sides.items() if side.failed]:
        return "failed-runs", f"{' and '.join(failed)} run(s) failed or are invalid"
    if share_measurements(old_runs, new_runs):
        return "same-runs", "both sides hold the same measurements"
    if empty := [name for name, side in sides.items() if not side.repetitions]:
        what = "the metric" if gate.metric else "a time"
        return "no-values", f"no {' or '.join(empty)} run has {what}"
    if (before := profilers_of(old_runs)) != (after := profilers_of(new_runs)):
        return "different-profilers", f"different profilers ({before}, {after}) slow a program differently"
    if not gate.metric and any(run.cut for run in ok(old_runs + new_runs)):
        return "cut", "runs were cut by duration, so their time is not the program's"
    if any(min(values) < 0 or not any(values) for values in (_values(old_runs, gate), _values(new_runs, gate))):
        return "not-positive", "values that are negative or all zero have no relative change"
    if min(case.old.repetitions, case.new.repetitions) < 2:
        return "one-repetition", "one repetition can't tell a change from noise; set repeat to 5 or more"
    return None


def _side(runs: Runs, gate: Compare) -> Side:
    values = _values(runs, gate)
    failed = sum(run.status in ("failed", "invalid") for run in runs)
    return Side(runs[0].params if runs else {}, len(values), Sample.of(values).mean if values else None, failed)


def _values(runs: Runs, gate: Compare) -> list[float]:
    values = (run.metrics.get(gate.metric) if gate.metric else run.elapsed for run in ok(runs))
    return [value for value in values if value is not None and math.isfinite(value)]


def _clock_noise(runs: Runs) -> float:
    """The deviation that rounding to the clock's ticks causes, which equal readings hide."""
    ticks = (float(found[1]) / 1000 for run in runs if (found := re.search(r"(\d+(?:\.\d+)?) ms", run.clock or "")))
    return max(ticks, default=0) / math.sqrt(12)
