"""A report's lines, their cells, and the numbers in those."""

import csv
import math
import re
from collections.abc import Callable
from functools import lru_cache

Splitter = Callable[[str], list[str]]

DELIMITER = r'(?P<delimiter>\t|  +|[^\w\s"(/-]+)'
PROMPT = re.compile(r"\S*(?: \S+)?[$#](?: |$)|(?:PS )?[A-Z]:\\.*>|```")
RULE = re.compile(r" *-{2,}(?: +-+)* *$")

_PROGRESS = re.compile(r"^.*Generating a report *")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")
_MESSAGES = ("amplxe: ", "vtune: ", "war:", "Executing actions")
_NUMBER = re.compile(
    r"(?P<digits>-?\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?) ?"
    r"(?P<unit>(?!of |out )[a-zA-Z/]+|%)?\*?(?: (?:of |out of |\().*)?"
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "usec": 1e-6, "ns": 1e-9}
_SCALES = _SECONDS | {None: 1, "%": 1, "GB/s": 1e9, "B": 1, "Hz": 1}
_SCALES |= {"KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KHz": 1e3, "MHz": 1e6, "GHz": 1e9}


def report_lines(text: str) -> list[str]:
    """The lines, with VTune's messages blanked. The last is empty unless the text stops in mid-line."""
    text = _COLOUR.sub("", text).replace("\xa0", " ")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # With both streams in one file, a report's first line is glued to the progress text.
    lines = (_PROGRESS.sub("", line) if "Generating a report" in line else line for line in text.split("\n"))
    return ["" if line.startswith(_MESSAGES) else line for line in lines]


def indent(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def delimited(delimiter: str) -> Splitter:
    """Splits CSV. The first cell keeps its indent, which VTune writes outside the quotes."""
    # The csv module takes one character, VTune any string.
    mark = delimiter if len(delimiter) == 1 else "\x1f"

    def split(line: str) -> list[str]:
        body = line.lstrip(" ")
        if not body:
            return [""]
        if delimiter.startswith(" "):
            cells = re.split("  +", body.rstrip())
        elif '"' not in body:
            cells = body.split(delimiter)
        else:
            try:
                cells = next(csv.reader([body.replace(delimiter, mark)], delimiter=mark, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"a row is not CSV ({error}); export the report again") from None
            cells = [cell.replace(mark, delimiter) for cell in cells]
        return [" " * (len(line) - len(body)) + cells[0].rstrip(), *map(str.strip, cells[1:])]

    return split


def aligned(rule: str) -> Splitter:
    """Splits text at the columns of a table's row of dashes. A line that doesn't keep to them is split at its gaps."""
    spans = [dashes.span() for dashes in re.finditer("-+", rule)]
    (start, stop), *rest = spans
    at_gaps = delimited("  ")

    def split(line: str) -> list[str]:
        if any(line[end : end + 2].strip() for _, end in spans):
            return at_gaps(line)
        return [line[start:stop].rstrip(), *(line[begin:end].strip() for begin, end in rest)]

    return split


@lru_cache(maxsize=4096)
def number(cell: str) -> float | None:
    """A cell's value in seconds, bytes, hertz, percent or as a count; None where it holds something else."""
    match = _NUMBER.fullmatch(cell)
    if not match or match["unit"] not in _SCALES:
        return None
    digits, unit = match["digits"], match["unit"]
    if "," in digits and (not _GROUPED.fullmatch(digits) or (unit and unit != "B" and "." not in digits)):
        raise decimal_comma(cell)
    value = float(digits.replace(",", "")) * _SCALES[unit]
    return round(value, 12) + 0.0 if math.isfinite(value) else None


def decimal_comma(cell: str) -> ValueError:
    return ValueError(
        f'"{cell}" seems to have a decimal comma, but VTune also marks thousands with commas; '
        "export the report again with LC_ALL=C, and don't save it from a spreadsheet"
    )


def cut_short(index: int) -> ValueError:
    return ValueError(
        f"line {index + 1} is cut short; copy or export the report again, or end the line if it is complete"
    )
