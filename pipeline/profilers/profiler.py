"""What every profiler provides."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pipeline import shell
from pipeline.errors import suggest
from pipeline.experiment.case import Objection, Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.messages.message import Message
from pipeline.protocol import Answer
from pipeline.store.facts import Facts
from pipeline.store.summary import RegionSummary

if TYPE_CHECKING:
    from pipeline.profilers.selftest import Measure, Verdict


class Draft(NamedTuple):
    """An experiment file in the making, with a note on all that differs from the command line."""

    keys: dict[str, Any]
    notes: list[str]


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

_VARIABLE = re.compile(r'( ?)"?\$\{?pp_(\w+)(?:[^ }]*\}"?)?')
_TRIAL_SECONDS = 60
_NOT_IN_TRIAL = (
    *("stdin", "inputs", "outputs", "environment", "before", "after", "exit_codes", "data_limit", "mpi"),
    *("delay", "region", "load"),
)


@dataclass
class Reading:
    profile: Profile | None = None
    findings: list[Finding] = field(default_factory=list)
    expects_functions: bool = True
    """If not set, the analysis only counts, and a profile without samples is in order."""
    elapsed: float | None = None
    """The program's wall time, from a profiler that starts the program itself."""
    regions: list[RegionSummary] = field(default_factory=list)
    """The regions that the profiler has timed itself."""
    needs_repair: bool = False
    """Whether the raw data must go through the profiler's `repair` and be resolved again."""
    why_nameless: dict[str, str] = field(default_factory=dict)
    """By module, why it may lack names and what to do, where the profiler knows."""

    @property
    def is_empty(self) -> bool:
        return not self.profile or (self.expects_functions and not self.profile.total)


class Imported(NamedTuple):
    source: str
    """The profiler, or the format where that does not tell."""
    cases: list[tuple[dict[str, str], Reading]]
    notes: tuple[str, ...] = ()


class Target(NamedTuple):
    """A device beside the machine, which a profiler reaches. docs/architecture.md lists its shell functions."""

    name: str
    runs_program: bool
    """Whether the program starts on the device. If not, it starts on the machine and uses the device."""
    environment: dict[str, str]
    """The variables that the program needs there, unless the case sets them."""
    task_script: str
    """The profiler's shell file that every task of the case loads."""
    path_script: str
    """The profiler's shell file that reads the device's paths."""


Export = Callable[[Settings, Path], None]
"""Runs the profiler's export on this computer, in a folder that is laid out like an attempt's."""
Obstacle = tuple[str, str]
"""What stands in the way, and what to do."""
NO_SUDO = "`setup` needs root, and `sudo -n` is refused.", "Allow sudo without a password, or remove `setup`."


class Profiler(ABC):
    """All that the rest of perfplan knows of a profiler. Its other half is the shell file of its name."""

    name: ClassVar[str]
    analyses: ClassVar[dict[str, dict[str, Knob]]]
    executables: ClassVar[tuple[str, ...]] = ()
    launchers: ClassVar[tuple[str, ...]] = ()
    """Patterns for the helpers that it may end up measuring in place of the program."""
    how_to_install: ClassVar[str] = ""
    attaches_to: ClassVar[tuple[str, ...]] = ("process", "system")
    starts_program: ClassVar[bool] = False
    """Whether it starts the program itself. If not, it attaches to one that the job starts and times."""
    exports: ClassVar[tuple[str, ...]] = ()
    """The files that `resolve` makes from the raw data and the binaries."""
    accepts_unlisted: ClassVar[bool] = False
    """Whether it is left to judge the analyses and knobs that `analyses` lacks."""
    is_exclusive: ClassVar[bool] = False
    """Whether `auto` tries no other where this one applies."""
    awaits_quiet: ClassVar[bool] = False
    """Whether its shell calls `await_quiet` before it lets the program go, so that a resolve may overlap its start."""
    is_fragile: ClassVar[bool] = False
    """Whether it must pass its trial again even where an earlier result chose it."""
    reads_binaries: ClassVar[bool] = True
    """Whether its names come from binaries. If not, its trial needs the case's own interpreter."""
    why_unseen: ClassVar[str] = "Sample more often, or try another profiler."
    """What to do when the profile covers little of the CPU time."""
    messages: ClassVar[tuple[Message, ...]] = ()
    """What it is known to print."""
    vague_messages: ClassVar[tuple[Message, ...]] = ()
    """The messages that are tried after all others, since they match much."""
    placeholders: ClassVar[dict[str, str]] = {}
    """What `plan` shows for the variables that its shell file puts into its command line."""

    def applies(self, settings: Settings, *, python: bool) -> bool:
        """Whether `auto` considers it."""
        return settings.card is None

    def has_window(self, settings: Settings) -> bool:
        """Whether it can keep to the stretches of a run that `region`, `load` and pauses leave."""
        return False

    def allows_load(self, settings: Settings) -> bool:
        return self.has_window(settings)

    def tool_to_lend(self) -> Path | None:
        """Its executable on this computer, if a machine that lacks it can use a copy."""
        return None

    def obstacles(self, settings: Settings, probe: Answer) -> Iterator[Obstacle]:
        """What its part of the probe has found that stops a run."""
        yield from ()

    def cautions(self, settings: Settings, probe: Answer) -> Iterator[str]:
        """What its part of the probe has found that may spoil a run."""
        yield from self.notes(settings)

    def trial_advice(self, settings: Settings, *, hung: bool) -> str:
        return "Check `analysis`, `knobs` and `profiler-args`."

    def setup_steps(self, settings: Settings) -> dict[str, str]:
        """The steps that `setup` allows, each with what it does as root. A step is the shell file of its name."""
        return {}

    def root_commands(self, settings: Settings) -> list[str]:
        """All that those steps may run as root."""
        return []

    def command_lines(self, settings: Settings) -> list[str]:
        """How it is started, for people to read. Capitals stand for what only the machine knows."""
        shown = settings.model_copy(update={"command": ("PROGRAM",) * bool(settings.command)})
        values = {"pid": "PID", "attached": "PID", "dir": "RUN", "run_dir": "RUN"} | self.placeholders
        values |= self.variables(settings)
        starts = ("".join(body) for name, body in self.commands(shown).items() if name.startswith("exec_"))
        lines = (re.sub(r"^.*?exec (setsid )?", "", start).replace(' "$@"', "") for start in starts)

        def fill(variable: re.Match[str]) -> str:
            return variable[1] + value if (value := values.get(variable[2])) else ""

        return [_VARIABLE.sub(fill, line) for line in lines]

    def expected_seconds(self, facts: Facts) -> float:
        """How much of the program's CPU time it should have seen."""
        return facts.cpu_time or 0

    def peak_memory(self, facts: Facts) -> int | None:
        """The program's peak without the profiler's own memory, where the two can be told apart."""
        return facts.peak_memory

    def findings(self, settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
        """Its own checks of a profile, beyond those that every profile gets."""
        yield from ()

    def import_path(self, path: Path, export: Export) -> Imported | None:
        """Reads a recording of its own. Raises ValueError for a damaged one."""
        return None

    def import_report(self, data: bytes) -> Imported | None:
        """Reads text that is in none of the common formats, or raises ValueError to say why not."""
        return None

    def translate(self, words: list[str]) -> Draft | None:
        """The experiment that equals one of its own command lines."""
        return None

    def selftest(self, measure: "Measure") -> "Iterator[Verdict] | None":
        """Checks all that perfplan relies on it for, if our own tests can't run the real tool."""
        return None

    def target(self, settings: Settings) -> Target | None:
        """The case's device, if this is the profiler that reaches it."""
        return None

    def script(self) -> str:
        return shell.script(type(self).__module__.rpartition(".")[0], f"{self.name}.sh")

    def scripts(self) -> dict[str, str]:
        """All shell files of its folder, by name. A job gets them only if one of its cases needs this profiler."""
        return shell.scripts(type(self).__module__.rpartition(".")[0]) | {f"{self.name}.sh": self.script()}

    def knobs(self, settings: Settings) -> dict[str, str]:
        """The case's knobs over the defaults."""
        known = self.analyses[settings.analysis]
        defaults = {name: knob.default for name, knob in known.items() if knob.default is not None}
        return defaults | {name: text.lower() if known[name].choices else text for name, text in settings.knobs.items()}

    def objections(self, settings: Settings, version: str = "") -> list[Objection]:
        """Why it can't serve a case. `version` is what it prints of itself, once that is known."""
        return list(self._objections(settings))

    def notes(self, settings: Settings) -> list[str]:
        """Remarks on settings that are allowed, but may not do what their author means."""
        return []

    def unlisted(self, settings: Settings) -> bool:
        known = self.analyses.get(settings.analysis)
        return known is None or not settings.knobs.keys() <= known.keys()

    def resembles(self, settings: Settings) -> bool:
        """Whether the analysis and all knobs are this profiler's, or misspellings of them."""
        meant = get_close_matches(settings.analysis, self.analyses, n=1, cutoff=0.8)
        known = self.analyses[meant[0]] if meant else None
        return known is not None and all(get_close_matches(knob, known, cutoff=0.8) for knob in settings.knobs)

    def trial(self, settings: Settings) -> Settings | None:
        """The case turned into a tiny collection of awk. Some profilers would crash on a shell."""
        system_wide = settings.attach == "system"
        return settings.model_copy(
            update={
                **{key: Settings.model_fields[key].default for key in _NOT_IN_TRIAL},
                "command": () if system_wide else ("awk", "BEGIN { while (i < 100000) i++ }"),
                "attach": "system" if system_wide else None,
                "duration": 0.1 if system_wide else None,
                "timeout": min(settings.timeout or _TRIAL_SECONDS, _TRIAL_SECONDS),
            }
        )

    def variables(self, settings: Settings) -> dict[str, str]:
        """What its shell file needs to know of a case."""
        return {}

    def repair(self, folder: Path, copy: Path) -> None:
        """Adds to a copy of an attempt's folder what its export needs, after `read` has asked for a repair."""
        raise ValueError(f"{self.name} has no repair")

    def _objections(self, settings: Settings) -> Iterator[Objection]:
        if settings.card is not None:
            yield Objection(("profiler",), f"{self.name} can't measure a card", "Leave the key out.")
        if settings.attach and ("system" if settings.attach == "system" else "process") not in self.attaches_to:
            yield Objection(("attach",), f"profiler {self.name} can't attach to this", "Leave `profiler` out.")
        known = self.analyses.get(settings.analysis)
        if known is None:
            message = f'{self.name} has no analysis "{settings.analysis}"'
            yield Objection(("analysis",), message, suggest(settings.analysis, self.analyses))
        for name, text in settings.knobs.items() if known else ():
            assert known
            if name not in known:
                message = f"{settings.analysis} under {self.name} has no such knob"
                yield Objection(("knobs", name), message, suggest(name, known), at_key=True)
            elif expected := known[name].expected(text):
                yield Objection(("knobs", name), f'"{text}" is not {expected}', known[name].meaning)

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        """The case's command lines, by the name of the shell function that runs them."""
        return {}

    @abstractmethod
    def read(self, folder: Path, settings: Settings) -> Reading:
        """The profile in an attempt's folder. Raises OSError or ValueError where it is missing or damaged."""
