"""Frames as other tools name them, and the functions that they stand for."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pipeline.profile.model import RUNNING, Frame, Function, Labels, Profile, Sample
from pipeline.profile.naming import relative_to_project

NO_STACK = Function("[no stack]", "")
NAMELESS = "thread"

_SOURCES = ".py", ".js", ".mjs", ".cjs"
_LIBRARY = re.compile(r".*/(?:(?:site|dist)-packages|python\d\.\d+t?)/(.+)")
_BINARY = re.compile(r".*\.so(\.[\d.]+)?|.*/python[\d.]*t?")
_ANONYMOUS = re.compile(r"(.*\.)?<(lambda|genexpr|(list|set|dict)comp)>")


class Place(NamedTuple):
    """A frame in the tool's own words."""

    name: str
    file: str = ""
    line: int = 0
    function: Function | None = None
    """Our own exports say which it is."""


class Row(NamedTuple):
    """Samples that are alike, in the tool's own words."""

    stack: tuple[Place, ...]
    labels: Labels
    weight: float
    kind: str = RUNNING
    slot: int = 0


def build_profile(rows: Sequence[Row], unit: str, roots: Sequence[str] | None = None) -> Profile:
    """Paths start at one of `roots`. Without any, they start at the folder that all of the program's files share."""
    frames, profile = named_frames((place for row in rows for place in row.stack), roots), Profile(unit)
    stacks: dict[tuple[Place, ...], int] = {}
    for stack, labels, weight, kind, slot in rows:
        if (index := stacks.get(stack)) is None:
            found = [frames[place] for place in stack] or [Frame(NO_STACK)]
            index = stacks[stack] = profile.stack_index(tuple(map(profile.frame_index, found)))
        profile.add_value(Sample(index, labels, slot), weight, kind)
    return profile


def named_frames(places: Iterable[Place], roots: Sequence[str] | None) -> dict[Place, Frame]:
    named = _name_anonymous(places)
    frames = frames_of(named.values(), roots)
    return {place: frames[one] for place, one in named.items()}


def frames_of(places: Iterable[Place], roots: Sequence[str] | None = None) -> dict[Place, Frame]:
    places = set(places)
    sources = {place.file for place in places if place.line or place.file.endswith(_SOURCES)}
    paths = _short_paths({place.file for place in places}, sources, roots)
    frames = {}
    for place in places:
        path = paths[place.file]
        function = place.function or Function(place.name, path, path if place.file in sources else "")
        frames[place] = Frame(function, place.line)
    return frames


def _short_paths(files: set[str], sources: set[str], roots: Sequence[str] | None) -> dict[str, str]:
    paths = {}
    for file in files:
        if file not in sources and _BINARY.fullmatch(file):
            paths[file] = posixpath.basename(file)
        elif in_library := _LIBRARY.fullmatch(file):
            paths[file] = in_library[1]
        elif not file.startswith("/"):
            paths[file] = file.removeprefix("./")
    own = {file: posixpath.normpath(file) for file in files - paths.keys()}
    if roots is None:
        roots = [posixpath.commonpath(list(map(posixpath.dirname, own.values())))] if own else []
    lengths = {}
    for path in own.values():
        relative = relative_to_project(path, roots)
        lengths[path] = 1 if relative == path else relative.count("/") + 1
    tails = _distinct_tails(lengths)
    return paths | {file: tails[path] for file, path in own.items()}


def _distinct_tails(lengths: dict[str, int]) -> dict[str, str]:
    """The last so many parts of each path, and more of those that would look alike."""
    tails = {path: "/".join(path.split("/")[-length:]) for path, length in lengths.items()}
    counts = Counter(tails.values())
    longer = {path: lengths[path] + 1 for path, tail in tails.items() if counts[tail] > 1}
    return _distinct_tails(lengths | longer) if longer else tails


def _name_anonymous(places: Iterable[Place]) -> Mapping[Place, Place]:
    """Without the source, only their lines tell a file's lambdas and comprehensions apart.

    A lambda is taken to have one line, and a comprehension to go on over neighbouring ones.
    """
    groups: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for place in sorted(set(places), key=lambda one: one.line):
        groups[place.name, place.file].append(place)
    named = {}
    for (name, _), group in groups.items():
        starts: dict[int, int] = {}
        for line in (place.line for place in group if place.line and _ANONYMOUS.fullmatch(name)):
            starts[line] = line if name.endswith("<lambda>") else starts.get(line - 1, line)
        for place in group:
            has_namesake = place.line in starts and len(set(starts.values())) > 1
            named[place] = place._replace(name=f"{name}:{starts[place.line]}") if has_namesake else place
    return named


def thread_labels(name: str | None, number: str, process: int | None = None) -> Labels:
    return Labels(
        name or NAMELESS,
        int(number, 16 if number.startswith("0x") else 10) if re.fullmatch(r"\d+|0x[0-9a-fA-F]+", number) else None,
        process,
    )
