"""Small pieces of terminal text."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

METRIC_NAMES = {None: "wall time", "cpu_time": "CPU time", "peak_memory": "peak memory"}
_CONTROL = "".join(map(chr, range(32)))


def printable(text: str, keep: str = "") -> str:
    """Escapes control characters, so that users' text can't move the cursor or break a row."""
    if text.isprintable():
        return text
    pattern = f"[{''.join(sign for sign in _CONTROL if sign not in keep)}\x7f-\x9f\ud800-\udfff]+"
    return re.sub(pattern, lambda found: repr(found[0])[1:-1], text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Rows are never wrapped or cut, so that they can be searched and pasted."""
    cells = [[printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ((cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def name_some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def seconds(value: float) -> str:
    return f"{value:.3f} s" if value >= 0.1 else f"{value * 1000:.1f} ms"


def size(value: float) -> str:
    """In powers of 1000, as `data-limit` is written."""
    power = sum(abs(value) >= 999.5 * 1000**below for below in range(4))
    return f"{value / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def amount(value: float, unit: str | None, digits: int = 5) -> str:
    """Any other unit is left for the text around it to name."""
    return seconds(value) if unit == "seconds" else size(value) if unit == "bytes" else f"{value:.{digits}g}"


def shorten(name: str, width: int = 60) -> str:
    return name if len(name) <= width else f"{name[: width - 3]}..."
