"""Reads V8's .cpuprofile, which `node --cpu-prof` and Chrome's DevTools write."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import unquote, urlsplit

from pipeline.formats.readers.frames import Place, Row, build_profile
from pipeline.profile.model import RUNNING, Labels, Profile

Document = dict[str, Any]


def parse_cpuprofile(document: Document) -> Profile:
    nodes = {node["id"]: node for node in document["nodes"]}
    parents = {child: node["id"] for node in nodes.values() for child in node.get("children", ())}
    parents |= {node["id"]: node["parent"] for node in nodes.values() if "parent" in node}
    places = _places(nodes)

    def stack(node: int) -> Iterator[Place]:
        """The innermost first, and without the root."""
        for _ in nodes:
            if node not in parents:
                return
            yield places[node]
            node = parents[node]
        raise ValueError("a node is its own caller")

    seconds: dict[int, float] = defaultdict(float)
    samples = list(_samples(document))
    for node, microseconds in samples:
        if not 0 <= microseconds < math.inf:
            raise ValueError(f"a sample lasts {microseconds} microseconds")
        seconds[node] += microseconds / 1e6
    rows = [
        Row(tuple(stack(node))[::-1], Labels(), weight, "waiting" if places[node] == Place("(idle)") else RUNNING)
        for node, weight in seconds.items()
    ]
    profile = build_profile(rows, "seconds")
    profile.samples = len(samples)
    return profile


def _samples(document: Document) -> Iterator[tuple[int, float]]:
    """Each sample's node and length. As in DevTools, it lasts until the next, and the last as long as the mean."""
    if not document.get("samples"):
        hits = Counter({node["id"]: node.get("hitCount", 0) for node in document["nodes"]})
        if hits.total():
            raise ValueError("it counts hits, but lacks the samples and their times")
        return
    # V8 may deliver samples out of order.
    timed = sorted(zip(accumulate(document["timeDeltas"]), document["samples"], strict=True), key=lambda one: one[0])
    yield from ((node, end - start) for (start, node), (end, _) in pairwise(timed))
    yield timed[-1][1], (timed[-1][0] - timed[0][0]) / max(1, len(timed) - 1)


def _places(nodes: dict[int, Document]) -> dict[int, Place]:
    """A function without a name, or with a namesake in its file, is known by where it starts."""
    frames = {number: node["callFrame"] for number, node in nodes.items()}
    starts: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
    for frame in frames.values():
        starts[frame["functionName"], frame.get("url", "")].add(_start(frame))

    def place(frame: Document) -> Place:
        name, url, (line, column) = frame["functionName"], frame.get("url", ""), _start(frame)
        others = starts[name, url] - {(line, column)}
        where = f":{line}" * bool(line and (others or not name)) + f":{column}" * any(line == one for one, _ in others)
        return Place(f"{name or '(anonymous)'}{where}", _file(url))

    return {number: place(frame) for number, frame in frames.items()}


def _start(frame: Document) -> tuple[int, int]:
    return int(frame.get("lineNumber", -1)) + 1, int(frame.get("columnNumber", -1)) + 1


def _file(url: str) -> str:
    """A web address loses its login and its query, which may hold secrets."""
    if "://" not in url:
        return url
    parts = urlsplit(url)
    return (parts.hostname or "") + unquote(parts.path)
