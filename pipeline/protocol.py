"""Reads what our scripts print: lines of a key, a space and a value. docs/architecture.md lists the keys."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field


@dataclass
class Answer:
    lines: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "Answer":
        return cls([(key, value) for key, _, value in (line.partition(" ") for line in text.split("\n")) if key])

    @classmethod
    def stream(cls, lines: Iterable[bytes], until: str, errors: str = "replace") -> Iterator[tuple[str, str]]:
        """Each key and value as it arrives, up to the key `until`. What follows that stays unread."""
        for line in lines:
            key, _, value = line[:-1].decode(errors=errors).partition(" ")
            if key == until:
                return
            if key and line.endswith(b"\n"):
                yield key, value
        raise EOFError(f"the answer ended before `{until}`")

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.lines if name == key]

    def last(self, key: str) -> str | None:
        return next(reversed(self.all(key)), None)

    def nested(self, key: str) -> "Answer":
        """The values of a key, where each is again a key and a value."""
        return self.parse("\n".join(self.all(key)))

    def table(self, key: str) -> dict[str, str]:
        return dict(self.nested(key).lines)

    def sections(self, key: str) -> list[tuple[str, "Answer"]]:
        """Each value of the key with the lines that follow it. The lines before the first come under no value."""
        sections = [("", Answer())]
        for name, value in self.lines:
            if name == key:
                sections.append((value, Answer()))
            else:
                sections[-1][1].lines.append((name, value))
        return sections
