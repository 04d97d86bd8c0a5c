"""The profile in a table: a flat list, a top-down tree, or functions with their call stacks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import isclose

from pipeline.profile.model import UNKNOWN, Function, Line, Profile, Stack
from pipeline.profile.naming import unify
from pipeline.profilers.vtune.reports.cells import indent, number
from pipeline.profilers.vtune.reports.columns import Columns, Measure
from pipeline.profilers.vtune.reports.report import Kind, Report
from pipeline.profilers.vtune.reports.tables import Table
from pipeline.profilers.vtune.reports.tasks import read_tasks

Rows = list[list[str]]
_SUM = re.compile(r"(grand )?total:?|sum:?", re.IGNORECASE)
_ROUNDING = 0.0005
"""A text report gives seconds to three places."""


def read_table(table: Table) -> Report:
    columns = Columns(table.header)
    rows = [row for row in table.rows if row]
    kind: Kind
    if columns.names[0].endswith("Function Stack"):
        kind, stacks = "top-down", _top_down(columns, rows)
        _check_tree(columns, rows)
        rows = [row for row in rows if row[0] != "Total"]
    elif callers := columns.find("Function Stack", "Source Function Stack"):
        kind, stacks = "callstacks", _callstacks(columns, table.rows, callers)
        rows = [row for row in rows if not row[callers]]
    else:
        if " / " in table.header[0] and any(row[0].startswith((" ", "↖", "↘")) for row in rows):
            raise ValueError(
                "this is a grid from VTune's GUI with rows expanded, which would count twice; "
                "export with vtune -report top-down -format csv instead"
            )
        rows = rows[:-1] if _ends_in_sum(columns, rows) else rows
        kind = "hw-events" if columns.weight.is_event else "hotspots"
        stacks = (((columns.frame(row),), columns.weigh(row)) for row in rows)
    profile = Profile(
        columns.unit, loose_lines=_lines(columns, rows), function_metrics=_function_metrics(columns, rows)
    )
    for stack, weight in stacks:
        if weight:
            profile.add(stack, weight)
    notes = []
    if blank := [row for row in rows if not row[columns.weight.index]]:
        first = columns.frame(blank[0]).name
        notes = [f"{len(blank)} row(s) have no {columns.weight.name} and were left out, such as {first}."]
    by_function = columns.function is not None
    return Report(kind, unify([profile])[0], notes=notes, by_function=by_function, tasks=read_tasks(table))


def _ends_in_sum(columns: Columns, rows: Rows) -> bool:
    """Whether a spreadsheet has added a row of totals, which would count everything twice."""
    if len(rows) < 2 or columns.frame(rows[-1]).module != UNKNOWN or not _SUM.fullmatch(rows[-1][0]):
        return False
    return isclose(columns.weigh(rows[-1]), sum(map(columns.weigh, rows[:-1])), rel_tol=0.001)


def _top_down(columns: Columns, rows: Rows) -> Iterator[tuple[Stack, float]]:
    depths: list[int] = []
    path: list[Function] = []
    for row in rows:
        weight, depth = columns.weigh(row), indent(row[0])
        if row[0] == "Total":
            yield (Function(UNKNOWN, UNKNOWN),), weight
            continue
        if not depth and rows[0][0] == "Total":
            raise ValueError("the top-down tree has lost its indentation; use the file as VTune wrote it")
        while depths and depths[-1] >= depth:
            depths.pop()
            path.pop()
        depths.append(depth)
        path.append(columns.frame(row, 0))
        if weight:
            yield tuple(path), weight


def _check_tree(columns: Columns, rows: Rows) -> None:
    """Raises where rows are missing. A leaf's total is its self value, which gives the scale of the root's total."""
    totals = columns.find(f"{columns.weight.name}:Total", f"{columns.weight.name}:Total(%)")
    if totals is None or not rows or rows[0][0] != "Total":
        return
    leaves = [row for row, after in pairwise(rows) if indent(after[0]) <= indent(row[0])]
    leaf = max(leaves or rows[-1:], key=columns.weigh)
    whole, share = number(rows[0][totals]), number(leaf[totals])
    if not whole or not share:
        return
    least = (columns.weigh(leaf) - _ROUNDING) * whole / (share + 0.05)
    weights = [weight for weight in map(columns.weigh, rows) if weight]
    most = sum(weights) + _ROUNDING * max(len(weights), len(leaves))
    if not weights or most < 0.98 * least:
        raise ValueError(
            "the top-down tree is cut: its rows don't add up to its total; export it again, without -limit"
        )


def _callstacks(columns: Columns, rows: Rows, callers: int) -> Iterator[tuple[Stack, float]]:
    """A function's row is followed by its stacks, innermost caller first. That row has the stack's weight."""
    functions: list[tuple[Function, float, list[tuple[list[Function], float]]]] = []
    after_blank = False
    for row in rows:
        if row and not row[callers]:
            functions.append((columns.frame(row), columns.weigh(row), []))
        elif row and functions:
            stacks, weight = functions[-1][2], columns.weigh(row, is_required=False)
            if weight or after_blank or not stacks:
                stacks.append(([], weight))
            stacks[-1][0].append(columns.frame(row, callers))
        after_blank = not row
    for frame, own, stacks in functions:
        for frames, weight in stacks:
            yield (*reversed(frames), frame), weight
        rest = own - sum(weight for _, weight in stacks)
        slack = _ROUNDING * (len(stacks) + 1) if stacks else 0
        if rest < -slack - 0.01 * own:
            raise ValueError(f"the stacks of {frame.name} exceed its own figure; export -report top-down instead")
        if rest > slack:
            yield (frame,), round(rest, 9)


def _lines(columns: Columns, rows: Rows) -> dict[Line, float]:
    file, line = columns.line_file, columns.line
    weights: dict[Line, float] = defaultdict(float)
    if file is not None and line is not None:
        for row in rows:
            if (place := number(row[line].strip())) and (weight := columns.weigh(row)):
                weights[Line(columns.frame(row), row[file].strip(), int(place))] += weight
    return dict(weights)


def _function_metrics(columns: Columns, rows: Rows) -> dict[Function, dict[str, float]]:
    others = [measure for measure in columns.measures if measure is not columns.weight]
    if not others:
        return {}
    by_frame: dict[Function, Rows] = defaultdict(list)
    for row in rows:
        by_frame[columns.frame(row)].append(row)
    named = {measure.name: measure for measure in others}
    # CPI is a mean over instructions; VTune's other ratios are means over time.
    bases = [named.get(name.replace("CPI Rate", "Instructions Retired")) for name in named]
    bases = [base if base and base.adds_up else columns.weight for base in bases]
    metrics = {
        frame: {
            measure.name: value
            for measure, base in zip(others, bases, strict=True)
            if (value := _merged(measure, base or columns.weight, own)) is not None
        }
        for frame, own in by_frame.items()
    }
    return {frame: figures for frame, figures in metrics.items() if figures}


def _merged(measure: Measure, base: Measure, rows: Rows) -> float | None:
    """One figure from a function's rows: the sum of amounts, or the mean of ratios, weighted by `base`."""
    if len(rows) == 1:
        return measure.of(rows[0])
    if measure.adds_up:
        values = [value for value in map(measure.of, rows) if value is not None]
        return round(sum(values), 9) if values else None
    ratios = [(value, base.of(row) or 0) for row in rows if (value := measure.of(row)) is not None]
    total = sum(weight for _, weight in ratios)
    return round(sum(value * weight for value, weight in ratios) / total, 6) if total else None
