"""A git repository's files, at a commit or as they are now. Nothing outside it, or ignored in it, can be read."""

import errno
import os
from bisect import bisect_left
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from pipeline.experiment.discovery import SUFFIXES, is_left_out
from pipeline.experiment.disk import Disk
from pipeline.experiment.layers import MAX_BYTES
from pipeline.experiment.markers import own_files
from pipeline.git.repository import LINK, File, Repository, git, list_commit, read_file, rows
from pipeline.store.record import digest_of

_MOST_LINKS = 20


class Snapshot(Disk):
    """A commit. Relative paths start at the repository's root."""

    def __init__(self, root: Path, commit: str) -> None:
        self.root = root
        self.entries = list_commit(root, commit)

    def yaml_files(self) -> list[Path]:
        paths = (PurePosixPath(name) for name in self._without_results(".") if name.endswith(SUFFIXES))
        return [Path(path) for path in paths if not any(map(is_left_out, path.parent.parts))]

    def name_of(self, path: Path | str) -> str | None:
        """Its name in the repository, with links followed, or None outside it."""
        real = self.real(Path(path))
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def digest(self, name: str) -> str:
        """Of a file, or of all that is in a folder."""
        return digest_of([(inner[len(name) :], self.entries[inner][:2]) for inner in self._without_results(name)])

    def links_out(self, name: str) -> list[str]:
        links = (inner for inner in self._without_results(name) if self.entries[inner].mode == LINK)
        return [link for link in links if not self.name_of(link)]

    def real(self, path: Path) -> Path:
        path = Path(os.path.normpath(self.root / path))
        for _ in range(_MOST_LINKS):
            inside = (one for one in (*reversed(path.parents), path) if one.is_relative_to(self.root))
            link = next((one for one in inside if self._entry(one).mode == LINK), None)
            if not link:
                break
            target = os.fsdecode(self._contents(link.relative_to(self.root).as_posix(), 4096))
            path = Path(os.path.normpath(link.parent / target / path.relative_to(link)))
        return path

    def read(self, path: Path, limit: int) -> bytes:
        if not self.is_file(path):
            raise FileNotFoundError(errno.ENOENT, "there is no such file in the repository")
        return self._contents(self.name_of(path) or "", limit)

    def is_file(self, path: Path) -> bool:
        if self.name_of(path) is None:
            raise PermissionError(errno.EACCES, "it lies outside the repository, and is not read")
        return self._entry(self.real(path)).mode.startswith("100")

    def exists(self, path: str) -> bool:
        """A program that is built by hand is not in git, and what lies outside is not looked at."""
        return True

    def _entry(self, path: Path) -> File:
        return self.entries.get(path.relative_to(self.root).as_posix(), File("", ""))

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self.entries)

    def under(self, name: str) -> list[str]:
        if name in self.entries:
            return [name]
        prefix = "" if name == "." else f"{name}/"
        later = islice(self._names, bisect_left(self._names, prefix), None)
        return list(takewhile(lambda inner: inner.startswith(prefix), later))

    def _without_results(self, name: str) -> list[str]:
        start = 0 if name == "." else len(name) + 1
        inside = {inner[start:]: inner for inner in self.under(name)}
        results = own_files(inside)
        return [inner for relative, inner in inside.items() if relative not in results]

    @cached_property
    def _small_blobs(self) -> dict[str, bytes]:
        """All that the loader is likely to ask for, from two calls of git."""
        wanted = {entry.blob for name, entry in self.entries.items() if name.endswith(SUFFIXES) or entry.mode == LINK}
        sizes = git(self.root, "cat-file", "--batch-check", given="\n".join(wanted).encode()).decode().splitlines()
        small = [row.split()[0] for row in sizes if " blob " in row and int(row.split()[2]) <= MAX_BYTES]
        contents = Repository(self.root).contents(File("", blob) for blob in small)
        return {blob: data.read() for blob, data in zip(small, contents, strict=True)}

    def _contents(self, name: str, limit: int) -> bytes:
        blob = self.entries[name].blob
        data = self._small_blobs[blob] if blob in self._small_blobs else git(self.root, "cat-file", "blob", blob)
        return data[:limit]


class WorkingTree(Snapshot):
    def __init__(self, root: Path) -> None:
        listed = (row.split("\t", 1) for row in rows(git(root, "ls-files", "--stage", "-z")))
        self.root, self.entries = root, {name: File(head.split()[0], head.split()[1]) for head, name in listed}
        changed = rows(git(root, "ls-files", "--modified", "--others", "--exclude-standard", "-z"))
        results = own_files({*self.entries, *changed})
        for name in changed:
            self.entries.pop(name, None)
            if os.path.realpath((path := root / name).parent) != str(path.parent):
                continue
            # Results can be large, and never count as changes.
            is_result = name in results and path.is_file() and not path.is_symlink()
            if file := File("100644", "") if is_result else read_file(path):
                self.entries[name] = file

    def _contents(self, name: str, limit: int) -> bytes:
        path = self.root / name
        if self.entries[name].mode == LINK and path.is_symlink():
            return os.fsencode(path.readlink())
        return Disk().read(path, limit)
