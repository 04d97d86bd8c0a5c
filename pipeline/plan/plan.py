"""An experiment's cases, each under a key that changes with whatever could change its measurements."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pipeline.errors import UsageError, suggest
from pipeline.experiment.case import Case
from pipeline.experiment.disk import WithText
from pipeline.experiment.loader import Experiment, load
from pipeline.plan.profilers import objections
from pipeline.plan.revisions import Copies, Copy
from pipeline.plan.sources import read_source
from pipeline.store.record import COPY, PlannedCase, Source, copied_files, digest_of
from pipeline.store.result import Result

_Case = TypeVar("_Case", bound=Case)


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    cases: list[PlannedCase]
    sources: dict[str, Source]
    """By their path on the controller."""
    copies: dict[int, Copy]
    """Of the repository, by the number of each case that has a `revision`."""


def load_experiment(path: Path, overrides: Sequence[str] = (), text: str = "") -> Experiment:
    """With `text`, no file need be there."""
    return load(path, overrides, check=objections, disk=WithText(path, text) if text else None)


def make_plan(
    experiment: Experiment, results: Path, repeated: Result | None = None, logs: Collection[str] = ()
) -> Plan:
    """A `repeated` result gives the commits. The `logs` take our own output, and are no part of the working tree."""
    folder = repeated.home() if repeated else experiment.path.parent.resolve()
    earlier = repeated.record.cases if repeated else ()
    pinned = {case.settings.revision or "": case.checkout.commit for case in earlier if case.checkout}
    copies, plan = Copies(experiment, folder, results, pinned, logs), Plan(experiment, [], {}, {})
    for number, case in enumerate(experiment.cases, 1):
        settings, copy = case.settings, copies.of(case.settings)
        paths = copied_files(settings, copy.checkout if copy else None)
        plan.sources.update({path: read_source(Path(path), results) for path in paths if path not in plan.sources})
        contents = {Path(path).name: plan.sources[path].digest for path in paths}
        if copy:
            contents[COPY], plan.copies[number] = copy.digest, copy
            settings = settings.model_copy(update={"workdir": copies.workdir(settings)})
        build = (
            [settings.build, settings.init, None if settings.files else settings.workdir] if settings.build else None
        )
        planned = PlannedCase(
            number=number,
            params=case.params,
            settings=settings,
            secrets=case.secrets,
            contents=contents,
            work=digest_of([contents, build])[:12] if contents or build else None,
            checkout=copy.checkout if copy else None,
        )
        plan.cases.append(planned)
    return plan


def pick_cases(cases: Sequence[_Case], only: Iterable[str]) -> list[_Case]:
    """The cases that `--only` picks. Values of one axis add up, and axes narrow each other."""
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
    picked = [case for case in cases if all(case.params[axis] in values for axis, values in wanted.items())]
    if not picked:
        raise UsageError("--only picks no case.", "`exclude` leaves that combination out.")
    return picked
