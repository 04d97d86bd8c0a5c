"""What every profiler provides."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile


@dataclass(frozen=True)
class Knob:
    """A setting of an analysis: one of `choices`, a number within `bounds`, or else any text."""

    meaning: str
    default: str | None = None
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    whole: bool = False

    def expected(self, text: str) -> str | None:
        """What the value should be, if it isn't."""
        if self.choices and text.lower() not in self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.bounds:
            try:
                number = float(text)
            except ValueError:
                number = math.nan
            if not self.bounds[0] <= number <= self.bounds[1] or (self.whole and not text.isdigit()):
                return "a {}number from {:g} to {:g}".format("whole " * self.whole, *self.bounds)
        return None


SWITCH = ("true", "false")


@dataclass
class Reading:
    profile: Profile | None = None
    findings: list[Finding] = field(default_factory=list)
    elapsed: float | None = None
    """The program's wall time, from a profiler that starts the program itself."""


class Profiler(ABC):
    """A profiler's other half is the shell file of its name, which the job calls."""

    name: ClassVar[str]
    analyses: ClassVar[dict[str, dict[str, Knob]]]
    how_to_install: ClassVar[str] = ""
    exports: ClassVar[tuple[str, ...]] = ()
    """The files that `resolve` makes from the raw data and the binaries."""

    def script(self) -> str:
        return shell.script(__package__, f"{self.name}.sh")

    def knobs(self, settings: Settings) -> dict[str, str]:
        """The case's knobs over the defaults."""
        known = self.analyses[settings.analysis]
        defaults = {name: knob.default for name, knob in known.items() if knob.default is not None}
        return defaults | {name: text.lower() if known[name].choices else text for name, text in settings.knobs.items()}

    @abstractmethod
    def commands(self, settings: Settings) -> dict[str, str]:
        """The case's command lines, by the name of the shell function that runs each."""

    @abstractmethod
    def read(self, folder: Path, settings: Settings) -> Reading:
        """The profile in an attempt's folder. Raises OSError or ValueError where it is missing or damaged."""
