"""Results for notebooks and scripts: `from pipeline.api import load`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from pipeline.commands.showing import Choice, choose, find_function
from pipeline.errors import PerfplanError, UsageError, suggest
from pipeline.formats.writers.rows import Row, function_rows, with_axes, with_same_keys
from pipeline.profile.model import Profile
from pipeline.profile.naming import unify
from pipeline.profile.source import Annotated, annotate
from pipeline.store.cases import ok
from pipeline.store.record import Attempt
from pipeline.store.result import Result
from pipeline.store.series import find_result
from pipeline.store.summary import RunSummary
from pipeline.store.view import View
from pipeline.work.status import view_of

__all__ = ["LoadedResult", "PerfplanError", "load"]

_RUN_FIELDS = "status", "machine", "profiler", "started", "exit_code", "elapsed", "cpu_time", "cut"
_PROFILE_FIELDS = "unit", "samples", "total", "peak_memory"


class LoadedResult:
    def __init__(self, view: View, result: Result) -> None:
        self._view, self._result = view, result
        self.summary = view.summary
        """All that `summary.json` holds."""

    def __repr__(self) -> str:
        return f"<result {self.summary.path}: {self.summary.status}, {len(self.summary.runs)} run(s)>"

    def runs(self) -> list[Row]:
        """A row for each run, whatever its status."""
        return with_same_keys([_row(run, _run_fields(run)) for run in self.summary.runs])

    def regions(self) -> list[Row]:
        """A row for each marked region of each `ok` run."""
        return [
            _row(run, {"region": one.name, "count": one.count, "elapsed": one.elapsed})
            for run in ok(self.summary.runs)
            for one in run.regions
        ]

    def functions(self, region: str | None = None) -> list[Row]:
        """A row for each function of each `ok` run, or of a region of it. A function has the same name in all."""
        if region is not None and region not in (known := {row["region"] for row in self.regions()}):
            raise UsageError(f"{self.summary.path} has no region {region}.", suggest(region, sorted(known)))
        runs = ok(self.summary.runs)
        profiles = unify([self._view.profile_of(run) or Profile() for run in runs])
        rows = []
        for run, entire in zip(runs, profiles, strict=True):
            profile = entire if region is None else entire.within(region)
            if profile.total:
                rows += [_row(run, fields) for fields in function_rows(profile)]
        return with_same_keys(rows)

    def profile(self, run: str) -> Profile | None:
        """The stacks of the run of that name, such as `001-1`, if it has any."""
        return self._view.profile_of(self._run(run))

    def source(
        self,
        function: str,
        run: str | None = None,
        *,
        only: Mapping[str, object] | None = None,
        thread: str | int | None = None,
        rank: int | None = None,
        region: str | None = None,
        kind: str | None = None,
    ) -> Annotated:
        """A function's source and instructions with their weights, in one run or in the mean of one case."""
        picks = [f"{axis}={value}" for axis, value in (only or {}).items()]
        labels = (None if one is None else str(one) for one in (thread, rank, region, kind))
        part, *others = choose(self._result, self._view, Choice(picks, run, *labels))
        if others:
            raise UsageError(f"{self.summary.path} has several cases.", f"Give a run, or only={part.runs[0].params}.")
        return annotate(part.profile, part.code, [find_function([part], function)])[0]

    def outputs(self, run: str) -> dict[str, Path]:
        """Where each file that the run wrote is kept, by its name."""
        found = self._run(run)
        return {name: self._result.folder(Attempt.of(found)).absolute() / "outputs" / name for name in found.outputs}

    def _run(self, name: str) -> RunSummary:
        runs = {one.name: one for one in self.summary.runs}
        if name not in runs:
            raise UsageError(f"{self.summary.path} has no run {name}.", suggest(str(name), runs))
        return runs[name]


def load(path: str | PathLike[str], results: str | PathLike[str] | None = None) -> LoadedResult:
    """A result folder, or the latest result of an experiment file. `results` is as `--results`. Touches no machine."""
    result = find_result(Path(path).expanduser(), Path(results).expanduser() if results else None)
    return LoadedResult(view_of(result), result)


def _row(run: RunSummary, fields: Row) -> Row:
    return with_axes(run.params, {"run": run.name, "repetition": run.repetition} | fields)


def _run_fields(run: RunSummary) -> Row:
    return {
        **{name: getattr(run, name) for name in _RUN_FIELDS + _PROFILE_FIELDS},
        **{f"memory.{kind}": part.total for kind, part in run.memory.items()},
        "findings": " ".join(finding.code for finding in run.findings),
        **{f"metric.{name}": value for name, value in run.metrics.items()},
        **{f"profiler.{name}": value for name, value in run.profiler_metrics.items()},
    }
