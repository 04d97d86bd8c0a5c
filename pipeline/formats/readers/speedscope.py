"""Reads speedscope's format: py-spy's output, our own export, and what other tools write."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.formats.readers.frames import Place, Row, build_profile, thread_labels
from pipeline.profile.model import Function, Labels, Profile

Document = dict[str, Any]

_THREAD = re.compile(r'(?:Process (\d+) )?.*Thread (\w+) "(.*)"', re.DOTALL)
_PROCESS = re.compile(r'process \d+:"')
_UNITS = {
    "seconds": ("seconds", 1),
    "milliseconds": ("seconds", 1e-3),
    "microseconds": ("seconds", 1e-6),
    "nanoseconds": ("seconds", 1e-9),
    "bytes": ("bytes", 1),
    "none": ("samples", 1),
    "samples": ("samples", 1),
}


def is_from_py_spy(document: Document) -> bool:
    return str(document.get("exporter")).startswith("py-spy")


def split_cases(document: Document) -> list[tuple[dict[str, str], Document]]:
    """Our own export has a profile for each case. Those of other tools are threads, and add up within a unit."""
    if document["profiles"] and all("perfplan" in one for one in document["profiles"]):
        return [(one["perfplan"]["params"], document | {"profiles": [one]}) for one in document["profiles"]]
    by_unit = defaultdict(list)
    for one in document["profiles"]:
        by_unit[_UNITS[one["unit"]][0]].append(one)
    if len(by_unit) < 2:
        return [({}, document)]
    return [({"unit": unit}, document | {"profiles": profiles}) for unit, profiles in by_unit.items()]


def parse_speedscope(document: Document, roots: Sequence[str] | None = None) -> Profile:
    """Only py-spy is known to list each sample, and to give the running line in place of a function's first."""
    places, py_spy = _places(document), is_from_py_spy(document)
    rows, unit, samples = [], "seconds", 0
    for thread in document["profiles"]:
        labels = Labels(thread["name"])
        if named := _THREAD.fullmatch(thread["name"]):
            labels = thread_labels(named[3], named[2], int(named[1]) if named[1] else None)
        unit, scale = _UNITS[thread["unit"]]
        unit = thread.get("perfplan", {}).get("unit", unit)
        for (indices, weight), count in Counter(_samples(thread)).items():
            if not 0 <= weight < math.inf:
                raise ValueError(f"a sample has the weight {weight}")
            if weight:
                stack = tuple(place for index in indices if (place := places[index]))
                rows.append(Row(stack, labels, weight * scale * count))
                samples += count
    profile = build_profile(rows, unit, roots)
    profile.samples = samples if py_spy else 0
    return profile


def _places(document: Document) -> dict[int, Place | None]:
    """A frame that stands for no function has no place."""
    frames, py_spy = document["shared"]["frames"], is_from_py_spy(document)
    first_lines = defaultdict(set)
    for frame in frames if str(document.get("exporter")).startswith("pyinstrument") else ():
        first_lines[frame["name"], frame.get("file")].add(frame.get("line"))

    def place(frame: Document) -> Place | None:
        name, file = str(frame["name"]), frame.get("file") or ""
        if "perfplan" in frame:
            return Place(name, file, function=Function(name, **frame["perfplan"]))
        # py-spy's frames without a file stand for processes, and quote command lines, which may hold secrets.
        if not file and (py_spy or _PROCESS.match(name)):
            return None
        # pyinstrument puts a function's own time into a frame below it.
        if name == "[self]":
            return None
        if len(first_lines[name, file]) > 1:
            name = f"{name}:{frame.get('line')}"
        return Place(name, file, (py_spy and frame.get("line")) or 0)

    return dict(enumerate(map(place, frames)))


def _samples(thread: Document) -> Iterator[tuple[tuple[int, ...], float]]:
    if thread["type"] == "sampled":
        yield from zip(map(tuple, thread["samples"]), thread["weights"], strict=True)
        return
    stack: list[int] = []
    since = 0
    for event in thread["events"]:
        if stack:
            yield tuple(stack), event["at"] - since
        since = event["at"]
        if event["type"] == "O":
            stack.append(event["frame"])
        elif stack.pop() != event["frame"]:
            raise ValueError(f"at {since}, a frame closes that is not the innermost")
    if stack:
        raise ValueError("a frame never closes")
