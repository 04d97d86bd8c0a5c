"""The sentences that the page opens with. They claim a difference only where the repetitions show it."""

import math
from collections import Counter
from typing import NamedTuple

from pipeline.analysis.comparison.compare import compare_runs
from pipeline.analysis.comparison.model import CONFIDENCE, CaseChange, Comparison
from pipeline.analysis.statistics import difference_of_means
from pipeline.profile.model import NOT_SAMPLED
from pipeline.reports.html.changes import remark
from pipeline.reports.html.problems import Problem
from pipeline.reports.html.shown import Shown
from pipeline.reports.sentences import hot_spot, mostly_waits, names_of, parallel_time
from pipeline.reports.text import METRIC_NAMES, seconds
from pipeline.store.cases import CaseRuns, ok

_FALSE_ALARMS = 0.05
_MOST_FAILURES_NAMED = 3


class Answer(NamedTuple):
    sentences: list[str]
    case: int
    """The case that the page opens on."""


def alarms(gate_failure: str, failures: list[Problem]) -> list[str]:
    """They come before all else."""
    named = [
        f"{problem.cases} {'failed' if problem.finding.effect == 'failed' else 'gave invalid runs'}."
        for problem in failures
        if problem.cases
    ]
    return [*filter(None, [gate_failure]), *list(dict.fromkeys(named))[:_MOST_FAILURES_NAMED]]


def answer(cases: list[CaseRuns], shown: list[Shown], comparison: Comparison | None) -> Answer:
    statuses = Counter(run.status for case in cases for run in case.runs)
    others = ", ".join(f"{count} {status}" for status, count in statuses.items() if status != "ok")
    if not cases:
        return Answer(["Nothing has been measured."], 0)
    first = max(
        range(len(cases)), key=lambda at: (bool(cases[at].functions), bool(shown[at].functions), _time(cases[at]))
    )
    if not statuses["ok"]:
        return Answer(
            [
                f"No run is ok: {others}.",
                _hot_spot(shown[first], f"In the {shown[first].typical.status} run") if shown[first].functions else "",
            ],
            first,
        )
    lead = _against_baseline(comparison) if comparison else _times(cases)
    place = f"In {cases[first].label}" if cases[1:] else "In its profile" if lead else "In this profile"
    cause = _cause(comparison)
    needs_profile = cases[first].functions and (not cause or mostly_waits(shown[first].runs))
    detail = _hot_spot(shown[first], place) if needs_profile else ""
    workers = _workers(cases, shown, first if detail else None)
    if comparison and (notable := _most_notable(comparison)):
        first = next(at for at, case in enumerate(cases) if case.params == notable.params)
    sentences = [lead, cause, detail, workers, others and f"Runs that don't count: {others}."]
    return Answer([sentence for sentence in sentences if sentence] or ["The runs have no time and no samples."], first)


def _time(case: CaseRuns) -> float:
    return case.elapsed.mean if case.elapsed else 0


def _times(cases: list[CaseRuns]) -> str:
    timed = sorted((case for case in cases if case.elapsed and not case.cut), key=_time)
    if not timed:
        return (
            "The runs were cut by duration, so their time is not the program's."
            if any(case.cut for case in cases)
            else ""
        )
    fast, slow = timed[0], timed[-1]
    if fast is slow:
        runs = len(ok(fast.runs))
        basis = f"the mean of {runs} runs" if runs > 1 else "in one run"
        return f"{fast.label or 'The program'} takes {seconds(_time(fast))} of wall time, {basis}."
    [change] = compare_runs(fast.runs, slow.runs, interleaved=True)
    if change.verdict == "slower" and _apart(fast, slow, len(timed)):
        return (
            f"{fast.label} has the lowest mean wall time, {seconds(_time(fast))}. "
            f"{slow.label} has the highest and is {_difference(change)}."
        )
    span = f"Wall times range from {seconds(_time(fast))} ({fast.label}) to {seconds(_time(slow))} ({slow.label})"
    if not change.verdict:
        return f"{span}, with no verdict: {change.reason}."
    if change.verdict == "unchanged":
        return f"{span}, which is no difference beyond noise."
    return f"{span}, but that may be noise: {remark(change) or 'more repetitions would decide'}."


def _apart(fast: CaseRuns, slow: CaseRuns, cases: int) -> bool:
    """The extremes of many equal cases differ by chance alone, so the test allows for every pair there was."""
    times = ([run.elapsed for run in ok(case.runs) if run.elapsed is not None] for case in (fast, slow))
    return difference_of_means(*times).p_value * math.comb(cases, 2) < _FALSE_ALARMS


def _difference(change: CaseChange, metric: str | None = None) -> str:
    size, low, high = change.change or 0, change.low or 0, change.high or 0
    interval = f"{CONFIDENCE:.0%} interval"
    metric = {"cpu-time": "CPU time", "profile": "profile's total"}.get(change.evidence or "", metric)
    if metric or -0.5 < size < 1:
        amount = f"{abs(size):.1%} {'higher' if size > 0 else 'lower'}"
        return f"{change.verdict}: its {metric or 'wall time'} is {amount} ({interval} {low:+.1%} to {high:+.1%})"
    factor, *ends = (1 + one if size > 0 else 1 / (1 + one) for one in (size, low, high))
    return f"{factor:.1f} times as {'slow' if size > 0 else 'fast'} ({interval} {min(ends):.1f} to {max(ends):.1f})"


def _most_notable(comparison: Comparison) -> CaseChange | None:
    """The worst slowdown, else the best gain."""
    real = [case for case in comparison.cases if case.has_changed]
    return max(real, key=lambda case: (case.is_worse, abs(case.change or 0)), default=None)


def _against_baseline(comparison: Comparison) -> str:
    verdicts = Counter(case.verdict or "without a verdict" for case in comparison.cases)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    if notable := _most_notable(comparison):
        difference = _difference(notable, comparison.metric and METRIC_NAMES.get(comparison.metric, comparison.metric))
        rest = f" Of {len(comparison.cases)} cases: {tally}." if comparison.cases[1:] else ""
        return f"Against the baseline {comparison.old}, the case {notable.label} is {difference}.{rest}"
    why = next(filter(None, map(remark, comparison.cases)), "")
    return f"No case is shown to differ from {comparison.old}: {tally}{why and f' ({why})'}."


def _cause(comparison: Comparison | None) -> str:
    notable = _most_notable(comparison) if comparison else None
    real = [one for one in notable.suspects if one.self.significant and one.explains] if notable else []
    cause = max(real, key=lambda function: function.explains or 0, default=None)
    if not notable or not cause or not cause.explains or cause.explains < 0:
        return ""
    names = names_of(function.function for function in notable.functions)
    names[NOT_SAMPLED] = "CPU time that no sample saw"
    if cause.explains <= 1.05:
        return f"{names[cause.function]} explains {min(1, cause.explains):.0%} of the change in {notable.weight}."
    offset = min(real, key=lambda function: function.explains or 0)
    against = f", partly offset by {names[offset.function]}" if (offset.explains or 0) < 0 else ""
    return f"The largest change in {notable.weight} is in {names[cause.function]}{against}."


def _hot_spot(shown: Shown, place: str) -> str:
    total = shown.profile.total
    shares = {function.function: function.self / total for function in shown.functions}
    return f"{place}, {hot_spot(shown.runs, shares, total, shown.weight)}"


def _workers(cases: list[CaseRuns], shown: list[Shown], just_named: int | None) -> str:
    """Scaling shows its limit best in the case with the most workers."""
    told = {at: " ".join(parallel_time(shown[at].typical)) for at, case in enumerate(cases) if ok(case.runs)}
    widest = max(told, key=lambda at: (bool(told[at]), shown[at].typical.workers or 0, _time(cases[at])))
    is_named = widest == just_named or not cases[1:] or not told[widest]
    return told[widest] if is_named else f"{cases[widest].label}: {told[widest]}"
