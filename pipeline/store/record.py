"""What a result remembers of its plan, its machines and its attempts."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, field_validator

from pipeline.experiment.case import Case, Settings
from pipeline.experiment.values import MAX_RUNS
from pipeline.store.summary import FORMAT, MachineFacts, Origin, RunSummary, Stored
from pipeline.store.watch import Watch

NOT_MEASURED: dict[str, Any] = {
    "symbols": True,
    "show_source": True,
    "ssh": True,
    "compare": True,
    "scaling": True,
    "control_run": True,
    "metrics": True,
    "slurm": {"time", "account", "parallel"},
}
"""The keys that change no measurement, which a result takes from the file as it is now."""


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _without_nul(path: str) -> str:
    if "\0" in path:
        raise ValueError("no path has a NUL")
    return path


_Path = Annotated[str, AfterValidator(_without_nul)]


class SourceFile(NamedTuple):
    path: Path
    digest: str
    executable: bool
    written: int | None = None
    """When the file had last been written as its digest was taken, in nanoseconds."""
    converted: bytes | None = None
    """What is sent in place of the file's own bytes."""


@dataclass(frozen=True)
class Source:
    """An entry of `files`."""

    path: Path
    digest: str
    entries: dict[str, SourceFile | None]
    """By their path in the work folder. A folder is None."""
    left_out: list[str] = field(default_factory=list)
    """What is not copied, by the same paths: perfplan's own results, `.git` and `__pycache__`."""


class Checkout(Stored):
    """The copy of the repository that a case with a `revision` runs in. Its paths start at the repository's top."""

    commit: str
    """In full, or `working-tree`."""
    root: _Path
    """Where the working tree is on the controller."""
    folder: _Path
    """The experiment's."""
    shared: list[str] = []
    """What all revisions may use of the working tree: `keep`, and virtual environments."""
    files: list[str] = []
    """The base names of the entries of `files` that the revision does not have, and that are copied as they are."""
    untracked: dict[str, str] = {}
    """Where those of them that lie in the working tree without being tracked come from, by their path in the copy."""
    edits: dict[str, str] = {}
    """A short digest of the files that are not committed, so that a change can be named."""


def copied_files(settings: Settings, checkout: Checkout | None) -> list[str]:
    """The entries of `files` that come from the disk. A revision brings the others."""
    return [path for path in settings.files if not checkout or Path(path).name in checkout.files]


COPY = "."
"""Stands in `contents` for the copy of the repository."""


class PlannedCase(Case):
    number: int
    contents: dict[str, str]
    """The digest of each entry of `files`, by its base name, and that of the copy under `revision`."""
    work: str | None
    """The name of its work folder, which it shares with the cases of the same files and build."""
    checkout: Checkout | None = None

    repetitions: int = 0
    """How many runs it has so far, where `repeat: auto` has gone beyond its first round."""

    @property
    def run_count(self) -> int:
        return max(self.repetitions, self.settings.rounds[0])

    @property
    def key(self) -> str:
        """Changes with whatever the user set that could change a measurement. Defaults are left out, so a later
        version can add keys."""
        exclude = NOT_MEASURED | {"files": True, "keep": True, "repeat": True}
        settings = self.settings.model_dump(mode="json", exclude=exclude, exclude_defaults=True)
        return digest_of([self.params, self.contents, settings])

    def blank_summary(self, attempt: "Attempt", profiler: str | None) -> RunSummary:
        return RunSummary(
            name=attempt.run.name,
            params=self.params,
            repetition=attempt.run.repetition,
            machine=self.settings.machine,
            revision=self.checkout.commit if self.checkout else None,
            profiler=profiler,
            attempt=attempt.number or None,
        )


class Run(NamedTuple):
    """One repetition of a case. Both count from 1."""

    case: int
    repetition: int

    @property
    def name(self) -> str:
        return f"{self.case:03}-{self.repetition}"


class Attempt(NamedTuple):
    run: Run
    number: int

    @property
    def name(self) -> str:
        """Its folder under `runs/`, in the result and on the machine."""
        return f"{self.run.name}/{self.number}"

    @classmethod
    def of(cls, run: RunSummary) -> "Attempt":
        return cls.named(f"{run.name}/{run.attempt}")

    @classmethod
    def named(cls, name: str) -> "Attempt":
        case, repetition, number = map(int, name.replace("/", "-").split("-"))
        return cls(Run(case, repetition), number)


def interleave(repeats: Mapping[int, int]) -> list[Run]:
    """Each case's first run, then each one's second, so that drift falls on all cases alike.

    The order turns round and moves on from one repetition to the next, so that no case always follows the same other.
    """
    order, runs = list(repeats), []
    for repetition in range(1, max(repeats.values(), default=0) + 1):
        order = [case for case in order if repeats[case] >= repetition]
        runs += [Run(case, repetition) for case in (order if repetition % 2 else order[::-1])]
        order = order if repetition % 2 else [*order[1:], order[0]]
    return runs


def runs_of(cases: Iterable[PlannedCase]) -> list[Run]:
    return interleave({case.number: case.run_count for case in cases})


class MachineRecord(MachineFacts):
    site: _Path
    """The experiment's folder on the machine."""
    surroundings: dict[str, str] = {}
    """A short hash of each variable that the experiment takes from the machine, and where the PATH led."""
    inherited: dict[str, str] = {}
    """A short hash of every variable that the machine had before `init`."""
    watch: Watch = Watch()
    slurm: dict[str, str] = {}
    """What `check` has learnt of the scheduler: where `init` puts its commands, its limits, and our allocation."""
    in_use: bool = False
    """Whether the machine may hold a job or data of this result."""


class Location(Stored):
    computer: str
    path: _Path
    inode: int


class Record(Stored):
    format: int = FORMAT
    id: str
    experiment: _Path
    description: str
    folder: _Path
    """Where the experiment file was."""
    way_to_folder: _Path | None = None
    """The same from the result, for when both have moved."""
    file: _Path = ""
    """The experiment file's name."""
    location: Location | None = None
    """Where the result lay when it last used a machine. A copy of it has no say over what is there."""
    follows: _Path = ""
    """The unfinished result that this one took the place of, because something had changed."""
    changes: list[str] = []
    """What had changed since the result before."""
    assumed_unchanged: list[str] = []
    created: datetime
    origin: Origin
    overrides: list[str]
    cases: list[PlannedCase]
    picked: set[int] = set()
    profilers: dict[int, str] = {}
    """The profiler of each case that has been checked."""
    machines: dict[str, MachineRecord] = {}
    passed: set[int] | None = None
    """The cases that have passed the gate against earlier results, or were accepted. None until it was asked."""
    gate_failure: str = ""
    """Why it did not pass that gate, for the report."""
    reported: bool = False
    finished: bool = False
    """Whether it was reported with every picked run ok. Its measurements then never change."""

    @field_validator("cases")
    @classmethod
    def _are_a_plan(cls, cases: list[PlannedCase]) -> list[PlannedCase]:
        if any(case.number != number for number, case in enumerate(cases, 1)):
            raise ValueError("they are not numbered in order")
        if sum(case.run_count for case in cases) > MAX_RUNS:
            raise ValueError(f"they have more than {MAX_RUNS:,} runs")
        return cases

    @property
    def machines_in_use(self) -> list[str]:
        return [name for name, machine in self.machines.items() if machine.in_use]


class InputFile(Stored):
    signature: str
    digest: str
    written: bool = False
    """Whether it changed while the run went on."""
    declared: bool = False
    """Whether `stdin` or `inputs` names it."""
    prepared: bool = False
    """Whether `before` made it."""


class AttemptRecord(Stored):
    summary: RunSummary
    program: str | None = None
    ended: float = 0
    """When the program ended, by the machine's clock, whatever its window."""
    inputs: dict[str, InputFile] = {}
    nodes: dict[str, dict[str, str]] = {}
    """The facts of the nodes that it was placed on."""
    texts: dict[str, str] = {}
    """For each file and symbol of its hot code, the version that the result keeps, or a word for why there is none."""
    repair: Literal["", "due", "done"] = ""
    """Whether the profiler reads the raw data rightly only after a repair."""
