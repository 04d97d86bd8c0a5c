"""Whether a case's time or metric has changed, or why its runs can't tell."""

import math
import re

from pipeline.analysis.comparison.functions import ProfileChange
from pipeline.analysis.comparison.model import CONFIDENCE, CaseChange, Evidence, Refusal, Side
from pipeline.analysis.comparison.sides import Runs, profilers_of, share_measurements
from pipeline.analysis.statistics import Estimate, Interval, Sample, log_ratio, repetitions_to_resolve
from pipeline.experiment.sections import Compare, is_built_in
from pipeline.store.cases import ok, unit_of

SECOND_OPINION = 0.004
"""The chance that the CPU time, or the profile, shows a change where there is none."""
_USUAL_MARGIN = 0.05
# With fewer pairs, the degrees of freedom that pairing costs are worth more than the drift that it cancels.
_FEWEST_PAIRS = 5
# The kernel counts resident pages in batches of 32 or more.
_MEMORY_TICK = 32 * 4096


def judge(
    old_runs: Runs,
    new_runs: Runs,
    gate: Compare,
    metric: str | None,
    profile: ProfileChange,
    *,
    paired: bool,
    looks: int,
) -> CaseChange:
    """`metric` is None for the wall time. Under `repeat: auto`, the error rates are shared among its `looks`."""
    old, new = _side(old_runs, metric), _side(new_runs, metric)
    case = CaseChange(new.params if new_runs else old.params, old, new, metric, unit_of(metric, old_runs + new_runs))
    if old.mean and old.mean > 0 and new.mean is not None:
        case.change = new.mean / old.mean - 1
    if refusal := _refusal(old_runs, new_runs, case):
        case.refusal, case.reason = refusal
        return case

    case.paired = paired and new.repetitions >= _FEWEST_PAIRS
    estimate, confidence = _estimate(old_runs, new_runs, metric, case.paired), 1 - (1 - CONFIDENCE) / looks
    is_rate, margin = gate.higher_is_better and not is_built_in(metric), gate.fail_above or _USUAL_MARGIN
    change, low, high = own = _relative(estimate, confidence)
    if low > 0 or high < 0:
        _decide(case, "own", own, is_rate=is_rate)
    elif -margin <= low and high <= margin:
        case.verdict, case.evidence, case.low, case.high = "unchanged", "own", low, high
    elif metric in (None, "cpu_time") and (second := _second_opinion(old_runs, new_runs, case, own, profile, looks)):
        _decide(case, *second)
    else:
        case.verdict, case.low, case.high = "inconclusive", low, high
        # It is decided once the interval leaves zero or fits into the margin, whichever is easier.
        size, gap = min(old.repetitions, new.repetitions), max(abs(change), margin - abs(change))
        case.repetitions_needed = repetitions_to_resolve(estimate, size, gap, confidence)
    is_large = gate.fail_above is not None and abs(case.change or 0) > gate.fail_above + 1e-12
    case.regression = case.is_worse and is_large
    return case


def _decide(case: CaseChange, evidence: Evidence, found: Interval, *, is_rate: bool = False) -> None:
    case.evidence, (case.change, case.low, case.high) = evidence, found
    if case.is_memory:
        case.verdict = "larger" if found.mean > 0 else "smaller"
    else:
        case.verdict = "faster" if (found.mean > 0) == is_rate else "slower"


def _second_opinion(
    old_runs: Runs, new_runs: Runs, case: CaseChange, own: Interval, profile: ProfileChange, looks: int
) -> tuple[Evidence, Interval] | None:
    """Other work disturbs the wall time more than the CPU time, and that more than a single function.

    Neither can show that nothing has changed, since neither sees waiting, and neither counts against the wall time.
    """
    opinions: list[tuple[Evidence, Interval]] = []
    if case.metric is None and all(run.cpu_time for run in ok(old_runs + new_runs)):
        found = _relative(_estimate(old_runs, new_runs, "cpu_time", case.paired), 1 - SECOND_OPINION / looks)
        if found.low > 0 or found.high < 0:
            opinions.append(("cpu-time", found))
    if profile.proven and profile.unit == "seconds":
        opinions.append(("profile", profile.proven.interval(CONFIDENCE)))
    # A program that mostly waits feels only a part of a change in its CPU time.
    waiting = [run for run in ok(old_runs) if any(finding.code == "mostly-waiting" for finding in run.findings)]
    scale = max(((run.cpu_time or 0) / (run.elapsed or 1) for run in waiting if case.metric is None), default=1)
    scaled = [(evidence, Interval(*(scale * end for end in found))) for evidence, found in opinions]
    return max((one for one in scaled if own.low <= one[1].mean <= own.high), key=lambda one: one[1].mean, default=None)


def _estimate(old_runs: Runs, new_runs: Runs, metric: str | None, paired: bool) -> Estimate:
    runs = old_runs + new_runs
    ticks = {None: _clock_tick(runs), "cpu_time": 0.001, "peak_memory": _MEMORY_TICK}
    resolution = ticks[metric] / math.sqrt(12) if unit_of(metric, runs) else 0
    return log_ratio(_values(old_runs, metric), _values(new_runs, metric), paired=paired, resolution=resolution)


def _relative(estimate: Estimate, confidence: float) -> Interval:
    return Interval(*(math.expm1(min(end, 700)) for end in estimate.interval(confidence)))


def _refusal(old_runs: Runs, new_runs: Runs, case: CaseChange) -> tuple[Refusal, str] | None:
    sides, metric = {"old": case.old, "new": case.new}, case.metric
    if not (old_runs and new_runs):
        return "unmatched", f"only the {'old' if old_runs else 'new'} side has this case"
    if failed := [f"{side.failed} {name}" for name, side in sides.items() if side.failed]:
        return "failed-runs", f"{' and '.join(failed)} run(s) failed or are invalid"
    if case.new.failed_attempts:
        return "failed-attempts", f"{case.new.failed_attempts} attempt(s) failed, and only their retries succeeded"
    if share_measurements(old_runs, new_runs):
        return "same-runs", "both sides hold the same measurements"
    what = "the metric" if metric else "a time"
    if empty := [name for name, side in sides.items() if not side.repetitions]:
        return "no-values", f"no {' or '.join(empty)} run has {what}"
    if gaps := [f"{side.missing} {name}" for name, side in sides.items() if side.missing]:
        return "missing-values", f"{' and '.join(gaps)} run(s) lack {what}"
    if (before := profilers_of(old_runs)) != (after := profilers_of(new_runs)):
        return "different-profilers", f"different profilers ({before}, {after}) slow a program differently"
    if not metric and any(run.cut for run in ok(old_runs + new_runs)):
        return "cut", "runs were cut by duration, so their time is not the program's"
    if any(min(values) < 0 or not any(values) for values in (_values(old_runs, metric), _values(new_runs, metric))):
        return "not-positive", "values that are negative or all zero have no relative change"
    if min(case.old.repetitions, case.new.repetitions) < 2:
        return "one-repetition", "one repetition can't tell a change from noise; set repeat to 5 or more"
    return None


def _side(runs: Runs, metric: str | None) -> Side:
    values = _values(runs, metric)
    return Side(
        params=runs[0].params if runs else {},
        repetitions=len(values),
        mean=Sample.of(values).mean if values else None,
        failed=sum(run.status in ("failed", "invalid") for run in runs),
        failed_attempts=sum(len(run.failed_attempts) for run in runs),
        missing=len(ok(runs)) - len(values),
    )


def _values(runs: Runs, metric: str | None) -> list[float]:
    values = (run.value_of(metric) for run in ok(runs))
    return [value for value in values if value is not None and math.isfinite(value)]


def _clock_tick(runs: Runs) -> float:
    """Equal readings of a coarse clock hide the noise of its rounding."""
    ticks = (float(found[1]) / 1000 for run in runs if (found := re.search(r"(\d+(?:\.\d+)?) ms", run.clock or "")))
    return max(ticks, default=0)
