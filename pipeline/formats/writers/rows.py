"""Flat rows, for a spreadsheet or a data frame."""

from typing import Any

from pipeline.profile.model import FunctionCost

Row = dict[str, Any]


def with_axes(params: dict[str, str], fields: Row) -> Row:
    """An axis comes first under its own name, or as `axis.NAME` where a field has that name."""
    return {f"axis.{axis}" if axis in fields else axis: value for axis, value in params.items()} | fields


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
