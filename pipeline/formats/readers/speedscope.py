"""Reads speedscope's format: py-spy's output, our own export, and what other tools write."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from pipeline.formats.readers.fields import LineNumber, Part, Text
from pipeline.formats.readers.frames import Place, Row, build_profile, thread_labels
from pipeline.profile.model import Function, Labels, Profile

Document = dict[str, Any]

_THREAD = re.compile(r'(?=.*"\Z)(?:Process (\d+) )?.*Thread (\w+) "(.*)"', re.DOTALL)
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


class _OurFunction(Part):
    module: Text
    file: Text = ""
    signature: Text = ""


class _OurCase(Part):
    params: dict[Text, Text]
    unit: Text = ""


class _Frame(Part):
    name: Text
    file: Text | None = None
    line: LineNumber | None = None
    perfplan: _OurFunction | None = None


class _Event(Part):
    type: Literal["O", "C"]
    frame: int
    at: float


class _Thread(Part):
    type: Literal["sampled", "evented"]
    name: Text
    unit: str
    samples: Iterable[tuple[int, ...]] = ()
    weights: list[float] = []
    events: Iterable[_Event] = ()
    perfplan: _OurCase | None = None


class _Shared(Part):
    frames: list[_Frame]


class _File(Part):
    exporter: str | None = None
    shared: _Shared
    profiles: list[_Thread]


def is_from_py_spy(document: Document) -> bool:
    return str(document.get("exporter")).startswith("py-spy")


def parse_cases(document: Document) -> list[tuple[dict[str, str], Profile]]:
    """Our own export has a profile for each case. Those of other tools are threads, and add up within a unit."""
    file = _File.model_validate(document)
    places, py_spy = _places(file), is_from_py_spy(document)
    cases = [(one.perfplan.params, [one]) for one in file.profiles if one.perfplan]
    if not cases or len(cases) < len(file.profiles):
        by_unit = defaultdict(list)
        for one in file.profiles:
            by_unit[_UNITS[one.unit][0]].append(one)
        cases = [({"unit": unit}, by_unit[unit]) for unit in by_unit] if len(by_unit) > 1 else [({}, file.profiles)]
    return [(params, _profile(threads, places, py_spy)) for params, threads in cases]


def parse_speedscope(document: Document, roots: Sequence[str] | None = None) -> Profile:
    file = _File.model_validate(document)
    return _profile(file.profiles, _places(file), is_from_py_spy(document), roots)


def _profile(
    threads: list[_Thread], places: dict[int, Place | None], py_spy: bool, roots: Sequence[str] | None = None
) -> Profile:
    """Only py-spy is known to list each sample."""
    rows, unit, samples = [], "seconds", 0
    for thread in threads:
        labels = Labels(thread.name)
        if named := _THREAD.fullmatch(thread.name):
            labels = thread_labels(named[3], named[2], int(named[1]) if named[1] else None)
        unit, scale = _UNITS[thread.unit]
        unit = (thread.perfplan and thread.perfplan.unit) or unit
        weights: dict[tuple[int, ...], float] = defaultdict(float)
        for indices, weight in _samples(thread):
            if weight < 0:
                raise ValueError(f"a sample has the weight {weight}")
            if weight:
                weights[indices] += weight
                samples += 1
        for indices, weight in weights.items():
            rows.append(Row(tuple(filter(None, map(places.__getitem__, indices))), labels, weight * scale))
    profile = build_profile(rows, unit, roots)
    profile.samples = samples if py_spy else 0
    return profile


def _places(document: _File) -> dict[int, Place | None]:
    """A frame that stands for no function has no place. Only py-spy gives the running line, not a function's first."""
    frames, exporter = document.shared.frames, document.exporter or ""
    py_spy, first_lines = exporter.startswith("py-spy"), defaultdict(set)
    for frame in frames if exporter.startswith("pyinstrument") else ():
        first_lines[frame.name, frame.file].add(frame.line)

    def place(frame: _Frame) -> Place | None:
        name, file = frame.name, frame.file or ""
        if frame.perfplan:
            return Place(name, file, function=Function(name, **frame.perfplan.model_dump()))
        # py-spy's frames without a file stand for processes, and quote command lines, which may hold secrets.
        if not file and (py_spy or _PROCESS.match(name)):
            return None
        # pyinstrument puts a function's own time into a frame below it.
        if name == "[self]":
            return None
        if len(first_lines[name, file]) > 1:
            name = f"{name}:{frame.line}"
        return Place(name, file, (py_spy and frame.line) or 0)

    return dict(enumerate(map(place, frames)))


def _samples(thread: _Thread) -> Iterator[tuple[tuple[int, ...], float]]:
    if thread.type == "sampled":
        yield from zip(thread.samples, thread.weights, strict=True)
        return
    stack: list[int] = []
    since = 0.0
    for event in thread.events:
        if stack:
            yield tuple(stack), event.at - since
        since = event.at
        if event.type == "O":
            stack.append(event.frame)
        elif not stack or stack.pop() != event.frame:
            raise ValueError(f"at {since}, a frame closes that is not the innermost")
    if stack:
        raise ValueError("a frame never closes")
