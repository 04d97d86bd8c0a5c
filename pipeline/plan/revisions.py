"""What `revision` copies: a commit or the working tree, with `keep` and `files` laid over it."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from pipeline import shell
from pipeline.errors import ExperimentError, Problem
from pipeline.experiment.case import WORKING_TREE, Settings
from pipeline.experiment.discovery import SUFFIXES, has_only_our_keys
from pipeline.experiment.layers import MAX_BYTES
from pipeline.experiment.loader import Experiment
from pipeline.git.archives import Archive, split
from pipeline.git.repository import FOLDER, LINK, GitError, Repository, Tree, read_file
from pipeline.plan.sources import read_source
from pipeline.store.record import Checkout, digest_of
from pipeline.store.watch import looks_like_document

_MOST_EDITS = 200
_MOST_LINKS = 3
_NAMING_NO_INPUT = "description", "keep", "workdir"


@dataclass
class Copy:
    """The repository as one work folder gets it."""

    repository: Repository
    checkout: Checkout
    tree: Tree
    digest: str
    notes: list[str]

    @cached_property
    def archives(self) -> list[Archive]:
        return split(self.repository, self.tree)


def find_commits(experiment: Experiment, folder: Path, pinned: Mapping[str, str] = {}) -> dict[str, str]:
    """The commit of each revision, by what was typed. `pinned` has those that an earlier result stored."""
    revisions = dict.fromkeys(filter(None, (case.settings.revision for case in experiment.cases)))
    commits, problems = {}, []
    open_repository = cache(Repository)
    for revision in revisions:
        try:
            repository = open_repository(folder)
            commits[revision] = (
                revision if revision == WORKING_TREE else repository.commit(pinned.get(revision, revision))
            )
        except GitError as error:
            problems.append(_problem(experiment, revision, error))
    if problems:
        raise ExperimentError(problems)
    return commits


def _problem(experiment: Experiment, revision: str, error: GitError) -> Problem:
    """It points at the axis value, if the revision is one."""
    matrix = experiment.document.entries.get("matrix")
    values = (item for axis in (matrix.entries.values() if matrix else ()) for item in axis.items)
    typed = next((item.position() for item in values if item.value == revision), experiment.position(["revision"]))
    return Problem(typed, f"revision: {error.message}", error.fix)


class Copies:
    """Makes each distinct copy of an experiment's cases once."""

    def __init__(
        self, experiment: Experiment, folder: Path, results: Path, pinned: Mapping[str, str], logs: Collection[str]
    ) -> None:
        self._experiment, self._folder, self._results, self._logs = experiment, folder, results, logs
        self._commits = find_commits(experiment, folder, pinned)
        self._make = cache(self._copy)

    def of(self, settings: Settings) -> Copy | None:
        if not settings.revision:
            return None
        try:
            return self._make(self._commits[settings.revision], settings.keep, settings.files)
        except GitError as error:
            raise ExperimentError([_problem(self._experiment, settings.revision, error)]) from None

    def workdir(self, settings: Settings) -> str | None:
        """One that names a folder of the working tree in full means that folder of the copy."""
        path = shell.unescape(settings.workdir or "")
        if settings.revision and Path(path).is_absolute() and (name := self._name(path)):
            return shell.escape(posixpath.relpath(f"/{name}", f"/{self._name(self._folder)}"))
        return settings.workdir

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self._folder)

    @cached_property
    def _working_tree(self) -> Tree:
        logs = set(map(self._name, self._logs))
        return {name: file for name, file in self._repository.working_tree.items() if name not in logs}

    def _name(self, path: Path | str, *, follow: bool = True) -> str | None:
        """A path's name in the repository, or None outside it."""
        path, root = Path(path), self._repository.root
        real = path.resolve() if follow else path.parent.resolve() / path.name
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else None

    def _copy(self, commit: str, keep: tuple[str, ...], files: tuple[str, ...]) -> Copy:
        tree = self._working_tree if commit == WORKING_TREE else self._repository.tree(commit)
        checkout = Checkout(commit=commit, root=self._repository.root.as_posix(), folder=self._name(self._folder) or "")
        for path in keep:
            name = self._kept_name(path)
            tree = _replaced(tree, name, _under(self._working_tree, name) or self._ignored(Path(path)))
            checkout.shared.append(name)
        checkout.shared += self._repository.environments
        notes = [f"the submodule {name} is not cloned, and stays empty" for name in tree if tree[name].mode == FOLDER]
        whole = tree
        for path in files:
            source, target = self._name(path), posixpath.normpath(f"{checkout.folder}/{Path(path).name}")
            if source and (inside := _under(whole, source)):
                tree = _replaced(tree, target, inside if source == target else self._moved(whole, source))
                continue
            checkout.files.append(Path(path).name)
            if source and any(file.is_tracked for file in _under(self._working_tree, source).values()):
                notes.append(f"{commit[:12]} has no {source}, so it comes from the working tree")
            elif source:
                checkout.untracked[target] = source
        counted = {name: file for name, file in tree.items() if self._counts(name, checkout.shared)}
        edits = ((name, file.mode + file.blob[:12]) for name, file in sorted(counted.items()) if file.path)
        checkout.edits = dict(islice(edits, _MOST_EDITS))
        digest = digest_of([commit, checkout.folder, {name: file.mode + file.blob for name, file in counted.items()}])
        return Copy(self._repository, checkout, tree, digest, notes)

    def _moved(self, tree: Tree, name: str, depth: int = 0) -> Tree:
        """An entry of `files` lies elsewhere in the copy, so its links are replaced by what they lead to."""
        inside = _under(tree, name)
        links = {inner: file for inner, file in inside.items() if file.mode == LINK and depth < _MOST_LINKS}
        for inner, data in zip(links, self._repository.contents(links.values()), strict=True):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name + inner), os.fsdecode(data.read())))
            if behind := self._moved(tree, target, depth + 1):
                del inside[inner]
                inside |= {inner + further: file for further, file in behind.items()}
        return inside

    def _kept_name(self, path: str) -> str:
        name = self._name(path, follow=False)
        if name and name != ".":
            return name
        message = f"keep: {path} is {'the whole' if name else 'outside the'} repository"
        fix = "Name the benchmark's own files and folders. `files` copies what lies outside."
        raise ExperimentError([Problem(self._experiment.position(["keep"]), message, fix)])

    def _ignored(self, path: Path) -> Tree:
        """What git ignores comes along only where `keep` names it."""
        entries = read_source(path, self._results).entries
        found = {name: entry and read_file(entry.path.resolve(), is_tracked=False) for name, entry in entries.items()}
        return {name[len(path.name) :]: file for name, file in found.items() if file}

    def _counts(self, name: str, kept: list[str]) -> bool:
        """Documents and experiment files are copied, but an edit to one is no change unless the experiment names it."""
        if looks_like_document(f"/{name}"):
            return name in kept or not self._words.isdisjoint(name.split("/"))
        return not name.endswith(SUFFIXES) or posixpath.basename(name) in self._words or not self._is_experiment(name)

    def _is_experiment(self, name: str) -> bool:
        with suppress(OSError), (self._repository.root / name).open("rb") as file:
            return has_only_our_keys(file.read(MAX_BYTES).decode(errors="replace"))
        return False

    @cached_property
    def _words(self) -> set[str]:
        """The last part of each path that the experiment names."""
        nodes = (node for key, node in self._experiment.document.entries.items() if key not in _NAMING_NO_INPUT)
        words = (word for node in nodes for text in node.texts() for word in (text, *re.split(r"""[\s='"]""", text)))
        return {PurePosixPath(word).name for word in words}


def _under(tree: Tree, name: str) -> Tree:
    """A file or all that is in a folder, by what follows that name."""
    if name == ".":
        return {f"/{inner}": file for inner, file in tree.items()}
    return {inner[len(name) :]: file for inner, file in tree.items() if f"{inner}/".startswith(f"{name}/")}


def _replaced(tree: Tree, name: str, inside: Tree) -> Tree:
    """An old commit may have a file or a link where today there is a folder."""
    parents = set(map(str, PurePosixPath(name).parents))
    rest = {one: file for one, file in tree.items() if one not in parents and not f"{one}/".startswith(f"{name}/")}
    return rest | {name + inner: file for inner, file in inside.items()}
