"""Reads what our scripts print: lines of a key, a space and a value. docs/architecture.md lists the keys."""

from dataclasses import dataclass, field


@dataclass
class Answer:
    lines: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "Answer":
        return cls([(key, value) for key, _, value in (line.partition(" ") for line in text.split("\n")) if key])

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.lines if name == key]

    def last(self, key: str) -> str | None:
        return next(reversed(self.all(key)), None)

    def table(self, key: str) -> dict[str, str]:
        """For the keys whose value is again a key and a value."""
        return dict(self.parse("\n".join(self.all(key))).lines)
