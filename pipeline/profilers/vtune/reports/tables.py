"""Finds where a CSV or text table starts and ends, and that its rows are whole."""

import re
from dataclasses import dataclass

from pipeline.profilers.vtune.reports.cells import DELIMITER, PROMPT, RULE, aligned, cut_short, delimited, number
from pipeline.profilers.vtune.reports.headers import GROUPINGS

_HEADER = re.compile(rf' *"?(?:{GROUPINGS})(?: ?[\w/()-])*+"?{DELIMITER}')
_VTUNE_COLUMN = re.compile(
    r"CPU Time|Hardware Event|Clockticks|Instructions Retired|(?:Wait|Task|Spin|Total) Time|Allocation|"
    r"Memory (?:Bound|Consumption)|^Module$|Function \(Full\)"
)
_UNREAD = ("Start Address", "PID", "TID")
_NEVER_EMPTY = (*_UNREAD, "Function (Full)", "CPU Time", "Overhead Time")
_WHOLE_CELL = re.compile(r"\d(?:s|%|\.\d{6})$|(?:\.(?:exe|dll)|\])$")


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    """As long as the header, or empty for a blank line. A first cell keeps its indent."""


def table_at(lines: list[str], start: int) -> tuple[Table, int] | None:
    """The table whose header is line `start`, and the line after it."""
    match = _HEADER.match(lines[start])
    if not match:
        return None
    following = lines[start + 1] if start + 1 < len(lines) else ""
    ruled = bool(RULE.match(following)) and len(following.split()) > 1
    header = _trimmed(delimited("  " if ruled else match["delimiter"])(lines[start].lstrip(" ")))
    if not any(_VTUNE_COLUMN.search(name) for name in header[1:]) or any(name[:1].isdigit() for name in header):
        return None
    split = aligned(following) if ruled else delimited(match["delimiter"])
    table = Table(header, [])
    end = last = start + 1 + ruled
    while end < len(lines):
        cells = split(lines[end])
        if not any(cells):
            table.rows.append([])
        elif _is_row(cells, header):
            table.rows.append(cells[: len(header)])
            last = end
        else:
            _check_end(lines, end, cells, header, [split(line) for line in lines[end + 1 : end + 2]])
            break
        end += 1
    rows = [row for row in table.rows if row]
    stops_in_indent = end == len(lines) and lines[-1].isspace() and len(lines[-1]) < len(following)
    if stops_in_indent and "Function Stack" in header:
        raise cut_short(end - 1)
    if rows and _is_cut(header, rows, ended=last < len(lines) - 1):
        raise cut_short(last)
    return table, end


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _has_number(cells: list[str]) -> bool:
    return any(cell[:1].isdigit() and number(cell) is not None for cell in cells[1:])


def _is_row(cells: list[str], header: list[str]) -> bool:
    if len(cells) < len(header):
        return False
    surplus = cells[len(header) :]
    # Early versions name fewer events than they count.
    if any(surplus) and not (header[-1].endswith("Hardware Event Count") and all(map(str.isdigit, surplus))):
        return False
    return _has_number(cells) or all((cells[0], cells[-1]))


def _check_end(lines: list[str], end: int, cells: list[str], header: list[str], after: list[list[str]]) -> None:
    """Raises unless the line that ends a table is something other than a broken row."""
    if PROMPT.match(lines[end]) or _HEADER.match(lines[end]):
        return
    more_rows = any(_is_row(row, header) for row in after)
    if more_rows or (len(cells) > len(header) and _has_number(cells)):
        raise ValueError(
            f"line {end + 1} doesn't fit the table's {len(header)} columns; "
            "export the report again with -format csv -csv-delimiter tab >FILE"
        )
    if end == len(lines) - 1 or (_has_number(cells) and not cells[0].endswith(":")):
        raise cut_short(end)


def _is_cut(header: list[str], rows: list[list[str]], ended: bool) -> bool:
    """Whether the last row's last cell may have lost its end. VTune ends every row with a line break."""
    *earlier, cell = (row[-1] for row in rows)
    if not cell:
        return not ended or (bool(earlier) and all(earlier) and header[-1] in _NEVER_EMPTY)
    if _WHOLE_CELL.search(cell) or header[-1] in _UNREAD:
        return False
    if number(cell) is None:
        return not ended and cell not in earlier
    return not ended or (bool(earlier) and all(other.endswith(("s", "%")) for other in earlier))
