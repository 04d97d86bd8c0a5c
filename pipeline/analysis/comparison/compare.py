"""Pairs up cases, and compares each pair."""

from collections import defaultdict

from pipeline.analysis.comparison.differences import differences
from pipeline.analysis.comparison.functions import compare_functions
from pipeline.analysis.comparison.gate import decide
from pipeline.analysis.comparison.model import CaseChange, Comparison
from pipeline.analysis.comparison.verdict import Runs, judge
from pipeline.analysis.weights import weight_name
from pipeline.experiment.case import Identity, identity_of, label_of
from pipeline.experiment.sections import Compare
from pipeline.store.cases import ProfileOf
from pipeline.store.view import View

_DRIFT = (
    "The two results were measured at different times. What drifted in between (load, temperature, updates) is not "
    "in their repetitions, and can look like a change. To rule it out, measure both versions interleaved in one "
    "result: make them an axis, as in `matrix: {version: [old, new]}` with `compare: {baseline: {version: old}}`."
)
_REUSED = "Some runs were taken over from an earlier result, so they were not interleaved. Measure without `--reuse`."


def compare_runs(
    old_runs: Runs,
    new_runs: Runs,
    old_profile_of: ProfileOf = lambda run: None,
    new_profile_of: ProfileOf = lambda run: None,
    gate: Compare | None = None,
) -> CaseChange:
    """Each side is all runs of one case, whatever their status."""
    case = judge(old_runs, new_runs, gate or Compare())
    case.unit, case.functions = compare_functions(old_runs, new_runs, old_profile_of, new_profile_of)
    case.weight = weight_name(old_runs + new_runs)
    return case


def compare_results(old: View, new: View, gate: Compare) -> Comparison:
    """Cases are matched by their params."""
    before, after = _runs_by_case(old), _runs_by_case(new)
    cases = [_compare(old, before.get(key, []), new, after.get(key, []), gate) for key in after | before]
    caveats = [_DRIFT] if any(case.verdict for case in cases) else []
    outcome = decide(cases, gate.fail_above)
    return Comparison(
        "results", old.summary.path, new.summary.path, gate.metric, gate.higher_is_better, cases, caveats, outcome
    )


def compare_with_baseline(view: View, gate: Compare) -> Comparison:
    """Each case is held against the one that has the baseline's values, and otherwise its own."""
    groups = _runs_by_case(view)
    cases = [
        _compare(view, groups.get(baseline, []), view, runs, gate)
        for key, runs in groups.items()
        if (baseline := identity_of(dict(key) | gate.baseline)) != key
    ]
    caveats = [_REUSED] if len({run.reused_from for runs in groups.values() for run in runs}) > 1 else []
    outcome = decide(cases, gate.fail_above)
    old, new = label_of(gate.baseline), view.summary.path
    return Comparison("baseline", old, new, gate.metric, gate.higher_is_better, cases, caveats, outcome)


def _compare(old: View, old_runs: Runs, new: View, new_runs: Runs, gate: Compare) -> CaseChange:
    case = compare_runs(old_runs, new_runs, old.profile_of, new.profile_of, gate)
    case.differences = differences(old, old_runs, new, new_runs)
    return case


def _runs_by_case(view: View) -> dict[Identity, Runs]:
    """Without the runs that were not measured, such as those that `--only` left out."""
    groups: dict[Identity, Runs] = defaultdict(list)
    for run in view.summary.runs:
        if run.status not in ("pending", "running"):
            groups[identity_of(run.params)].append(run)
    return groups
