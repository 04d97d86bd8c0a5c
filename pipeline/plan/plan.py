"""An experiment's cases, each under a key that changes with whatever could change its measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UsageError, suggest
from pipeline.experiment.case import Case
from pipeline.experiment.loader import Experiment, load
from pipeline.plan.profilers import objections
from pipeline.plan.sources import read_source
from pipeline.store.record import PlannedCase, Source, digest_of


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    cases: list[PlannedCase]
    sources: dict[str, Source]
    """By their path on the controller."""


def load_experiment(path: Path, overrides: Sequence[str] = ()) -> Experiment:
    return load(path, overrides, check=objections)


def make_plan(experiment: Experiment, results: Path) -> Plan:
    paths = {path for case in experiment.cases for path in case.settings.files}
    sources = {path: read_source(Path(path), results) for path in paths}
    cases = [_plan_case(number, case, sources) for number, case in enumerate(experiment.cases, 1)]
    return Plan(experiment, cases, sources)


def _plan_case(number: int, case: Case, sources: dict[str, Source]) -> PlannedCase:
    settings = case.settings
    contents = {sources[path].path.name: sources[path].digest for path in settings.files}
    build = [settings.build, settings.init, None if contents else settings.workdir] if settings.build else None
    return PlannedCase(
        number=number,
        params=case.params,
        settings=settings,
        secrets=case.secrets,
        contents=contents,
        work=digest_of([contents, build])[:12] if contents or build else None,
    )


def pick_cases(cases: Sequence[Case], only: Iterable[str]) -> list[int]:
    """The numbers of the cases that `--only` picks. Values of one axis add up, and axes narrow each other."""
    wanted: dict[str, set[str]] = {}
    for choice in only:
        axis, equals, value = choice.partition("=")
        if not equals:
            raise UsageError(f"--only {choice}: this names no value.", "Write --only AXIS=VALUE.")
        if axis not in cases[0].params:
            raise UsageError(f"--only {choice}: there is no axis {axis}.", suggest(axis, cases[0].params))
        values = dict.fromkeys(case.params[axis] for case in cases)
        if value not in values:
            raise UsageError(f"--only {choice}: {axis} has no such value.", f"Choose from: {', '.join(values)}.")
        wanted.setdefault(axis, set()).add(value)
    picked = [
        number
        for number, case in enumerate(cases, 1)
        if all(case.params[axis] in values for axis, values in wanted.items())
    ]
    if not picked:
        raise UsageError("--only picks no case.", "`exclude` leaves that combination out.")
    return picked
