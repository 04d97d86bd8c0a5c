"""Reads V8's .cpuprofile, which `node --cpu-prof` and Chrome's DevTools write."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from pipeline.formats.readers.fields import LineNumber, Part, Text
from pipeline.formats.readers.frames import Place, Row, build_profile
from pipeline.profile.model import RUNNING, Labels, Profile


class _Frame(Part):
    name: Text = Field(alias="functionName")
    url: Text = ""
    line: LineNumber = Field(-1, alias="lineNumber")
    column: LineNumber = Field(-1, alias="columnNumber")

    @property
    def start(self) -> tuple[int, int]:
        return self.line + 1, self.column + 1


class _Node(Part):
    id: int
    frame: _Frame = Field(alias="callFrame")
    children: tuple[int, ...] = ()
    parent: int | None = None
    hits: int = Field(0, alias="hitCount")


class _File(Part):
    nodes: list[_Node]
    samples: list[int] = []
    deltas: Iterable[float] = Field((), alias="timeDeltas")


def parse_cpuprofile(document: dict[str, Any]) -> Profile:
    file = _File.model_validate(document)
    parents = {child: node.id for node in file.nodes for child in node.children}
    parents |= {node.id: node.parent for node in file.nodes if node.parent is not None}
    places = _places({node.id: node.frame for node in file.nodes})

    def stack(node: int) -> Iterator[Place]:
        """The innermost first, and without the root."""
        for _ in places:
            if node not in parents:
                return
            yield places[node]
            node = parents[node]
        raise ValueError("a node is its own caller")

    seconds: dict[int, float] = defaultdict(float)
    for node, microseconds in _samples(file):
        seconds[node] += microseconds / 1e6
    rows = [
        Row(tuple(stack(node))[::-1], Labels(), weight, "waiting" if places[node] == Place("(idle)") else RUNNING)
        for node, weight in seconds.items()
    ]
    profile = build_profile(rows, "seconds")
    profile.samples = len(file.samples)
    return profile


def _samples(file: _File) -> Iterator[tuple[int, float]]:
    """Each sample's node and length. As in DevTools, it lasts until the next, and the last as long as the mean."""
    if not file.samples:
        if any(node.hits for node in file.nodes):
            raise ValueError("it counts hits, but lacks the samples and their times")
        return
    times = array("d", accumulate(file.deltas))
    if len(times) != len(file.samples):
        raise ValueError(f"it has {len(file.samples)} samples, but {len(times)} times")
    # V8 may deliver samples out of order.
    order = sorted(range(len(times)), key=times.__getitem__)
    yield from ((file.samples[at], times[following] - times[at]) for at, following in pairwise(order))
    yield file.samples[order[-1]], (times[order[-1]] - times[order[0]]) / max(1, len(order) - 1)


def _places(frames: dict[int, _Frame]) -> dict[int, Place]:
    """A function without a name, or with a namesake in its file, is known by where it starts."""
    columns: dict[tuple[str, str], dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for frame in frames.values():
        columns[frame.name, frame.url][frame.line].add(frame.column)

    def place(frame: _Frame) -> Place:
        (line, column), lines = frame.start, columns[frame.name, frame.url]
        shares_line = len(lines[frame.line]) > 1
        needs_line = bool(line) and (shares_line or len(lines) > 1 or not frame.name)
        where = f":{line}" * needs_line + f":{column}" * shares_line
        return Place(f"{frame.name or '(anonymous)'}{where}", _file(frame.url))

    return {number: place(frame) for number, frame in frames.items()}


def _file(url: str) -> str:
    """A web address loses its login and its query, which may hold secrets."""
    if "://" not in url:
        return url
    parts = urlsplit(url)
    return (parts.hostname or "") + unquote(parts.path)
