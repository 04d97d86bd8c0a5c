"""What can be wrong with a run, under codes that stay the same."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    fix: str
