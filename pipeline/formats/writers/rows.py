"""Flat rows, for a spreadsheet or a data frame."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from pipeline.profile.model import FunctionCost, Profile

Row = dict[str, Any]


def with_axes(params: dict[str, str], fields: Row) -> Row:
    """An axis comes first under its own name, or as `axis.NAME` where a field has that name."""
    return {f"axis.{axis}" if axis in fields else axis: value for axis, value in params.items()} | fields


def with_same_keys(rows: list[Row]) -> list[Row]:
    blank = dict.fromkeys(column for row in rows for column in row)
    return [blank | row for row in rows]


def function_rows(profile: Profile, further: Row | None = None) -> Iterator[Row]:
    """In a profile of memory, each function also has its bytes of each kind, even if it holds none at the peak."""
    kinds = {kind: {one.function: one for one in profile.of_kind(kind).functions()} for kind in profile.memory_kinds}
    costs, whole = {one.function: one for one in profile.functions()}, profile.total
    for function in dict.fromkeys(chain(costs, *kinds.values())):
        none = FunctionCost(function.name, function.module, 0, 0, function.file)
        row = function_fields(costs.get(function, none), whole, profile.unit, further)
        for kind, of_kind in kinds.items():
            cost = of_kind.get(function, none)
            row |= {f"{kind}_self": cost.self, f"{kind}_total": cost.total}
        yield row


def function_fields(function: FunctionCost, whole: float, unit: str, further: Row | None = None) -> Row:
    """`file` comes after `further`, so that a script which counts columns finds the others in their places."""
    return {
        "function": function.name,
        "module": function.module,
        "self": function.self,
        "total": function.total,
        "unit": unit,
        "self_share": round(function.self / whole, 9),
        "total_share": round(function.total / whole, 9),
        **(further or {}),
        "file": function.file,
    }
