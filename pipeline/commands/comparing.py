"""Finds what is to be compared: two results by name, or a result with its baseline and with the one before it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pipeline.analysis.comparison.compare import compare_results, compare_with_baseline
from pipeline.analysis.comparison.model import Comparison
from pipeline.errors import PerfplanError, UsageError, suggest
from pipeline.experiment import values
from pipeline.experiment.sections import Compare
from pipeline.store.cases import ok
from pipeline.store.result import Result
from pipeline.store.series import Series, find_result
from pipeline.store.summary import Summary
from pipeline.store.view import View, view_of
from pipeline.work.status import summarize


def compare_named(
    paths: tuple[Path, Path], results: Path | None, fail_above: str | None, metric: str | None, higher_is_better: bool
) -> Comparison:
    limit = None if fail_above is None else _share(fail_above)
    older, newer = (find_result(path, results) for path in paths)
    old, new = (view_of(result, summarize(result)) for result in (older, newer))
    gate = stored_gate(newer).model_copy(update={"fail_above": limit})
    if metric is not None and metric != gate.metric:
        gate = gate.model_copy(update={"metric": _metric(metric, old, new), "higher_is_better": False})
    if higher_is_better:
        if not gate.metric:
            raise UsageError("--higher-is-better: a longer time is never better.", "Name a rate with --metric.")
        gate = gate.model_copy(update={"higher_is_better": True})
    return compare_results(old, new, gate)


def stored_gate(result: Result) -> Compare:
    return result.record.cases[0].settings.compare


def against_baseline(result: Result, summary: Summary) -> Comparison | None:
    gate = stored_gate(result)
    return compare_with_baseline(view_of(result, summary), gate) if gate.baseline else None


def against_previous(
    result: Result, summary: Summary, note: Callable[[str], None], repeated: Result | None = None
) -> Comparison | None:
    """With the latest earlier result that has `ok` runs and can be read. A baseline takes the gate for itself."""
    gate = stored_gate(result)
    if gate.baseline:
        gate = gate.model_copy(update={"fail_above": None})
    for earlier in [repeated] if repeated and repeated.path.resolve() != result.path.resolve() else _earlier(result):
        try:
            old = view_of(earlier, summarize(earlier))
            if ok(old.summary.runs):
                compare = _compare_cheaply if gate.fail_above is None else compare_results
                return compare(old, view_of(result, summary), gate)
        except (PerfplanError, OSError, ValueError, LookupError) as error:
            note(f"Not compared with {earlier}: {str(error).splitlines()[0]}")
    return None


def _compare_cheaply(old: View, new: View, gate: Compare) -> Comparison:
    """Reads the profiles only of the cases that have changed."""

    def with_profiles_of(cases: list[dict[str, str]]) -> Comparison:
        def narrowed(view: View) -> View:
            return replace(view, profile_of=lambda run: view.profile_of(run) if run.params in cases else None)

        return compare_results(narrowed(old), narrowed(new), gate)

    rough = with_profiles_of([])
    changed = [case.params for case in rough.cases if case.verdict in ("slower", "faster")]
    return with_profiles_of(changed) if changed else rough


def _earlier(result: Result) -> list[Result]:
    """Newest first. A result that was renamed belongs to no series."""
    path = result.path.resolve()
    series = Series.at(path.parent).results()
    paths = [one.path for one in series]
    return series[: paths.index(path)][::-1] if path in paths else []


def _share(text: str) -> object:
    try:
        return values.share(text)
    except values.Invalid as error:
        raise UsageError(f"--fail-above: {error}.", error.fix) from error


def _metric(name: str, *views: View) -> str | None:
    known = {metric for view in views for settings in view.settings.values() for metric in settings.metrics}
    if name not in known | {"elapsed"}:
        raise UsageError(f'--metric: neither result has "{name}".', suggest(name, [*sorted(known), "elapsed"]))
    return name if name in known else None
