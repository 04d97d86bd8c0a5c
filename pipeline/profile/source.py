"""A function's source and instructions, with the weight of each line."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from pipeline.profile.model import Function, FunctionCost, Line, Profile

Rows = Mapping[int, str]
"""The known part of a text: a file's lines by number, or a symbol's instructions by offset, as "SIZE ADDRESS TEXT"."""

_CONTEXT = 3
_LONGEST_WHOLE = 120
_FURTHEST = 50
_NO_HEADER = re.compile(r"\s*(//|/\*|\*|#|!|(return|if|for|while|else|switch|call|end)\b)|.*;\s*$", re.IGNORECASE)
_AT_ANY_DEPTH = re.compile(r"\s*($|[#{)!]|//|\w+:\s*$|\d+ |(contains|(case\b.*|default):)\s*$)", re.IGNORECASE)


@dataclass(frozen=True)
class Code:
    """What was captured of the code of a run, or of several."""

    texts: Mapping[str, Rows] = field(default_factory=dict)
    """By a file's name in the profile, or by the `symbol` of its instructions."""
    absent: Mapping[str, str] = field(default_factory=dict)
    """Why some files have no text."""
    why_not: str = "Its text was not captured."
    """Why any other file has none."""


@dataclass(frozen=True)
class SourceLine:
    number: int
    text: str | None
    self: float
    total: float
    """It includes what the line calls, and what is inlined there."""


@dataclass(frozen=True)
class Listing:
    file: str
    lines: list[SourceLine]
    """In their order. Where numbers are skipped, lines without samples are left out."""
    note: str = ""
    """Why lines have no text."""


@dataclass(frozen=True)
class Instruction:
    address: str
    """The linker's, in hexadecimal, as jumps name it."""
    text: str
    self: float
    """It is 0 beside the function's own instructions, and includes those of functions that are inlined into it."""
    file: str
    line: int
    """The function's own line that it belongs to, or 0 if it has no samples."""


@dataclass(frozen=True)
class Annotated:
    function: Function
    unit: str
    self: float
    total: float
    listings: list[Listing]
    """The function's own file comes first. Macros and included code add others."""
    instructions: list[list[Instruction]]
    """Stretches of instructions that follow one another."""


@dataclass(frozen=True)
class HotLine:
    function: Function
    file: str
    number: int
    text: str | None
    self: float


def hottest_lines(profile: Profile, code: Code, count: int) -> list[HotLine]:
    hottest = sorted(profile.lines.items(), key=lambda item: (-item[1], item[0]))[:count]
    return [HotLine(*one, code.texts.get(one.file, {}).get(one.number), round(weight, 9)) for one, weight in hottest]


def annotate(
    profile: Profile, code: Code, functions: Iterable[Function], known: Iterable[FunctionCost] = ()
) -> list[Annotated]:
    """Each function's lines and instructions. The profile is gone through once for them all.

    `known` are their costs, if the caller has them already.
    """
    functions, costs = list(functions), {cost.function: (cost.self, cost.total) for cost in known} or profile.costs()
    lines: dict[Function, dict[str, dict[int, tuple[float, float]]]] = defaultdict(lambda: defaultdict(dict))
    for line, weights in line_weights(profile, set(functions)).items():
        lines[line.function][line.file][line.number] = weights
    annotated = []
    for function in functions:
        files = sorted(lines[function], key=lambda file: (file != function.file, file))
        listings = [_listing(function, file, lines[function][file], code) for file in files]
        own, total = costs.get(function, (0, 0))
        instructions = _instructions(profile, function, code)
        annotated.append(Annotated(function, profile.unit, own, total, listings, instructions))
    return annotated


def line_weights(profile: Profile, functions: Collection[Function]) -> dict[Line, tuple[float, float]]:
    """Self and total. A line that recurs in a stack counts once, and a wait counts in the total alone."""
    lines = {
        at: Line(frame.function, frame.file or frame.function.file, frame.line)
        for frame, at in profile.frames.items()
        if frame.line and frame.function in functions
    }
    weights = profile.stack_weights(profile.counted_kinds)
    totals = defaultdict(float, profile.loose_lines)
    for stack, at in profile.call_stacks.items():
        for line in {lines[frame] for frame in lines.keys() & stack} if weights.get(at) else ():
            totals[line] += weights[at]
    own = profile.lines
    return {
        line: (round(own.get(line, 0), 9), round(total, 9))
        for line, total in totals.items()
        if line.function in functions
    }


def _listing(function: Function, file: str, weights: Mapping[int, tuple[float, float]], code: Code) -> Listing:
    rows = code.texts.get(file, {})
    numbers = sorted({*weights, *extent(function, rows, weights)})
    lines = [SourceLine(number, rows.get(number), *weights.get(number, (0, 0))) for number in numbers]
    return Listing(file, lines, "" if rows.keys() >= weights.keys() else code.absent.get(file, code.why_not))


def extent(function: Function, rows: Rows, sampled: Collection[int]) -> set[int]:
    """The whole function if its indentation shows it and it is short, or else the neighbours of its sampled lines."""
    if not (known := [number for number in sampled if number in rows]):
        return set()
    near = {number + step for number in known for step in range(-_CONTEXT, _CONTEXT + 1)}
    if (first := _header(function, rows, min(known))) is None:
        return near & rows.keys()
    whole = range(first, _end(rows, first, max(known)) + 1)
    return (set(whole) if len(whole) <= _LONGEST_WHOLE else {first, *near.intersection(whole)}) & rows.keys()


def _header(function: Function, rows: Rows, start: int) -> int | None:
    words = re.findall(r"[A-Za-z_]\w*", re.sub(r"[<(\[].*", "", function.name.rpartition("<locals>.")[2]))
    if not words:
        return None
    is_python = function.file.endswith(".py")
    # Fortran's symbols end in an underscore, and are in small letters.
    name = rf"\b{words[-1]}\b|(?i:(subroutine|function) +{words[-1].rstrip('_')}\b)"
    header = re.compile(rf"^\s*(async +)?(def|class) +{words[-1]}\b" if is_python else name)
    for number in range(start, start - _FURTHEST, -1):
        row = rows.get(number, "")
        if header.search(row) and (is_python or (not _NO_HEADER.match(row) and _depth(row) <= _depth(rows[start]))):
            return number
    return None


def _end(rows: Rows, first: int, last: int) -> int:
    if rows[last].rstrip() == rows[first][: _depth(rows[first])] + "}":
        return last
    for number in range(last + 1, last + _FURTHEST):
        if (row := rows.get(number)) is None:
            break
        if not _AT_ANY_DEPTH.match(row):
            if _depth(row) <= _depth(rows[first]):
                return number if re.match(r"\s*(}|end\b)", row, re.IGNORECASE) else last
            last = number
    return last


def _depth(row: str) -> int:
    return len(row.expandtabs()) - len(row.expandtabs().lstrip())


def _instructions(profile: Profile, function: Function, code: Code) -> list[list[Instruction]]:
    weights: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    places = {}
    for site, weight in profile.instructions.items():
        if frame := next((one for one in reversed(site.frames) if one.function == function), None):
            weights[site.symbol][site.offset] += weight
            places[site.symbol, site.offset] = (frame.file or function.file) * bool(frame.line), frame.line
    stretches: list[list[Instruction]] = []
    for symbol, own in sorted(weights.items(), key=lambda item: -sum(item[1].values())):
        rows = code.texts.get(symbol, {})
        for stretch in neighbours(rows, own):
            stretches.append([])
            for offset in stretch:
                address, _, text = rows[offset].partition(" ")[2].partition(" ")
                place = places.get((symbol, offset), ("", 0))
                stretches[-1].append(Instruction(address, text, round(own.get(offset, 0), 9), *place))
    return stretches


def neighbours(rows: Rows, sampled: Collection[int]) -> list[list[int]]:
    """The offsets of the sampled instructions and of those around them, in stretches without a gap."""
    after = {one: other for one, other in pairwise(sorted(rows)) if rows[one].startswith(f"{other - one} ")}
    before, near = {other: one for one, other in after.items()}, rows.keys() & sampled
    for _ in range(_CONTEXT):
        near |= {step[one] for step in (after, before) for one in near if one in step}
    stretches: list[list[int]] = []
    for offset in sorted(near):
        if before.get(offset) not in near:
            stretches.append([])
        stretches[-1].append(offset)
    return stretches
