"""The files of a commit or of the working tree, with those of their submodules. The repository is only read."""

import hashlib
import io
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from pipeline.errors import PerfplanError, UsageError
from pipeline.experiment.markers import own_files

LINK = "120000"
FOLDER = "160000"
"""The mode of a submodule. One that stays in a tree is an empty folder, as it is in a clone without submodules."""

_OF_ENVIRONMENTS = "pyvenv.cfg", "conda-meta/history"


class File(NamedTuple):
    mode: str
    blob: str
    path: Path | None = None
    """Where it lies, if git does not hold these contents."""
    is_tracked: bool = True


Tree = dict[str, File]


class GitError(UsageError):
    """Its message is a clause, which the caller leads in."""


def git(
    folder: Path, *arguments: str, given: bytes = b"", alternates: Sequence[Path] = (), timeout: float | None = None
) -> bytes:
    """`alternates` are further object stores to read from."""
    # A partial clone must not go and fetch what it lacks, nor a file system monitor start.
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    if alternates:
        environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = os.pathsep.join(map(str, alternates))
    command = ["git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-C", str(folder), *arguments]
    done = subprocess.run(command, input=given, capture_output=True, env=environment, timeout=timeout)
    if done.returncode:
        raise UsageError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def rows(listing: bytes) -> list[str]:
    return [os.fsdecode(row) for row in listing.split(b"\0") if row]


def list_commit(root: Path, commit: str, alternates: Sequence[Path] = ()) -> Tree:
    listing = git(root, "ls-tree", "-r", "-z", "--full-tree", commit, alternates=alternates)
    listed = (row.split("\t", 1) for row in rows(listing))
    return {name: File(head.split()[0], head.split()[2]) for head, name in listed}


class Repository:
    def __init__(self, folder: Path) -> None:
        try:
            self.root = Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n")).resolve()
        except FileNotFoundError:
            raise GitError("git is not installed", "Install it here. The machines that measure need none.") from None
        except UsageError as error:
            message = f"git finds no repository that it can read around {folder}"
            raise GitError(message, f"Put the experiment into its project's repository. ({error})") from None

    def commit(self, revision: str) -> str:
        with suppress(UsageError, ValueError):
            # In two steps, since a search such as `:/text` would take the suffix for more text.
            name = git(self.root, "rev-parse", "--verify", "--end-of-options", revision).decode().strip()
            if not name.startswith("^"):
                return git(self.root, "rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()
        message = f'there is no commit "{revision}"'
        if git(self.root, "rev-parse", "--is-shallow-repository").strip() == b"true":
            fix = "Run `git fetch --unshallow`. In a GitHub workflow, check out with fetch-depth: 0."
            raise GitError(f"{message} in this shallow clone", fix)
        if remote := git(self.root, "for-each-ref", "--format=%(refname:short)", f"refs/remotes/*/{revision}").split():
            raise GitError(message, f"Did you mean {os.fsdecode(remote[0])}?")
        raise GitError(message, "Write a branch, a tag or a commit. `git fetch` brings a remote's.")

    def tree(self, commit: str, prefix: str = "") -> Tree:
        tree = {prefix + name: file for name, file in list_commit(self.root, commit, self._alternates).items()}
        for name in [name for name, file in tree.items() if file.mode == FOLDER]:
            try:
                tree |= self.tree(tree[name].blob, f"{name}/")
            except GitError:
                raise
            except UsageError:
                if (self.root / name / ".git").exists():
                    message = f"the submodule {name} lacks its commit {tree[name].blob[:12]}"
                    raise GitError(message, f"Fetch it: git -C {name} fetch origin {tree[name].blob}") from None
            else:
                del tree[name]
        return tree if prefix else _without_results(tree)

    @cached_property
    def working_tree(self) -> Tree:
        """What is tracked, and what is neither tracked nor ignored."""
        return self._working_tree(self.root)

    def _working_tree(self, folder: Path) -> Tree:
        tree: Tree = {}
        changed = set(rows(git(folder, "ls-files", "-z", "--modified")))
        # Of these, git holds only a pointer.
        changed.update(rows(git(folder, "ls-files", "-z", ":(attr:filter=lfs)")))
        for row in rows(git(folder, "ls-files", "-z", "--stage", "-v")):
            head, name = row.split("\t", 1)
            tag, mode, blob, _ = head.split()
            tree[name] = File(mode, blob)
            # Git was told not to look at the file.
            if tag != "H" and os.path.lexists(folder / name):
                changed.add(name)
        untracked = {name.rstrip("/") for name in rows(git(folder, "ls-files", "-z", "--others", "--exclude-standard"))}
        environments = tuple(name.removesuffix(mark) for name in untracked for mark in _marks(name))
        untracked = {name for name in untracked if not name.startswith(environments) and "__pycache__/" not in name}
        submodules = {name for name, file in tree.items() if file.mode == FOLDER}
        results = own_files({*tree, *untracked})
        for name in (changed | untracked | submodules) - results:
            path = folder / name
            known = tree.pop(name, None)
            if path.parent.resolve() != path.parent:
                continue
            if file := read_file(path, is_tracked=bool(known)):
                tree[name] = file
            elif (path / ".git").exists():
                tree |= {f"{name}/{inner}": file for inner, file in self._working_tree(path).items()}
            elif known and name in submodules:
                tree[name] = known
        return {name: file for name, file in tree.items() if name not in results}

    @cached_property
    def environments(self) -> list[str]:
        """The virtual environments in the working tree. What is installed there belongs to no revision."""
        names = (name.rstrip("/") for name in rows(git(self.root, "ls-files", "-z", "--others", "--directory")))
        folders = (self.root / name for name in names)
        # Some tools keep several in one folder.
        nearby = (one for folder in folders for depth in ("", "*/", "*/*/") for one in _environments_in(folder, depth))
        return sorted(path.relative_to(self.root).as_posix() for path in nearby)

    def contents(self, files: Iterable[File]) -> Iterator[IO[bytes]]:
        """Each file's, in their order. A link's is its target."""
        files = list(files)
        wanted = "".join(f"{file.blob}\n" for file in files if not file.path and file.mode != FOLDER).encode()
        blobs = io.BytesIO(git(self.root, "cat-file", "--batch", given=wanted, alternates=self._alternates))
        for file in files:
            if file.mode == FOLDER:
                yield io.BytesIO()
            elif not file.path:
                if not (size := blobs.readline().split()[-1]).isdigit():
                    raise PerfplanError(f"This partial clone lacks the file {file.blob}.", "Clone without --filter.")
                yield io.BytesIO(blobs.read(int(size) + 1)[:-1])
            elif read_file(file.path, is_tracked=file.is_tracked) != file:
                raise PerfplanError(f"{file.path} changed while it was being copied.", "Give the command again.")
            elif file.mode == LINK:
                yield io.BytesIO(os.fsencode(file.path.readlink()))
            else:
                with file.path.open("rb") as stream:
                    yield stream

    @cached_property
    def _alternates(self) -> list[Path]:
        """The object stores of the submodules, also of those that have since been moved or removed."""
        folders = os.fsdecode(git(self.root, "rev-parse", "--git-dir", "--git-common-dir")).splitlines()
        index = (row.split("\t", 1) for row in rows(git(self.root, "ls-files", "-z", "--stage")))
        tops = {self.root / folder / "modules" for folder in folders}
        tops |= {self.root / name / ".git" for head, name in index if head.startswith(FOLDER)}
        stores = []
        for parent, children, names in (step for top in tops for step in os.walk(top)):
            if "HEAD" in names and "objects" in children:
                stores.append(Path(parent, "objects"))
                children[:] = {"modules"}.intersection(children)
        return stores


def read_file(path: Path, *, is_tracked: bool = True) -> File | None:
    if path.is_symlink():
        return File(LINK, _blob_name(io.BytesIO(os.fsencode(path.readlink()))), path, is_tracked)
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return File("100755" if path.stat().st_mode & 0o100 else "100644", _blob_name(file), path, is_tracked)


def _blob_name(contents: io.BytesIO | io.BufferedReader) -> str:
    header = hashlib.sha1(b"blob %d\0" % contents.seek(0, os.SEEK_END), usedforsecurity=False)
    contents.seek(0)
    return hashlib.file_digest(contents, lambda: header).hexdigest()


def _without_results(tree: Tree) -> Tree:
    results = own_files(tree)
    return {name: file for name, file in tree.items() if name not in results}


def _marks(name: str) -> Iterator[str]:
    return (mark for mark in _OF_ENVIRONMENTS if name.endswith(f"/{mark}"))


def _environments_in(folder: Path, depth: str) -> Iterator[Path]:
    return (path.parents[mark.count("/")] for mark in _OF_ENVIRONMENTS for path in folder.glob(depth + mark))
