"""Gives each Python function a name of its own, from the outline of its file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypedDict

from pipeline.formats.readers.frames import Place
from pipeline.profile.model import UNKNOWN


class Outline(TypedDict):
    root: str
    definitions: list[tuple[str, int, int]]


class _Definition(NamedTuple):
    first: int
    last: int
    qualified: str
    name: str


def name_places(places: Iterable[Place], outlines: Mapping[str, Outline]) -> dict[Place, Place]:
    """A name is the qualified one. Namesakes are numbered from the top of the file, as in `<lambda>#1`."""
    known = {file: _by_bare_name(outline) for file, outline in outlines.items()}
    named = {}
    for place in set(places):
        namesakes = known.get(place.file, {}).get(place.name.rpartition(".")[2], [])
        # A line that was read while it changed may lie outside its function.
        best = min(namesakes, key=lambda one: _distance(one, place), default=None)
        name = best.name if best else UNKNOWN if re.fullmatch(r"0x[0-9a-f]+", place.name) else place.name
        named[place] = place._replace(name=name)
    return named


def _by_bare_name(outline: Outline) -> dict[str, list[_Definition]]:
    counts = Counter(qualified for qualified, _, _ in outline["definitions"])
    seen: Counter[str] = Counter()
    found = defaultdict(list)
    for qualified, first, last in sorted(outline["definitions"], key=lambda one: one[1]):
        seen[qualified] += 1
        name = f"{qualified}#{seen[qualified]}" if counts[qualified] > 1 else qualified
        found[qualified.rpartition(".")[2]].append(_Definition(first, last, qualified, name))
    return found


def _distance(definition: _Definition, place: Place) -> tuple[bool, int, bool, int]:
    """py-spy's name is qualified only for some versions. Of those that hold the line, the innermost is the best."""
    is_other = definition.qualified != place.name
    outside = max(0, definition.first - place.line, place.line - definition.last)
    return is_other and "." in place.name, outside, is_other, definition.last - definition.first
