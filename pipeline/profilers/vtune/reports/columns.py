"""What a table's columns mean, under the names of every version."""

import re
from dataclasses import dataclass

from pipeline.profile.model import UNKNOWN, Function
from pipeline.profile.naming import from_symbol
from pipeline.profilers.vtune.reports.cells import decimal_comma, number

_FUNCTIONS = ("Function", "Function Stack", "Source Function", "Source Function Stack", "Function (Full)")
_LABEL = re.compile(r"(?:Source|Function|Module|Process|Thread|Package|Core)(?! Bound| Time)\b|[PT]ID$|.*Address$")
_EVENT = re.compile(r"^Hardware Event Count:|:Hardware Event Count$")
_AMOUNT = re.compile(r"Time|Count|Clockticks|Instructions Retired|^Loads$|^Stores$|Size|Allocation|Consumption")
_RATIO = re.compile(r"%|Rat(?:e|io)\b|Average|Bound")
_CLOCKS = ("CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE", "CPU_CLK_UNHALTED", "Clockticks", "cpu-cycles")
_NOT_KNOWN = ("[Unknown]", "N/A", "N/A*")
_MULTIPLES = {" (K)": 1e3, " (M)": 1e6}


@dataclass(frozen=True)
class Measure:
    """A column of figures for the row itself, without its callees."""

    index: int
    name: str
    scale: float
    is_event: bool
    adds_up: bool

    def of(self, row: list[str]) -> float | None:
        value = number(row[self.index])
        return value and value * self.scale


class Columns:
    def __init__(self, header: list[str]) -> None:
        # The GUI writes "CPU Time: Self" and "Function / Call Stack".
        self.names = [name.replace(": ", ":").split(" / ")[0] for name in header]
        if any("Difference" in name or name.startswith("Result 1") for name in self.names):
            raise ValueError("this report compares two results; export each result's own report")
        self.function = self.find(*_FUNCTIONS)
        self.module = self.find("Module", "Module Path")
        self.full_name = self.find("Function (Full)")
        self.file = self.find("Source File Path", "Source File")
        self.line, self.line_file = self.find("Source Line"), self.file
        if self.line is not None and self.names.count("Source File") > 1:
            # The function's own file comes behind that of the line.
            self.file = len(self.names) - 1 - self.names[::-1].index("Source File")
        measures = (_measure(index, name) for index, name in enumerate(self.names) if index)
        self.measures = list({measure.name: measure for measure in measures if measure}.values())
        self.weight = self._weight()
        self.unit = "seconds" if re.search(r"Time\b", self.weight.name) else self.weight.name

    def find(self, *names: str) -> int | None:
        return next((self.names.index(name) for name in names if name in self.names), None)

    def frame(self, row: list[str], column: int | None = None) -> Function:
        """The row's function, or else what the report is grouped by."""
        if column is None:
            column = self.find("Source File") or 0 if self.names[0] == "Source Line" else 0
            column = column if self.function is None else self.function
        name = _cell(row, column) or UNKNOWN
        if name.isdigit():
            name = f"{self.names[column]} {name}"
        module = (_cell(row, self.module) or UNKNOWN).rpartition("/")[2].rpartition("\\")[2]
        if self.function is None or name == UNKNOWN:
            return Function(name, module)
        # A demangler writes no `void` for an empty list of parameters, and other profilers' names come from one.
        symbol = (_cell(row, self.full_name) or name).replace("(void)", "()")
        return from_symbol(symbol, module, _cell(row, self.file))

    def weigh(self, row: list[str], *, is_required: bool = True) -> float:
        cell = row[self.weight.index]
        value = self.weight.of(row)
        if cell.endswith("%"):
            raise ValueError(f"{self.weight.name} is in percent; export the report again with -show-as values")
        if self.unit == "seconds" and "," in cell and "." not in cell:
            raise decimal_comma(cell)
        if not cell and is_required and not self._may_lack_weight(row):
            raise ValueError(f"{self.weight.name} of {self.frame(row).name} is empty; export the report again")
        if value is None and cell:
            raise ValueError(f'{self.weight.name} of {row[0].strip()} is "{cell}", not a number; export it again')
        return max(value or 0, 0)

    def _may_lack_weight(self, row: list[str]) -> bool:
        """VTune may list a row for another figure alone, such as its waits, but not for a part of its weight."""
        figures = [measure.name for measure in self.measures if measure.of(row)]
        is_task = self.names[0].startswith("Task")
        return (is_task or bool(figures)) and not any(name.startswith(f"{self.weight.name}:") for name in figures)

    def _weight(self) -> Measure:
        amounts = [measure for measure in self.measures if measure.adds_up and "%" not in measure.name]
        named = {measure.name: measure for measure in amounts}
        clocks = [name for name in named if name.startswith("CPU_CLK_UNHALTED")]
        events = [measure.name for measure in amounts if measure.is_event]
        for name in ("CPU Time", *_CLOCKS, *clocks, *events, "Allocation Size", *named):
            if name in named:
                return named[name]
        raise ValueError(
            "the table has no column of self time or of counts; export it again without -column and -show-as"
        )


def _cell(row: list[str], column: int | None) -> str:
    """Empty where the column is missing or VTune does not know."""
    return "" if column is None or row[column].strip() in _NOT_KNOWN else row[column].strip()


def _measure(index: int, title: str) -> Measure | None:
    if _LABEL.match(title) or re.search(r":Total\b(?! Time)", title):
        return None
    scale = _MULTIPLES.get(title[-4:], 1)
    name = (title if scale == 1 else title[:-4]).removesuffix("(%)").rstrip().replace(":Self", "")
    name, is_event = _EVENT.subn("", name)
    adds_up = is_event or name.startswith("% of CPU Time") or (_AMOUNT.search(name) and not _RATIO.search(title))
    return Measure(index, name, scale, bool(is_event), bool(adds_up))
