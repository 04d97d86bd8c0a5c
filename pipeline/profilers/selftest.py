"""What a profiler's `selftest` works with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.profile.model import Profile
from pipeline.profile.source import Code
from pipeline.store.summary import RunSummary


@dataclass
class Seen:
    """How an experiment of one run went."""

    run: RunSummary
    """It is pending if an obstacle came first."""
    error: str = ""
    version: str = ""
    """The profiler's own text."""
    folder: Path | None = None
    profile: Profile = field(default_factory=Profile)
    code: Code = field(default_factory=Code)
    shared: dict[str, Any] = field(default_factory=dict)
    """What the profiler adds to the report. It must tell nothing of the user or the machine."""


class Verdict(NamedTuple):
    claim: str
    holds: bool | None
    """None if this machine can't try it."""
    seen: Seen


Measure = Callable[[dict[str, Any]], Seen]
"""Runs the experiment that has these keys."""
