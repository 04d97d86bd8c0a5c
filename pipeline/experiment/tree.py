"""The document as typed: text, lists and mappings that know their place, and the mistakes found in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from pipeline.errors import ExperimentError, Position, Problem
from pipeline.experiment.disk import Disk

MAX_PROBLEMS = 200


@dataclass(frozen=True)
class Source:
    """A file or a `--set`. Relative paths in it start at `folder`."""

    name: str
    lines: list[str]
    folder: Path
    first_line: int = 1
    disk: Disk = field(default_factory=Disk)

    def position(self, line: int, column: int) -> Position:
        """From a line and column that count from 0. A place past the end is the end."""
        if line >= len(self.lines):
            line, column = len(self.lines) - 1, len(self.lines[-1])
        return Position(self.name, self.first_line + line, column + 1, self.lines[line])

    def position_after(self, text: str) -> Position:
        lines = f"{text}^".splitlines()
        return self.position(len(lines) - 1, len(lines[-1]) - 1)


@dataclass(slots=True, eq=False)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    source: Source
    line: int = 0
    column: int = 0
    last_line: int = 0
    unquoted: bool = False
    key: "Node | None" = None

    @property
    def is_null(self) -> bool:
        return self.unquoted and self.value in ("", "~", "null", "Null", "NULL")

    @property
    def entries(self) -> "dict[str, Node]":
        """What a mapping holds, without what `null` removed."""
        pairs = self.value.items() if isinstance(self.value, dict) else ()
        return {key: node for key, node in pairs if not node.is_null}

    @property
    def items(self) -> "list[Node]":
        """A single value stands for a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    @property
    def shape(self) -> str:
        return {str: "a single value", list: "a list", dict: "a mapping"}[type(self.value)]

    def texts(self) -> Iterator[str]:
        if isinstance(self.value, str):
            yield self.value
        else:
            for child in self.value.values() if isinstance(self.value, dict) else self.value:
                yield from child.texts()

    def position(self, token: str = "") -> Position:
        """Where the node starts, or where `token` stands in it."""
        start = self.column
        for line, text in enumerate(self.source.lines[self.line : self.last_line + 1], self.line):
            if (column := text.find(token, start)) >= 0:
                return self.source.position(line, column)
            start = 0
        return self.source.position(self.line, self.column)


class Problems:
    """Collects mistakes, each once. `reported` also counts repeats, to tell whether some step found any."""

    def __init__(self) -> None:
        self.found: set[Problem] = set()
        self.reported = 0

    def add(self, at: Node | Position, message: str, fix: str) -> None:
        self.found.add(Problem(at.position() if isinstance(at, Node) else at, message, fix))
        self.reported += 1
        if len(self.found) >= MAX_PROBLEMS:
            self.raise_any()

    def stop(self, at: Node | Position, message: str, fix: str) -> NoReturn:
        """For a mistake after which nothing more can be checked."""
        self.add(at, message, fix)
        raise ExperimentError(self.found) from None

    def raise_any(self) -> None:
        if self.found:
            raise ExperimentError(self.found) from None
