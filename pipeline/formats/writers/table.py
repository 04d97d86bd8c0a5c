"""CSV: a row for each case and function."""

import csv
import io
import re

from pipeline.formats.writers.rows import function_rows, with_axes, with_same_keys
from pipeline.store.cases import CaseRuns

_COLUMNS = "function", "module", "self", "total", "unit", "self_share", "total_share"
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r\n])")


def write(title: str, cases: list[CaseRuns]) -> bytes:
    rows = []
    for case in cases:
        timing = {"runs": case.statuses["ok"], "elapsed": case.elapsed and round(case.elapsed.mean, 9)}
        blank = dict.fromkeys(_COLUMNS) | timing | {"file": None, "peak_memory": case.peak_memory}
        functions = function_rows(case.profile, timing) if case.profile.total else [blank]
        rows += [with_axes(case.params, blank | fields) for fields in functions]
    rows = with_same_keys(rows)
    text = io.StringIO()
    # All text is quoted, since some spreadsheets split at a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_inert, row) for row in [rows[0], *(row.values() for row in rows)])
    # Excel takes UTF-8 only after a byte order mark, which plain ASCII is spared.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
