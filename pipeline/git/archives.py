"""A tree as several tar archives, each named by its contents.

Neighbouring commits share most of them, so a machine that has one commit needs little for the next.
"""

import io
import os
import tarfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from pipeline.git.repository import FOLDER, LINK, File, Repository, Tree
from pipeline.machines.line_ends import unix_script
from pipeline.store.record import digest_of

_FILES_PER_ARCHIVE = 256
_TIME_OF_COMMITTED = 1_600_000_000


@dataclass
class Archive:
    repository: Repository
    members: list[tuple[str, File, int]]
    """Each file after its name, and before its time."""

    @cached_property
    def name(self) -> str:
        return digest_of([(name, file.mode, file.blob, time) for name, file, time in self.members])[:24]

    def write(self, stream: IO[bytes]) -> None:
        contents = self.repository.contents(file for _, file, _ in self.members)
        with tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for (name, file, time), data in zip(self.members, contents, strict=True):
                member = tarfile.TarInfo(name)
                # Windows has no run bit, so there any file may be a program.
                member.mtime, member.mode = time, 0o644 if file.mode == "100644" and os.name != "nt" else 0o755
                if file.mode == LINK:
                    member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(data.read())
                elif file.mode == FOLDER:
                    member.type = tarfile.DIRTYPE
                else:
                    if script := unix_script(name, data):
                        data, member.mode = io.BytesIO(script), 0o755
                    member.size = data.seek(0, os.SEEK_END)
                    data.seek(0)
                archive.addfile(member, data)


def split(repository: Repository, tree: Tree) -> list[Archive]:
    """A file's name decides whether an archive ends with it, so a new file changes one archive and shifts no other."""
    times = _times(tree)
    groups: list[list[tuple[str, File, int]]] = [[]]
    for name in sorted(tree):
        groups[-1].append((name, tree[name], times.get(name, _TIME_OF_COMMITTED)))
        if zlib.crc32(os.fsencode(name)) % _FILES_PER_ARCHIVE == 0:
            groups.append([])
    return [Archive(repository, group) for group in groups if group]


def _times(tree: Tree) -> dict[str, int]:
    """Edits are newest and untracked files oldest, so that `make` takes nothing built by hand for up to date."""
    untracked = {name: file.path.lstat().st_mtime for name, file in tree.items() if file.path and not file.is_tracked}
    newest_first = sorted(untracked, key=untracked.__getitem__, reverse=True)
    edited = {name: _TIME_OF_COMMITTED + 1 for name, file in tree.items() if file.path}
    return edited | {name: _TIME_OF_COMMITTED - age for age, name in enumerate(newest_first, 1)}
