"""Reads speedscope's format: py-spy's output, our own export, and what other tools write."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pipeline.formats.readers.frames import module_of, thread_labels
from pipeline.profile.model import Frame, Function, Labels, Profile

Document = dict[str, Any]

_THREAD = re.compile(r'.*Thread (\w+) "(.*)"', re.DOTALL)
_PROCESS = re.compile(r'process \d+:"')
_UNITS = {
    "seconds": ("seconds", 1),
    "milliseconds": ("seconds", 1e-3),
    "microseconds": ("seconds", 1e-6),
    "nanoseconds": ("seconds", 1e-9),
    "bytes": ("bytes", 1),
    "none": ("samples", 1),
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


def parse_speedscope(document: Document) -> Profile:
    """Only py-spy is known to list each sample, and to give the running line in place of a function's first."""
    described, py_spy = dict(enumerate(document["shared"]["frames"])), is_from_py_spy(document)
    frames = {index: _frame(frame, py_spy) for index, frame in described.items()}
    profile = Profile()
    for thread in document["profiles"]:
        named = _THREAD.fullmatch(thread["name"])
        label = thread_labels(named[2], named[1]) if named else Labels(thread["name"])
        unit, scale = _UNITS[thread["unit"]]
        profile.unit = thread.get("perfplan", {}).get("unit", unit)
        for (indices, weight), count in Counter(_samples(thread)).items():
            if not 0 <= weight < math.inf:
                raise ValueError(f"a sample has the weight {weight}")
            if weight and (stack := tuple(frame for index in indices if (frame := frames[index]))):
                profile.add(stack, weight * scale * count, label, samples=count if py_spy else 0)
    return profile


def _frame(frame: Document, py_spy: bool) -> Frame | None:
    if "perfplan" in frame:
        return Frame(Function(str(frame["name"]), **frame["perfplan"]))
    file = frame.get("file") or ""
    # py-spy's frames without a file stand for processes, and quote command lines, which may hold secrets.
    if not file and (py_spy or _PROCESS.match(frame["name"])):
        return None
    return Frame(Function(str(frame["name"]), module_of(file)), (py_spy and frame.get("line")) or 0, file=file)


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
