"""Turns the addresses of a recording into frames, from perf's symbols and addr2line's answers."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pipeline.profile.model import GENERATED, KERNEL, UNKNOWN, Frame, Function
from pipeline.profile.naming import from_symbol, relative_to_project
from pipeline.profilers.perf.generated import CodeMap, generated_function
from pipeline.protocol import Answer

# Without debug information, Rust gives a unit of compilation for the file, and each build has others.
_PLACE = re.compile(r"(?!.*-cgu\.\d+:)([^?].*?):(\d+|\?)(?: \(discriminator \d+\))?")
_LAMBDA = "operator()"


class Address(NamedTuple):
    path: str
    offset: str
    symbol: str
    within: str
    """Its distance from the start of the symbol, or nothing if perf has no symbol for it."""

    @property
    def is_in_kernel(self) -> bool:
        return len(self.offset) == 16 and self.offset.startswith("ffff")

    @property
    def holder(self) -> str:
        """Its symbol, as hot.sh names it."""
        is_relative = self.offset.startswith("@")
        start = f"@{self.symbol}" if is_relative else int(self.offset, 16) - int(self.within, 16)
        return f"{posixpath.basename(self.path)}/{start}"


class _Level(NamedTuple):
    """One of the functions that are inlined into each other at an address."""

    name: str
    file: str
    line: int


class Symbols:
    def __init__(self, text: str, projects: list[str], maps: Mapping[str, CodeMap] | None = None) -> None:
        self._projects = projects
        self.maps = maps
        """Those that the run has kept, which alone name its generated code. Without them, perf's names count."""
        self.sources: dict[str, str] = {}
        """The package or the language of each file that lacks many names."""
        self._answers: dict[tuple[str, str], str] = {}
        self._files: dict[tuple[str, str], str] = {}
        """The file of each function that has a mangled name. A macro can put its lines in other files."""
        self._lambda_lines: dict[Function, set[int]] = {}
        self.states: dict[str, str] = {}
        """Whether each file with samples is present, gone or rewritten."""
        self.captured: set[str] = set()
        """The files whose hot code the job has looked at."""
        path = ""
        for key, value in Answer.parse(text).lines:
            if key == "module":
                state, _, path = value.partition(" ")
                self.states[path] = state
            elif key == "source":
                self.sources[path] = value
            elif key == "build":
                self.captured.add(path)
            else:
                address, _, levels = value.partition("\t")
                self._answers[path, address] = levels

    @property
    def rewritten(self) -> list[str]:
        return [path for path, state in self.states.items() if state == "rewritten"]

    def learn(self, addresses: Iterable[Address]) -> None:
        """A function's file is that of its first instruction, so those with symbols of their own are seen first."""
        for address in addresses:
            if address.symbol.startswith(("_Z", "_R")):
                self._outermost(address)

    def frames(self, address: Address, *, is_caller: bool) -> list[Frame]:
        """The function that holds the address, and then those that are inlined there."""
        outermost = self._outermost(address)
        holder, *inlined = self._levels(address, "1" if is_caller else "0") or [_Level("", "", 0)]
        frames = [_frame(outermost, holder, inlined=False)]
        for level in inlined:
            function = self._function(level.name, outermost.module, level.file)
            if function.name == _LAMBDA:
                # A lambda has no name. Until `lambdas` joins them, each place where one is inlined stands for itself.
                function = function._replace(signature=repr([(one.function, one.line) for one in frames]))
                self._lambda_lines.setdefault(function, set()).add(level.line)
            frames.append(_frame(function, level, inlined=True))
        return frames

    def lambdas(self) -> dict[Function, Function]:
        """Inlined copies that share a line are one lambda, which goes by its first line."""
        groups: list[tuple[set[tuple[str, int]], list[Function]]] = []
        for function, numbers in self._lambda_lines.items():
            lines, copies = {(function.file, number) for number in numbers}, [function]
            for other in [group for group in groups if group[0] & lines]:
                groups.remove(other)
                lines, copies = lines | other[0], copies + other[1]
            groups.append((lines, copies))
        return {
            copy: Function(f"lambda at {posixpath.basename(copy.file)}:{min(lines)[1]}", copy.module, copy.file)
            for lines, copies in groups
            for copy in copies
        }

    def _outermost(self, address: Address) -> Function:
        module = KERNEL if address.is_in_kernel else module_name(address.path)
        if module == GENERATED:
            return generated_function(self._generated_symbol(address), self._projects)
        if not address.within:
            return Function(address.symbol or UNKNOWN, module)
        start = self._levels(address, address.within)
        return self._function(address.symbol, module, start[0].file if start else "")

    def _generated_symbol(self, address: Address) -> str:
        if self.maps is None:
            return address.symbol
        found = self.maps.get(re.findall(r"\d+", address.path)[-1])
        return found.name_at(int(address.offset, 16)) if found else ""

    def _function(self, symbol: str, module: str, file: str) -> Function:
        function = from_symbol(symbol, module, file)
        if symbol.startswith(("_Z", "_R")) and not re.match(r"_ZL|_ZZL|_ZN.*(_GLOBAL__N|L\d)", symbol):
            return function._replace(file=self._files.setdefault((module, function.signature or function.name), file))
        return function

    def _levels(self, address: Address, distance: str) -> list[_Level]:
        """The outermost first."""
        parts = self._answers.get((address.path, f"{address.offset}-{distance}"), "").split("\t")
        places = ((name, _PLACE.fullmatch(place)) for name, place in zip(parts[::2], parts[1::2], strict=False))
        return [
            _Level(
                name, relative_to_project(posixpath.normpath(place[1]), self._projects), int(place[2].strip("?") or 0)
            )
            if place
            else _Level(name, "", 0)
            for name, place in places
        ][::-1]


def _frame(function: Function, level: _Level, *, inlined: bool) -> Frame:
    return Frame(function, level.line, inlined, "" if level.file == function.file else level.file)


def module_name(path: str) -> str:
    """Generated code, and in a newer perf the vdso, go by files whose names differ from run to run."""
    name = path.removesuffix(" (deleted)").rpartition("/")[2]
    if re.fullmatch(r"perf-\d+\.map|\[JIT\] tid \d+", name):
        return GENERATED
    if name.startswith("perf-vdso.so-"):
        return "[vdso]"
    return KERNEL if name == "[kernel.kallsyms]" else name or UNKNOWN
