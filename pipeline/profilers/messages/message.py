"""An entry of the catalogue of messages."""

from enum import Enum, auto
from typing import Literal, NamedTuple

Severity = Literal["fatal", "data-losing", "harmless"]


class Role(Enum):
    """A line's part in the story of a failure."""

    CAUSE = auto()
    CLUE = auto()
    """A cause where something else shows a failure. A healthy run may print it too."""
    SUSPECT = auto()
    """An unlisted error: the cause of a failure that has no better one, and otherwise a warning."""
    SYMPTOM = auto()
    """It often follows from an earlier error."""
    VERDICT = auto()
    """It says no more than that there was a failure."""


class Message(NamedTuple):
    """`lead` and `text` must mean the same to Python and to `grep -E`: no \\d, \\s, (?...) or [[:class:]]."""

    text: str
    """Fastest when it starts with plain letters. Its groups fill the {0}, {1} of `cause` and `fix`."""
    cause: str
    fix: str = ""
    role: Role = Role.CAUSE
    code: str = "profiler-failed"
    driver: bool = False
    """Whether installing the sampling driver again may cure it."""
    severity: Severity = "fatal"
    lead: str = ""
    """What stands before `text`, and tells the tool's lines from the program's."""

    @property
    def pattern(self) -> str:
        return self.lead + self.text


def losing(text: str, cause: str, fix: str, code: str = "profiler-warning") -> Message:
    return Message(text, cause, fix, code=code, severity="data-losing")


def harmless(text: str, cause: str, fix: str = "") -> Message:
    return Message(text, cause, fix, code="profiler-warning", severity="harmless")


def led_by(lead: str, *messages: Message) -> tuple[Message, ...]:
    return tuple(message._replace(lead=lead) for message in messages)
