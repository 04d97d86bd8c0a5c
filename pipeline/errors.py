"""Expected errors. Each says where, what, and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

MALFORMED = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
"""What a reader raises where its data lacks the shape that it expects."""


def describe(error: Exception) -> str:
    """What one of those says of the data."""
    from pydantic import ValidationError

    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)


class PerfplanError(Exception):
    """A step or run failed."""

    exit_status = 1

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(f"{message}\n{fix}" if fix else message)
        self.message, self.fix = message, fix


class UsageError(PerfplanError):
    """A bad file or call."""

    exit_status = 2


class Obstructed(PerfplanError):
    """A machine lacks something that a case needs, other than room on its disk."""


class MissingStep(UsageError):
    def __init__(self, what: object, step: str) -> None:
        super().__init__(f"{what} has not been through `{step}`.", f"Run `{step}` first, or `run` for all steps.")


@dataclass(frozen=True, order=True)
class Position:
    """A place in an experiment file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    source_line: str


@dataclass(frozen=True, order=True)
class Problem:
    """One mistake in an experiment file."""

    position: Position
    message: str
    fix: str = ""

    def __str__(self) -> str:
        at = self.position
        lines = [
            f"{at.file}:{at.line}:{at.column}: {self.message}",
            f"  {at.line} | {at.source_line}",
            f"  {' ' * len(str(at.line))} | {' ' * (at.column - 1)}^",
        ]
        return "\n".join([*lines, self.fix] if self.fix else lines)


class ExperimentError(UsageError):
    """All the mistakes in an experiment file, in the order of its lines."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n\n".join(map(str, self.problems)))


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for a misspelt name: the likely one, else all there are."""
    choices = list(known)
    if close := get_close_matches(name.lower().replace("_", "-"), choices, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(choices)}." if choices else ""
