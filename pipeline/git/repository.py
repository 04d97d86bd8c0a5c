"""A git repository's files, at a commit or as they are now. Nothing outside it, or ignored in it, can be read."""

import errno
import hashlib
import os
import subprocess
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.experiment.discovery import SUFFIXES, is_left_out
from pipeline.experiment.disk import Disk
from pipeline.experiment.layers import MAX_BYTES
from pipeline.experiment.markers import own_files
from pipeline.store.record import digest_of

LINK = "120000"
_MOST_LINKS = 20


def git(folder: Path, *arguments: str, given: bytes = b"", alternates: Sequence[Path] = ()) -> bytes:
    """`alternates` are further object stores to read from."""
    # A partial clone must not go and fetch what it lacks, nor a file system monitor start.
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    if alternates:
        environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = os.pathsep.join(map(str, alternates))
    command = ["git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-C", str(folder), *arguments]
    done = subprocess.run(command, input=given, capture_output=True, env=environment)
    if done.returncode:
        raise UsageError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def rows(listing: bytes) -> list[str]:
    return [os.fsdecode(row) for row in listing.split(b"\0") if row]


class Entry(NamedTuple):
    mode: str
    blob: str


class Snapshot(Disk):
    """A commit. Relative paths start at the repository's root."""

    def __init__(self, root: Path, commit: str) -> None:
        self.root = root
        self.entries = self._list(commit)

    def _list(self, commit: str) -> dict[str, Entry]:
        listed = (row.split("\t", 1) for row in rows(git(self.root, "ls-tree", "-r", "-z", "--full-tree", commit)))
        return {name: Entry(head.split()[0], head.split()[2]) for head, name in listed}

    def yaml_files(self) -> list[Path]:
        paths = (PurePosixPath(name) for name in self._without_results(".") if name.endswith(SUFFIXES))
        return [Path(path) for path in paths if not any(map(is_left_out, path.parent.parts))]

    def name_of(self, path: Path | str) -> str | None:
        """Its name in the repository, with links followed, or None outside it."""
        real = self.real(Path(path))
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def digest(self, name: str) -> str:
        """Of a file, or of all that is in a folder."""
        return digest_of([(inner[len(name) :], self.entries[inner]) for inner in self._without_results(name)])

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

    def _entry(self, path: Path) -> Entry:
        return self.entries.get(path.relative_to(self.root).as_posix(), Entry("", ""))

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
        stream, blobs, start = git(self.root, "cat-file", "--batch", given="\n".join(small).encode()), {}, 0
        for blob in small:
            body = stream.index(b"\n", start) + 1
            end = body + int(stream[start:body].split()[2])
            blobs[blob], start = stream[body:end], end + 1
        return blobs

    def _contents(self, name: str, limit: int) -> bytes:
        blob = self.entries[name].blob
        return (self._small_blobs[blob] if blob in self._small_blobs else git(self.root, "cat-file", "blob", blob))[
            :limit
        ]


class WorkingTree(Snapshot):
    def __init__(self, root: Path) -> None:
        super().__init__(root, "")

    def _list(self, commit: str) -> dict[str, Entry]:
        listed = (row.split("\t", 1) for row in rows(git(self.root, "ls-files", "--stage", "-z")))
        entries = {name: Entry(*head.split()[:2]) for head, name in listed}
        changed = rows(git(self.root, "ls-files", "--modified", "--others", "--exclude-standard", "-z"))
        results = own_files({*entries, *changed})
        for name in changed:
            path = self.root / name
            entries.pop(name, None)
            if os.path.realpath(path.parent) != str(path.parent):
                continue
            if path.is_symlink():
                entries[name] = Entry(LINK, blob_name(os.fsencode(path.readlink())))
            elif path.is_file():
                # Results can be large, and never count as changes.
                blob = blob_name(b"") if name in results else blob_name_of_file(path)
                entries[name] = Entry("100755" if path.stat().st_mode & 0o100 else "100644", blob)
        return entries

    def _contents(self, name: str, limit: int) -> bytes:
        path = self.root / name
        if self.entries[name].mode == LINK and path.is_symlink():
            return os.fsencode(path.readlink())
        return Disk().read(path, limit)


def blob_name_of_file(path: Path) -> str:
    header = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: header).hexdigest()


def blob_name(contents: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(contents), contents), usedforsecurity=False).hexdigest()
