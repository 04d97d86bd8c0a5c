"""The profile in heaptrack's tables, as heaptrack.sh has folded them."""

import posixpath
import re
from functools import cache
from pathlib import Path

from pipeline.profile.model import MEMORY, UNKNOWN, Frame, Function, Labels, Profile
from pipeline.profile.naming import from_symbol, join_inlined, relative_to_project, unify
from pipeline.profilers.profiler import Reading
from pipeline.protocol import Answer
from pipeline.store.facts import projects_of

# The languages' own containers would hold all the bytes, so those go to the function that uses them.
_CONTAINER = re.compile(r"operator new|<?(std|__gnu_cxx|alloc|core)::|__r(ust|dl)_")
_CONTAINER_FILE = re.compile(r".*/include/c\+\+/|/rustc/")


def read_recording(folder: Path) -> Reading:
    text = (folder / "raw/allocations.txt").read_text(encoding="utf-8", errors="replace")
    profile, projects = Profile("bytes", values={kind: {} for kind in MEMORY}), projects_of(folder)
    for process, tables in Answer.parse(text).sections("process")[1:]:
        if tables.all("failed"):
            raise ValueError(f"heaptrack_interpret failed on process {process}")
        _add_process(profile, tables, Labels(process=int(process)), projects)
    return Reading(unify([profile.renamed(join_inlined(profile.all_functions()))])[0])


def _add_process(profile: Profile, tables: Answer, labels: Labels, projects: list[str]) -> None:
    """Each table counts from 1. A row of `t` is an address and the row of its caller."""
    strings = ["", *(value.partition(" ")[2] for value in tables.all("s"))]
    addresses, nodes = ([[], *([int(word, 16) for word in row.split()] for row in tables.all(key))] for key in "it")

    @cache
    def frames_at(address: int) -> list[Frame]:
        """The innermost first."""
        _, module, *levels = addresses[address] or [0, 0]
        levels += [0] * (-len(levels) % 3 if levels else 3)
        frames = []
        for at in range(0, len(levels), 3):
            name, file = strings[levels[at]], strings[levels[at + 1]]
            file = file and relative_to_project(posixpath.normpath(file), projects)
            function = from_symbol(name or UNKNOWN, posixpath.basename(strings[module]) or UNKNOWN, file)
            frames.append(Frame(function, levels[at + 2], inlined=at + 3 < len(levels)))
        return frames

    for row in tables.all("held"):
        leaf, *sizes = row.split()
        node, stack = int(leaf, 16), []
        while node:
            address, caller = nodes[node]
            if not 0 <= caller < node:
                raise ValueError("a call comes before its caller")
            stack += frames_at(address)
            node = caller
        start = next((at for at, frame in enumerate(stack) if not _is_container(frame.function)), 0)
        for kind, size in zip(MEMORY, map(int, sizes), strict=True):
            if size:
                profile.add(stack[start:][::-1] or [Function(UNKNOWN, UNKNOWN)], size, labels, kind=kind)


@cache
def _is_container(function: Function) -> bool:
    return bool(_CONTAINER.match(function.name) or _CONTAINER_FILE.match(function.file))
