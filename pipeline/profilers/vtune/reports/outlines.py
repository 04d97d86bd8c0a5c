"""A summary's three layouts (sections, nested text, levelled CSV), each as the same outline."""

import re
from itertools import takewhile
from typing import NamedTuple

from pipeline.profilers.vtune.reports.cells import DELIMITER, PROMPT, RULE, aligned, cut_short, delimited, indent

PLATFORM = "Collection and Platform Info"

_LEVELLED = re.compile(rf'"?Hierarchy Level"?{DELIMITER} ?"?Metric Name')
_LEVEL = re.compile(r"(\d{1,3})(?:\.0+)?(?:E\+0+)?")
_ELAPSED = re.compile(r" *Elapsed Time: +[\d.,]+s\s*$")
_FIRST_FIGURES = re.compile(
    r"\s+(?:CPU Time|Paused Time|Total Thread Count|Clockticks|CPI Rate|IPC|[SD]P GFLOPS|Allocation Size|GPU )"
)
_WHOLE_FIGURE = re.compile(r" \d+\.\d{3}$|[\d:] +$")
_SECTION_HEAD = re.compile(rf"(?:Parameter|Elapsed Time:?|(?:Hardware|Uncore) Event Type)(?:{DELIMITER}| \d)")


class Entry(NamedTuple):
    """A title, a name and its value, or a table's row."""

    depth: int
    cells: list[str]


Outline = tuple[list[Entry], int]


def outline_at(lines: list[str], start: int) -> Outline | None:
    """The summary that begins at line `start`, and the line after it."""
    if match := _LEVELLED.match(lines[start]):
        return _levelled(lines, start, match["delimiter"])
    if _ELAPSED.match(lines[start]):
        # A program may print an elapsed time of its own, but not with VTune's figures beneath.
        beneath = takewhile(lambda line: not line[:1].strip(), lines[start + 1 : start + 30])
        return _nested(lines, start) if any(map(_FIRST_FIGURES.match, beneath)) else None
    if _is_section(lines, start) and _SECTION_HEAD.match(lines[start + 2]):
        return _sections(lines, start)
    return None


def _entry(depth: int, cells: list[str]) -> Entry:
    filled = max((count for count, cell in enumerate(cells, 1) if cell), default=1)
    return Entry(depth, [cell.strip() for cell in cells[:filled]] or [""])


def _stops_midway(lines: list[str], index: int, in_platform: bool) -> bool:
    """Whether this is an unended line among the platform's details, which are spared. Elsewhere one raises."""
    if index < len(lines) - 1 or not lines[index]:
        return False
    if in_platform:
        return True
    raise cut_short(index)


def _levelled(lines: list[str], start: int, delimiter: str) -> Outline:
    split = delimited(delimiter)
    entries: list[Entry] = []
    in_platform = False
    for index in range(start + 1, len(lines)):
        if _LEVELLED.match(lines[index]):
            return entries, index
        level, *cells = split(lines[index])
        if depth := _LEVEL.fullmatch(level):
            if _stops_midway(lines, index, in_platform):
                break
            entries.append(_entry(int(depth[1]), cells))
            in_platform = in_platform or cells[:1] == [PLATFORM]
        elif level and entries and entries[-1].cells[0] not in ("Operating System", "Application Command Line"):
            return entries, index
    return entries, len(lines)


def _nested(lines: list[str], start: int) -> Outline:
    entries: list[Entry] = []
    margin = indent(lines[start])
    in_platform = False
    split = None
    for index in range(start, len(lines)):
        line = lines[index]
        text, depth = line.strip(), indent(line)
        if not text or text.startswith("|") or RULE.match(line):
            _stops_midway(lines, index, in_platform)
            continue
        left_platform = in_platform and depth <= margin and entries[-1].cells[0] != "Operating System"
        if left_platform or PROMPT.match(line) or (entries and depth <= margin and _ELAPSED.match(line)):
            return entries, index
        if not text.endswith(("%", "s")) and _stops_midway(lines, index, in_platform):
            break
        if index + 1 < len(lines) and RULE.match(lines[index + 1]):
            split = aligned(lines[index + 1])
        row = split(line) if split else []
        if not any(row[1:]):
            split = None
            row = list(text.partition(": ")[::2] if in_platform else text.rsplit(": ", 1))
        entries.append(_entry(depth, row))
        in_platform = in_platform or text == PLATFORM
    return entries, len(lines)


def _is_section(lines: list[str], index: int) -> bool:
    title = lines[index].strip()
    return bool(title) and index + 2 < len(lines) and lines[index + 1].strip() == "-" * len(title)


def _sections(lines: list[str], start: int) -> Outline:
    entries: list[Entry] = []
    titles: list[str] = []
    index = start
    while index < len(lines) and _is_section(lines, index) and (title := lines[index].strip()) not in titles:
        titles.append(title)
        index += 2
        head = re.match(rf"[\w ]+?:?{DELIMITER.replace('(/-', '(/:-')}", lines[index])
        split = delimited(head["delimiter"] if head else "  ")
        entries.append(Entry(-1, [""]))
        while index < len(lines) and not _is_section(lines, index):
            line = lines[index]
            # The platform's values may span lines, and blank ones too.
            if title != PLATFORM:
                if not line.strip() or PROMPT.match(line):
                    break
                cells = split(line)
                cells = line.rsplit(": ", 1) if len(cells) == 1 else cells
                if len(cells) < 4 and not _WHOLE_FIGURE.search(line):
                    _stops_midway(lines, index, in_platform=False)
                if not RULE.match(line):
                    entries.append(_entry(indent(line), [cells[0].removesuffix(":"), *cells[1:]]))
            index += 1
        while index < len(lines) and not lines[index].strip():
            index += 1
    return entries, index
