"""The axes, their combinations, and the placeholders that look them up."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from operator import itemgetter
from typing import TYPE_CHECKING

from pipeline.experiment.keys import advice, likely
from pipeline.experiment.tree import Node, Problems
from pipeline.experiment.values import MAX_RUNS, Invalid

if TYPE_CHECKING:
    from pipeline.experiment.arithmetic import Expression

MAX_FILLED_CHARACTERS = 5_000_000

PLACEHOLDER = r"\$\{\{[^{}\n]*(?:\}\})?"
"""Also matches one that is never closed, so that it can be reported."""

Choice = tuple[int, ...]
"""One combination: the index of a value on each axis."""

Value = tuple[str, ...]
"""An axis value as its words."""

Lookup = Callable[[Choice], Value]
"""What a placeholder stands for in each case."""


@dataclass(frozen=True)
class Reference:
    """The values of an axis, or of one of its fields."""

    axis: int
    values: list[Value]

    def __call__(self, choice: Choice) -> Value:
        return self.values[choice[self.axis]]

    @cached_property
    def texts(self) -> list[str]:
        return [" ".join(words) for words in self.values]

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.texts))


@dataclass(frozen=True)
class Axis:
    node: Node
    own: Reference
    rows: list[tuple[Node, dict[str, Value]]]

    @cached_property
    def indexes(self) -> dict[str, int]:
        return {text: index for index, text in enumerate(self.own.texts)}


class Matrix:
    def __init__(self, node: Node | None, problems: Problems) -> None:
        self.node, self.problems = node, problems
        self.axes: dict[str, Axis] = {}
        self.names = list(node.entries) if node else []
        """The names include axes that are too wrong to use, whose placeholders need no second error."""
        self._references: dict[str, Reference | None] = {}
        self._meant: set[str | None] = set()
        self._characters = 0
        if node and not isinstance(node.value, dict):
            problems.stop(node, f"matrix: takes a mapping, not {node.shape}", "Write matrix: {size: [1, 2]}.")
        for name, child in node.entries.items() if node else ():
            self._add_axis(name, child)

    def _add_axis(self, name: str, node: Node) -> None:
        if not re.fullmatch(r"[\w-]+", name):
            fix = "Use letters, digits, - and _."
            self.problems.add(node.key or node, f'matrix: "{name}" cannot name an axis', fix)
            return
        rows = []
        values: dict[str, Value] = {}
        if isinstance(node.value, dict):
            rows = [(row, self._row(name, row)) for row in node.value.values()]
            values = {row_name: (row_name,) for row_name in node.value}
        else:
            for item in node.items:
                if (words := self._words(f"matrix.{name}", item)) is None:
                    continue
                if (text := " ".join(words)) in values:
                    self.problems.add(item, f'matrix.{name}: "{text}" is listed twice', "To run it again, use repeat.")
                values[text] = words
        if values:
            self.axes[name] = Axis(node, Reference(len(self.axes), list(values.values())), rows)
        elif not node.value:
            self.problems.add(node, f"matrix.{name}: the axis has no values", "List at least one, or remove the axis.")

    def _row(self, name: str, row: Node) -> dict[str, Value]:
        if isinstance(row.value, dict):
            return {field: self._words(f"matrix.{name}", node) or () for field, node in row.value.items()}
        if not row.is_null:
            fix = f"Write {{field: value}}, and use it as ${{{{ {name}.field }}}}."
            self.problems.add(row, f"matrix.{name}: a named row is a mapping, not {row.shape}", fix)
        return {}

    def _words(self, key: str, node: Node) -> Value | None:
        words = tuple(item.value for item in node.items if isinstance(item.value, str))
        if len(words) == len(node.items):
            return words
        fix = "For values with fields, name the rows: size: {small: {n: 10}, large: {n: 99}}."
        self.problems.add(node, f"{key}: a value is text or a list of words", fix)
        return None

    @cached_property
    def _operands(self) -> set[str]:
        fields = (f"{name}.{field}" for name, axis in self.axes.items() for _, row in axis.rows for field in row)
        return {*self.names, *fields}

    def lookup(self, placeholder: str, node: Node) -> Lookup | None:
        """What a placeholder in `node` stands for. None after a mistake, which is reported."""
        if (inner := _inner(placeholder)) in self._operands:
            return self._operand(inner, node, placeholder)
        expression = self._expression(inner)
        try:
            calculate = expression.compile()
        except Invalid as invalid:
            self.problems.add(node.position(placeholder), f"{placeholder} {invalid.message}", invalid.fix)
            return None
        found = {name: self._operand(name, node, placeholder) for name in expression.names}
        operands = {name: reference for name, reference in found.items() if reference}

        def value(choice: Choice) -> Value:
            texts = {name: reference.texts[choice[reference.axis]] for name, reference in operands.items()}
            try:
                return (str(calculate(texts)),)
            except Invalid as invalid:
                message = f"{placeholder}: {invalid.message}{self.describe(Node(placeholder, node.source), choice)}"
                self.problems.add(node.position(placeholder), message, invalid.fix)
                # This suits most keys, so that no second mistake follows from the first.
                return ("1",)

        return value if len(operands) == len(found) else None

    def _expression(self, text: str) -> "Expression":
        from pipeline.experiment.arithmetic import Expression

        return Expression(text, self._operands)

    def _operand(self, dotted: str, node: Node, placeholder: str) -> Reference | None:
        name, _, field = dotted.partition(".")
        if name not in self.names:
            meant = field if name == "matrix" and field else name
            self._meant.add(likely(meant, self.names))
            fix = advice(meant, self.names) or f"Add it: matrix: {{{meant}: [1, 2]}}."
            self.problems.add(node.position(placeholder), f'"{name}" is not an axis', fix)
        elif name in self.axes and (reference := self._reference(name, field, node, placeholder)):
            self._characters += reference.longest
            if self._characters > MAX_FILLED_CHARACTERS:
                message = f"placeholders add more than {MAX_FILLED_CHARACTERS:,} characters to a case"
                self.problems.stop(node, message, "Pass long text in a file.")
            return reference
        self.problems.reported += 1
        return None

    def _reference(self, name: str, field: str, node: Node, placeholder: str) -> Reference | None:
        axis = self.axes[name]
        if not field:
            return axis.own
        if (dotted := f"{name}.{field}") in self._references:
            return self._references[dotted]
        if field not in (known := {each: None for _, fields in axis.rows for each in fields}):
            fix = advice(field, known) or f"Write ${{{{ {name} }}}}: only named rows have fields."
            self.problems.add(node.position(placeholder), f'the axis {name} has no field "{field}"', fix)
            return None
        lacking = [row for row, fields in axis.rows if field not in fields]
        for row in lacking:
            self.problems.add(row.key or row, f'matrix.{name}: this row has no "{field}"', "Give it to every row.")
        reference = None if lacking else Reference(axis.own.axis, [fields[field] for _, fields in axis.rows])
        return self._references.setdefault(dotted, reference)

    def named_in(self, node: Node) -> list[str]:
        """The axes whose placeholders stand anywhere in `node`."""
        inners = {_inner(found) for text in node.texts() for found in re.findall(PLACEHOLDER, text)}
        operands = inners | {name for inner in inners - self._operands for name in self._expression(inner).names}
        names = {operand.partition(".")[0] for operand in operands}
        return [name for name in self.axes if name in names]

    def report_unused(self, settings: Node) -> None:
        used = {*self.named_in(settings), *self._meant}
        for name, axis in self.axes.items():
            if len(axis.own.values) > 1 and name not in used:
                self.problems.add(
                    axis.node.key or axis.node,
                    f"matrix.{name}: nothing uses this axis, so its cases would be the same",
                    f"Use ${{{{ {name} }}}} in a value, or remove the axis. To run a case again, use repeat.",
                )

    def choices(self, exclude: Node | None) -> list[Choice]:
        """The combinations that are not excluded, with the first axis changing slowest."""
        sizes = [len(axis.own.values) for axis in self.axes.values()]
        if self.node and prod(sizes) > MAX_RUNS:
            message = f"matrix: the axes multiply to more than {MAX_RUNS:,} cases"
            self.problems.stop(self.node.key or self.node, message, "Use fewer values, or split the experiment.")
        everything = kept = list(product(*map(range, sizes)))
        banned: dict[tuple[int, ...], set[Choice]] = {}
        for node in exclude.items if exclude else ():
            if rule := self._rule(node):
                axes = tuple(sorted(rule))
                banned.setdefault(axes, set()).update(product(*(rule[axis] for axis in axes)))
        for axes, combinations in banned.items():
            pick = itemgetter(*axes)
            picks = combinations if len(axes) > 1 else {index for (index,) in combinations}
            kept = [choice for choice in kept if pick(choice) not in picks]
        if exclude and not kept:
            self.problems.add(exclude.key or exclude, "exclude: no case is left", "Exclude less.")
        return kept or everything

    def _rule(self, node: Node) -> dict[int, set[int]] | None:
        """The indexes that one entry of `exclude` names, by axis."""
        if not isinstance(node.value, dict) or not node.value:
            self.problems.add(node, "exclude: an entry names axes and their values", "Write - {size: 1, threads: 4}.")
            return None
        rule = {}
        for name, child in node.value.items():
            if name not in self.names:
                fix = advice(name, self.names) or "Add a matrix, or remove exclude."
                self.problems.add(child.key or child, f'exclude: "{name}" is not an axis', fix)
            if not (axis := self.axes.get(name)):
                continue
            whole = " ".join(child.texts())
            indexes = set()
            for item in [child] if whole in axis.indexes else child.items or [child]:
                if (text := " ".join(item.texts())) in axis.indexes:
                    indexes.add(axis.indexes[text])
                else:
                    self.problems.add(item, f'exclude: "{text}" is not a value of {name}', advice(text, axis.indexes))
            rule[axis.own.axis] = indexes
        return rule if len(rule) == len(node.value) else None

    def describe(self, node: Node, choice: Choice) -> str:
        """The end of a message about `node`, naming the axis values that went into it."""
        axes = {name: self.axes[name].own for name in self.named_in(node)}
        values = ", ".join(f"{name}={own.texts[choice[own.axis]]}" for name, own in axes.items())
        return f" (where {values})" if values else ""


def _inner(placeholder: str) -> str:
    """Empty for one that is never closed."""
    return placeholder[3:-2].strip() if placeholder.endswith("}}") else ""
