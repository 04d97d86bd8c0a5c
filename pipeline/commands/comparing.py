"""Finds what is to be compared: two results by name, or a result with its baseline and with the one before it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from pipeline.analysis.comparison.compare import compare_results, compare_with_baseline, compare_with_earlier
from pipeline.analysis.comparison.model import Comparison
from pipeline.commands.against import parse_limit
from pipeline.errors import PerfplanError, UsageError, suggest
from pipeline.experiment.case import Identity
from pipeline.experiment.sections import BUILT_IN_METRICS, REGION_METRIC, Compare, is_built_in
from pipeline.plan.plan import pick_cases
from pipeline.steps.report import report
from pipeline.store.cases import ok
from pipeline.store.record import Attempt, PlannedCase
from pipeline.store.result import Result
from pipeline.store.series import Series, find_result
from pipeline.store.summary import Summary
from pipeline.store.view import View
from pipeline.work.session import Session
from pipeline.work.status import summarize, view_of


def compare_named(
    paths: tuple[Path, Path], results: Path | None, fail_above: str | None, metric: str | None, higher_is_better: bool
) -> Comparison:
    limit = None if fail_above is None else parse_limit(fail_above)
    older, newer = (find_result(path, results) for path in paths)
    old, new = (view_of(result) for result in (older, newer))
    gate = stored_gate(newer).model_copy(update={"fail_above": limit})
    return compare_results(old, new, with_metric(gate, metric, higher_is_better, old, new))


def with_metric(gate: Compare, metric: str | None, higher_is_better: bool, *views: View) -> Compare:
    """Applies `--metric` and `--higher-is-better`."""
    if metric is not None and (names := _metrics(metric, *views)) != gate.metric:
        gate = gate.model_copy(update={"metric": names, "higher_is_better": False})
    if higher_is_better:
        if all(map(is_built_in, gate.metric)):
            raise UsageError("--higher-is-better: more time or memory is never better.", "Name a rate with --metric.")
        gate = gate.model_copy(update={"higher_is_better": True})
    return gate


def stored_gate(result: Result) -> Compare:
    return result.record.cases[0].settings.compare


def against_baseline(result: Result, summary: Summary) -> Comparison | None:
    gate = stored_gate(result)
    return compare_with_baseline(view_of(result, summary), gate) if gate.baseline else None


def against_previous(
    result: Result, summary: Summary, note: Callable[[str], None], repeated: Result | None = None
) -> Comparison | None:
    """Each case with its yardstick. A baseline takes the gate for itself. The gate's outcome is stored."""
    gate = stored_gate(result)
    if gate.baseline:
        gate = gate.model_copy(update={"fail_above": None})
    new, is_gated = view_of(result, summary), gate.fail_above is not None
    wanted = list(dict.fromkeys(run.identity for run in summary.runs if run.status != "pending"))
    is_repeat = repeated and repeated.path.resolve() != result.path.resolve()
    olds = _yardsticks(
        [repeated] if repeated and is_repeat else _earlier(result), wanted, note, is_gated and not is_repeat
    )
    olds = {key: olds.get(key, next(iter(olds.values()))) for key in wanted} if olds else {}
    comparison = (compare_with_earlier if is_gated else _compare_cheaply)(olds, new, gate) if olds else None
    if is_gated and result.record.passed is None and summary.status != "unfinished":
        cases = comparison.cases if comparison else []
        barred = {case.identity for case in cases if case.regression or case.new.missing}
        barred |= {run.identity for run in summary.runs if run.status != "ok" or run.failed_attempts}
        result.record.passed = {case.number for case in result.record.cases if case.identity not in barred}
        alone = "The gate failed. There is no earlier result to compare with."
        _save_gate(result, comparison.gate_failure if comparison else alone)
    return comparison


def _save_gate(result: Result, failure: str) -> None:
    """The page was written before this gate was asked, so another outcome needs another page."""
    has_changed, result.record.gate_failure = failure != result.record.gate_failure, failure
    result.save()
    if has_changed and result.record.reported:
        report(result)


def accept(session: Session) -> Result:
    """Makes a result's cases the yardstick of later ones, however slow they are."""
    result = find_result(session.request.path, session.request.results)
    session.resources.enter_context(result.locked())
    picked = {case.number for case in pick_cases(result.record.cases, session.request.only)}
    measured = {Attempt.of(run).run.case for run in ok(summarize(result).runs)} & picked
    if not measured:
        raise UsageError(f"{result} has no ok run to accept.", "Measure it with `run`.")
    result.record.passed = (result.record.passed or set()) | measured
    _save_gate(result, result.record.gate_failure if session.request.only else "")
    return result


def _yardsticks(
    earlier: list[Result], wanted: list[Identity], note: Callable[[str], None], is_gated: bool
) -> dict[Identity, View]:
    """For each case, the latest readable result with `ok` runs of it. Under a gate, it must have passed."""
    found: dict[Identity, View] = {}
    for result in earlier:
        if len(found) == len(wanted):
            break
        try:
            cases = [case for case in result.record.cases if case.identity in wanted and case.identity not in found]
            if cases := [case for case in cases if not is_gated or _has_passed(result, case)]:
                view = view_of(result)
                measured = {run.identity for run in ok(view.summary.runs)}
                found |= {case.identity: view for case in cases if case.identity in measured}
        except (PerfplanError, OSError, ValueError, LookupError) as error:
            note(f"Not compared with {result}: {str(error).splitlines()[0]}")
    return found


def _has_passed(result: Result, case: PlannedCase) -> bool:
    """A result that had no gate of this kind counts. One that was given up before its gate was asked does not."""
    record, gate = result.record, stored_gate(result)
    if record.passed is not None:
        return case.number in record.passed
    return gate.fail_above is None or bool(gate.baseline) or record.format == 1


def _compare_cheaply(olds: Mapping[Identity, View], new: View, gate: Compare) -> Comparison:
    """Reads the profiles only of the cases that have changed."""

    def with_profiles_of(cases: list[dict[str, str]]) -> Comparison:
        def narrowed(view: View) -> View:
            return replace(view, profile_of=lambda run: view.profile_of(run) if run.params in cases else None)

        views = {id(view): narrowed(view) for view in olds.values()}
        return compare_with_earlier({key: views[id(view)] for key, view in olds.items()}, narrowed(new), gate)

    rough = with_profiles_of([])
    changed = [case.params for case in rough.cases if case.has_changed]
    return with_profiles_of(changed) if changed else rough


def _earlier(result: Result) -> list[Result]:
    """Newest first. A result that was renamed belongs to no series."""
    path = result.path.resolve()
    series = Series.at(path.parent).results()
    paths = [one.path for one in series]
    return series[: paths.index(path)][::-1] if path in paths else []


def _metrics(text: str, *views: View) -> tuple[str, ...]:
    known = {metric for view in views for settings in view.settings.values() for metric in settings.metrics}
    known |= {metric for view in views for run in view.summary.runs for metric in run.metrics}
    known |= {REGION_METRIC + one.name for view in views for run in view.summary.runs for one in run.regions}
    names = (text,) if text in known else tuple(name.strip() for name in text.split(","))
    for name in (name for name in names if name not in (*known, *BUILT_IN_METRICS)):
        raise UsageError(f'--metric: no result has "{name}".', suggest(name, [*sorted(known), *BUILT_IN_METRICS]))
    return names
