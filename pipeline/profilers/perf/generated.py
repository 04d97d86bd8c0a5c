"""Names the code that a runtime generates, from the maps that it has written."""

import posixpath
import re
from bisect import bisect_right
from pathlib import Path
from urllib.parse import unquote

from pipeline.grouping import group_by
from pipeline.profile.model import GENERATED, UNKNOWN, Function
from pipeline.profile.naming import relative_to_project

_MAP_ROW = re.compile(r"^(?:0x)?([0-9a-f]+) (?:0x)?([0-9a-f]+) (.*)", re.MULTILINE)
# The mark after the colon is the compiler's tier.
_JAVASCRIPT = re.compile(
    r"(?:JS|LazyCompile|Function|InterpretedFunction|Eval|Script):[~^+*]?'?"
    r"(?P<name>.*?) (?P<file>(?:/|file://).*?|\S*?):(?P<line>\d+)(?::(?P<column>\d+))?"
)
_WEBASSEMBLY = re.compile(r"JS:(.*?)(?:-\d+)?-(?:liftoff|turbofan)")
_JAVA = re.compile(r"\S+ (?P<name>[^ (]+)(?P<parameters>\(.*\))")
_PYTHON = re.compile(r"py::(?P<name>.*?):(?P<file>.*)")
# The JVM numbers the classes that it makes up, and adds their address.
_HIDDEN_CLASS = re.compile(r"(?:(?<=\$\$Lambda)\$\d+)?[/.]0x[0-9a-f]+")


class CodeMap:
    """The ranges of one process. Where code has taken the place of older code, the later row counts."""

    def __init__(self, text: str) -> None:
        self._starts = [0]
        self._names = [""]
        for start, size, name in _MAP_ROW.findall(text):
            self._add(int(start, 16), int(start, 16) + int(size, 16), name)

    def _add(self, start: int, end: int, name: str) -> None:
        first, last = bisect_right(self._starts, start), bisect_right(self._starts, end)
        self._names[first:last] = name, self._names[last - 1]
        self._starts[first:last] = start, end

    def name_at(self, address: int) -> str:
        return self._names[bisect_right(self._starts, address) - 1]


def read_maps(raw: Path) -> dict[str, CodeMap]:
    """By process id."""
    files = raw.glob("perf-*.map")
    return {file.stem.removeprefix("perf-"): CodeMap(file.read_text("utf-8", "replace")) for file in files}


def generated_function(symbol: str, projects: list[str]) -> Function:
    """The same function in every tier, run and checkout."""
    if found := _JAVASCRIPT.fullmatch(symbol):
        path = unquote(found["file"].removeprefix("file://")) if found["file"].startswith("file://") else found["file"]
        file, place = relative_to_project(path, projects), f"{found['line']}:{found['column'] or 1}"
        base = posixpath.basename(file) or "eval"
        if found["name"]:
            return Function(found["name"], GENERATED, file, f"{found['name']} at {base}:{place}")
        return Function(f"top level of {base}" if place == "1:1" else f"anonymous at {base}:{place}", GENERATED, file)
    if found := _WEBASSEMBLY.fullmatch(symbol):
        return Function(found[1], GENERATED)
    if found := _PYTHON.fullmatch(symbol):
        return Function(found["name"], GENERATED, relative_to_project(found["file"], projects))
    if found := _JAVA.fullmatch(_HIDDEN_CLASS.sub("", symbol)):
        return Function(found["name"], GENERATED, "", found["name"] + found["parameters"])
    return Function(symbol or UNKNOWN, GENERATED)


def without_places(functions: set[Function]) -> dict[Function, Function]:
    """A JavaScript function keeps its place only to tell it from a namesake in its file, since edits move it."""
    placed = (one for one in functions if one.module == GENERATED and one.signature.startswith(f"{one.name} at "))
    namesakes = group_by(placed, lambda one: (one.name, one.file))
    return {
        one: one._replace(name=one.signature if group[1:] else one.name, signature="")
        for group in namesakes.values()
        for one in group
    }
