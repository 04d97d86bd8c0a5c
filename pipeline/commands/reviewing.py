"""`review`: what a change does to the experiments of a git repository. It runs nothing and connects nowhere."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pipeline import shell
from pipeline.errors import UsageError
from pipeline.experiment.case import WORKING_TREE, Case, Identity, Settings, identity_of
from pipeline.experiment.discovery import discover
from pipeline.experiment.loader import Experiment, load
from pipeline.git.repository import GitError, Repository, git
from pipeline.git.snapshot import Snapshot, WorkingTree
from pipeline.plan.profilers import objections
from pipeline.reports.review import ExperimentReview, FieldChange, MachineTime
from pipeline.steps.setup import root_actions

_RUN_CODE = "LD_PRELOAD", "LD_AUDIT", "BASH_ENV"
_MOST_VALUES = 3
_SECRET = "secret: "


def review(folder: Path, base: str) -> list[ExperimentReview]:
    """The working tree against the commit at which it left `base`, as a pull request shows it."""
    root = (repository := Repository(folder)).root
    try:
        commit = repository.commit(base)
    except GitError as error:
        raise UsageError(f"--base: {error.message}.", error.fix) from None
    with suppress(UsageError):
        commit = git(root, "merge-base", commit, "HEAD").decode().strip()
    old, new = _Side(Snapshot(root, commit)), _Side(WorkingTree(root))
    return [_review(path, old, new) for path in sorted(old.found.keys() | new.found.keys())]


class _Side:
    def __init__(self, files: Snapshot) -> None:
        self.files = files
        self.found = discover(files.yaml_files(), files, objections)
        self.source = cache(self._source)

    def cases(self, path: Path) -> dict[Identity, Case]:
        found = self.found.get(path)
        return {case.identity: case for case in found.cases} if isinstance(found, Experiment) else {}

    def fields(self, path: Path, case: Case) -> dict[str, str]:
        """Each setting by its dotted key, with the contents of `files`, `keep` and the scripts that it names."""
        flat = dict(_flatten(case.settings.model_dump(exclude={"files", "keep", "repeat"}, exclude_defaults=True), ""))
        flat |= {f"{_SECRET}{name}": value for name, value in case.secrets.items()}
        settings = case.settings
        flat |= dict(self.source("keep", one) for one in settings.keep)
        flat |= dict(self.source("script", name) for name in self._scripts(path, settings))
        if settings.revision in (None, WORKING_TREE):
            return flat | dict(self.source("files", one) for one in settings.files)
        # A commit brings its own, which the change leaves as they are.
        return flat | {"files": shell.join(self.files.name_of(one) or one for one in settings.files)}

    def _scripts(self, path: Path, settings: Settings) -> Iterator[str]:
        """The repository's files that the command and its hooks name, where the case takes them as they are now."""
        if not settings.revision and (settings.files or settings.machine != "local"):
            return
        start = path.parent / shell.unescape(settings.workdir or ".")
        arguments = [shell.unescape(word) for word in (*settings.command, settings.stdin or "")]
        lines = (text for key, text in settings.scripts.items() if key != "build")
        words = re.split(r"""[\s=;&|<>()'"]+""", " ".join([*arguments, *lines]))
        modules = [module.replace(".", "/") for option, module in pairwise(words) if option == "-m"]
        words += (module + end for module in modules for end in (".py", "/__main__.py"))
        kept = [f"{self.files.name_of(one)}/" for one in settings.keep]
        for name in filter(None, (self.files.name_of(start / word) for word in dict.fromkeys([*arguments, *words]))):
            is_current = settings.revision in (None, WORKING_TREE) or f"{name}/".startswith(tuple(kept))
            if name in self.files.entries and is_current:
                yield name

    def attention(self, case: Case) -> Iterator[tuple[str, str]]:
        settings = case.settings
        yield from (("root action", action) for action in root_actions(settings))
        yield from [("machine", settings.machine)] * (settings.machine != "local")
        for key, lines in settings.scripts.items():
            yield from ((f"{key} line", line.strip()) for line in lines.splitlines() if line.strip())
        if settings.command:
            # A number that an axis feeds to the program is no new code.
            numbers = {value for value in case.params.values() if re.fullmatch(r"[\d.]+[a-zA-Z]?", value)}
            shown = ("N" if word.rpartition("=")[2] in numbers else shell.unescape(word) for word in settings.command)
            yield "command", shell.join(shown)
        yield from (("preload", word) for name, word in settings.environment.items() if name in _RUN_CODE)
        yield from [("attachment", f"attach: {settings.attach}")] * bool(settings.attach)
        yield from [("launcher", shell.join([settings.mpi.launcher, *settings.mpi.args]))] if settings.mpi else ()
        yield from [("revision", settings.revision)] if settings.revision else ()
        for path in (*settings.files, *settings.keep):
            name = self.files.name_of(path)
            yield from (
                ("copy from outside the repository", one) for one in (self.files.links_out(name) if name else [path])
            )

    def _source(self, key: str, path: str) -> tuple[str, str]:
        name = self.files.name_of(path)
        return f"{key}: {name or path}", f"contents {self.files.digest(name)[:8]}" if name else "outside the repository"


def _flatten(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and (value or not key):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, tuple):
        yield key, shell.join(map(str, value))
    else:
        yield key, f"{value:g}" if isinstance(value, float) else str(value) or "''"


def _review(path: Path, old: _Side, new: _Side) -> ExperimentReview:
    before, after = old.cases(path), new.cases(path)
    review = ExperimentReview(path.as_posix(), "unchanged", _count(before), _count(after))
    if error := _error(path, new):
        was_the_same = error == _error(path, old)
        review.status, review.error = "unchanged" if was_the_same else "broken", error
        return review
    known = {item for case in before.values() for item in old.attention(case)}
    review.attention = list(
        dict.fromkeys(one for case in after.values() for one in new.attention(case) if one not in known)
    )

    fields: dict[str, list[tuple[str, str, int]]] = {}
    same = set()
    for identity, case in (before | after).items():
        counts = [side[identity].settings.rounds[-1] if identity in side else 0 for side in (before, after)]
        if extra := counts[1] - counts[0]:
            (review.added if extra > 0 else review.removed)[case.label] = abs(extra)
        if kept := min(counts):
            then, now = old.fields(path, before[identity]), new.fields(path, after[identity])
            keys = [key for key in then | now if then.get(key) != now.get(key)]
            review.changed_runs += kept * bool(keys)
            same |= set() if keys else {identity}
            for key in keys:
                fields.setdefault(key, []).append((then.get(key, ""), now.get(key, ""), kept))
    review.fields = [_field_change(key, changes) for key, changes in fields.items()]

    measured = _measured(path, new.files)
    review.time_before = _machine_time(before, measured)
    review.time_after = _machine_time(after, {identity: measured[identity] for identity in same & measured.keys()})
    if review.added or review.removed or review.fields:
        review.status = "removed" if not after else "added" if path not in old.found else "changed"
    elif not after and path in old.found:
        review.status = "removed"
    return review


def _error(path: Path, side: _Side) -> str:
    """Also of a file that was an experiment, and is now past recognition."""
    found = side.found.get(path)
    if found is None and path.as_posix() in side.files.entries:
        try:
            load(path, (), objections, side.files)
        except UsageError as error:
            found = error
    return str(found).replace(f"{side.files.root}{os.sep}", "") if isinstance(found, UsageError) else ""


def _count(cases: dict[Identity, Case]) -> int:
    return sum(case.settings.rounds[-1] for case in cases.values())


def _field_change(key: str, changes: list[tuple[str, str, int]]) -> FieldChange:
    def some(values: Iterator[str]) -> str:
        distinct = list(dict.fromkeys(values))
        return "; ".join(
            _hide(key, value) for value in distinct[:_MOST_VALUES] + ["..."] * (len(distinct) > _MOST_VALUES)
        )

    return FieldChange(
        key, some(one[0] for one in changes), some(one[1] for one in changes), sum(one[2] for one in changes)
    )


def _hide(key: str, value: str) -> str:
    return "[hidden]" if value and key.startswith(_SECRET) else value


def _measured(path: Path, files: Snapshot) -> dict[Identity, float]:
    """The time of each case in the latest result that the repository holds."""
    summaries = sorted(
        name for name in files.under((path.parent / "results" / path.stem).as_posix()) if name.endswith("/summary.json")
    )
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        runs = json.loads(files.read(Path(summaries[-1]), 100 << 20))["runs"]
        return {identity_of(run["params"]): float(run["elapsed"]) for run in runs if run["status"] == "ok"}
    return {}


def _machine_time(cases: dict[Identity, Case], measured: dict[Identity, float]) -> MachineTime | None:
    total = MachineTime(0, is_bound=False)
    for identity, case in cases.items():
        settings = case.settings
        seconds = (
            measured.get(identity) or (settings.duration and settings.delay + settings.duration) or settings.timeout
        )
        if not seconds:
            return None
        total.seconds += seconds * (settings.rounds[-1] + settings.warmup)
        total.is_bound |= identity not in measured
    return total
