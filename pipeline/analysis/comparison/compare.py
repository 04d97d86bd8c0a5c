"""Pairs up cases, and compares each pair."""

from collections.abc import Mapping

from pipeline.analysis.comparison.differences import differences
from pipeline.analysis.comparison.functions import compare_functions
from pipeline.analysis.comparison.gate import decide
from pipeline.analysis.comparison.model import CaseChange, Comparison
from pipeline.analysis.comparison.sides import Runs, as_pairs
from pipeline.analysis.comparison.verdict import SECOND_OPINION, judge
from pipeline.analysis.weights import weight_name
from pipeline.experiment.case import Identity, identity_of, label_of
from pipeline.experiment.sections import Compare
from pipeline.grouping import group_by
from pipeline.store.cases import ProfileOf, metrics_in, ok
from pipeline.store.view import View

_DRIFT = (
    "The two results were measured at different times. What drifted in between (load, temperature, updates) is not "
    "in their repetitions, and can look like a change. To rule it out, measure both versions interleaved in one "
    "result: give `run --against REV`, or make them an axis and name one in `compare.baseline`."
)
_UNMEASURED = "pending", "running"
_REUSED = "Some runs were taken over from an earlier result, so they were not interleaved. Measure without `--reuse`."


def compare_runs(
    old_runs: Runs,
    new_runs: Runs,
    old_profile_of: ProfileOf = lambda run: None,
    new_profile_of: ProfileOf = lambda run: None,
    gate: Compare | None = None,
    *,
    interleaved: bool = False,
    looks: int = 1,
) -> list[CaseChange]:
    """One for each metric. Each side is all runs of one case, whatever their status."""
    gate, pairs = gate or Compare(), as_pairs(old_runs, new_runs) if interleaved else None
    old_runs, new_runs = pairs or (old_runs, new_runs)
    profile = compare_functions(
        old_runs, new_runs, old_profile_of, new_profile_of, paired=bool(pairs), looks=looks, level=SECOND_OPINION
    )
    # The figures of one entry share the error rate. Else a suite of many benchmarks would nearly always fail.
    groups = [metrics_in(new_runs + old_runs, metric) for metric in gate.metrics]
    shares = {metric: len(group) for group in groups for metric in group}
    cases = [
        judge(old_runs, new_runs, gate, metric, profile, paired=bool(pairs), looks=looks * share)
        for metric, share in shares.items()
    ]
    cases[0].unit, cases[0].functions = profile.unit, profile.functions
    cases[0].weight = weight_name(old_runs + new_runs)
    return cases


def compare_results(old: View, new: View, gate: Compare) -> Comparison:
    """Cases are matched by their params. A case that only the old result has measured leaves the new one partial."""
    before = _runs_by_case(old)
    is_partial = any(run.status in _UNMEASURED and run.identity in before for run in new.summary.runs)
    return compare_with_earlier(dict.fromkeys([*_runs_by_case(new), *before], old), new, gate, is_partial=is_partial)


def compare_with_earlier(
    olds: Mapping[Identity, View], new: View, gate: Compare, *, is_partial: bool = False
) -> Comparison:
    """Each case has an earlier result of its own."""
    after, views = _runs_by_case(new), {id(view): view for view in olds.values()}
    befores = {key: _runs_by_case(view) for key, view in views.items()}
    cases = [
        case
        for key, old in olds.items()
        for case in _compare(old, befores[id(old)].get(key, []), new, after.get(key, []), gate, interleaved=False)
    ]
    caveats = [_DRIFT] if any(case.verdict for case in cases) else []
    outcome = decide(cases, gate.fail_above, is_partial=is_partial or new.summary.status == "unfinished")
    names = ", ".join(view.summary.path for view in views.values())
    caveats += _noise(new, *views.values())
    return Comparison(
        "results", names, new.summary.path, _first_metric(cases, gate), gate.higher_is_better, cases, caveats, outcome
    )


def compare_with_baseline(view: View, gate: Compare) -> Comparison:
    """Each case is held against the one that has the baseline's values, and otherwise its own."""
    groups = _runs_by_case(view)
    cases = [
        case
        for key, runs in groups.items()
        if (baseline := identity_of(dict(key) | gate.baseline)) != key
        for case in _compare(view, groups.get(baseline, []), view, runs, gate, interleaved=True)
    ]
    caveats = [_REUSED] if len({run.reused_from for runs in groups.values() for run in runs}) > 1 else []
    outcome = decide(cases, gate.fail_above, is_partial=view.summary.status == "unfinished")
    old, new = label_of(gate.baseline), view.summary.path
    return Comparison(
        "baseline", old, new, _first_metric(cases, gate), gate.higher_is_better, cases, caveats + _noise(view), outcome
    )


def _first_metric(cases: list[CaseChange], gate: Compare) -> str | None:
    return cases[0].metric if cases else gate.metrics[0]


def _compare(
    old: View, old_runs: Runs, new: View, new_runs: Runs, gate: Compare, *, interleaved: bool
) -> list[CaseChange]:
    settings = new.settings.get(new_runs[0].identity) if new_runs and interleaved else None
    looks = len(settings.rounds) if settings else 1
    cases = compare_runs(old_runs, new_runs, old.profile_of, new.profile_of, gate, interleaved=interleaved, looks=looks)
    cases[0].differences = differences(old, old_runs, new, new_runs)
    return cases


def _noise(*views: View) -> list[str]:
    runs = [run for view in views for run in ok(view.summary.runs)]
    noisy = sum(any(finding.code == "noisy" for finding in run.findings) for run in runs)
    caveat = f"The machine was noisy in {noisy} of {len(runs)} runs, so a small change may have gone unseen."
    return [caveat] if noisy else []


def _runs_by_case(view: View) -> dict[Identity, Runs]:
    """Without the runs that were not measured, such as those that `--only` left out."""
    return group_by((run for run in view.summary.runs if run.status not in _UNMEASURED), lambda run: run.identity)
