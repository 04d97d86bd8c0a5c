"""A CSV whose header a person has retyped or reordered, put back as VTune writes it."""

import csv
import io
import re

GROUPINGS = (
    "Function|Source|Module|Process|PID|TID|Thread|Core|Logical Core|Physical Core|H/W Context|Package|Class|"
    "Task|Frame|Basic Block|Address|Code Location|Call ?[Ss]tack|OpenMP|Computing Task|Sync Object"
)

_GROUPING = re.compile(rf"(?:{GROUPINGS})(?!.*(?:Time|Count|Bound|\(Full\)))")
_SURELY_VTUNE = re.compile(
    r"CPU Time|Hardware Event|Clockticks|Instructions Retired|Allocation Size|Memory Consumption|Hierarchy Level"
)
_NAMES = re.compile(
    rf"(?:{_SURELY_VTUNE.pattern})(?::Self|:Total)?|Module|(?:Source )?Function(?: Stack| \(Full\))?"
    r"|Source (?:File|Line)|Metric (?:Name|Value)|Hardware Event Count"
)
_SUMMARY = ["Hierarchy Level", "Metric Name", "Metric Value"]
_CAPITALS = re.compile(r"CPU|CPI|[PT]ID|LLC|DRAM|GPU|IPC|[DI]TLB|NUMA|MPI|.*_.*")
_TITLE_ROWS = 10


def restored(lines: list[str]) -> list[str]:
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        if line.startswith("---"):
            # This is a text report, or a summary in sections.
            break
        delimiter = max("\t,;", key=line.count)
        typed = [name.strip() for name in _cells(line, delimiter)]
        names = list(map(_respelt, typed))
        if not any(map(_SURELY_VTUNE.match, names)) or not (order := _order(names)):
            continue
        if all(name in typed for name in names if _NAMES.fullmatch(name.partition(":")[0] if "_" in name else name)):
            names = typed
        rows = lines[start + 1 :]
        if order != list(range(len(names))):
            rows = [_reordered(row, delimiter, order, len(names)) for row in rows]
        return [*lines[:start], _joined([names[index] for index in order], delimiter), *rows]
    return lines


def _respelt(name: str) -> str:
    def word(found: re.Match[str]) -> str:
        text = found[0]
        return text.upper() if _CAPITALS.fullmatch(text.upper()) else "of" if text.lower() == "of" else text.title()

    return re.sub(r"[\w.]+", word, name)


def _order(names: list[str]) -> list[int]:
    """The columns, with the one that names the rows first. Empty if this is no header."""
    if set(_SUMMARY) <= set(names):
        # A summary's tables reach beyond its header, so a column of remarks would shift them.
        return [*map(names.index, _SUMMARY), *(index for index, name in enumerate(names) if not name)]
    groupings = [index for index, name in enumerate(names) if _GROUPING.match(name)]
    if not groupings or len(names) < 2 or any(name[:1].isdigit() for name in names):
        return []
    functions = [index for index in groupings if names[index].endswith("Function")]
    stacks = [index for index in groupings if names[index].endswith("Function Stack")]
    first = 0 if groupings[0] == 0 and not stacks else (functions or stacks or groupings)[0]
    return [first, *(index for index in range(len(names)) if index != first)]


def _reordered(line: str, delimiter: str, order: list[int], width: int) -> str:
    cells = _cells(line, delimiter)
    return _joined([*map(cells.__getitem__, order), *cells[width:]], delimiter) if len(cells) >= width else line


def _cells(line: str, delimiter: str) -> list[str]:
    # VTune writes a tree's indent outside the quotes.
    line = re.sub(rf'(^|{delimiter})( ++)"', r'\1"\2', line)
    try:
        return next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error:
        return []


def _joined(cells: list[str], delimiter: str) -> str:
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="").writerow(cells)
    return text.getvalue()
