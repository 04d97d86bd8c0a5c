"""A result's job on one machine: ask where it stands, read its files, and stop it. A runner starts it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.jobs import calls
from pipeline.machines.machine import Machine
from pipeline.protocol import Answer
from pipeline.store.record import Attempt
from pipeline.store.watch import Listed, Scan


class Task(NamedTuple):
    kind: str
    """One of build, trial, warmup, measure, early-resolve and resolve, or the name of a profiler's set-up step."""
    case: int
    name: str = "-"


class AttemptState(NamedTuple):
    verdict: str
    """By exit status alone: ok, failed, or unfinished."""
    sealed: bool


@dataclass
class JobState:
    job: str = "idle"
    """One of idle and alive, or how the job ended early: stopped, killed or rebooted."""
    runner: str = "direct"
    attempts: dict[Attempt, AttemptState] = field(default_factory=dict)
    current: set[Attempt] = field(default_factory=set)
    stamps: set[str] = field(default_factory=set)
    """The stamps of the work folders that are ready."""
    files: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The signature and digest of each watched path that exists."""
    notes: dict[Attempt, dict[str, str]] = field(default_factory=dict)
    """The files in which each attempt noted its inputs, by name."""
    scans: list[Scan] = field(default_factory=list)
    """What the jobs found changed among the watched files. Known only once the job has ended."""
    answer: Answer = field(default_factory=Answer)
    """All that the machine said, including the keys that only the job's runner reads."""

    @classmethod
    def read(cls, answer: Answer) -> "JobState":
        state = cls(answer.last("job") or "idle", answer.last("runner") or "direct", answer=answer)
        for name, verdict, sealed in map(str.split, answer.all("attempt")):
            state.attempts[Attempt.named(name)] = AttemptState(verdict, sealed == "sealed")
        state.current = set(map(Attempt.named, answer.all("current")))
        state.stamps = set(" ".join(answer.all("staged")).split())
        for signature, digest, path in (value.split(" ", 2) for value in answer.all("file")):
            state.files[path] = signature, digest
        for name, file, line in (value.split(" ", 2) for value in answer.all("noted")):
            notes = state.notes.setdefault(Attempt.named(name), {})
            notes[file] = f"{notes.get(file, '')}{line}\n"
        for head, scan in answer.nested("change").sections("scan")[1:]:
            time, case = head.split()
            events = [(kind, *parse_listed(value)) for kind, value in scan.lines]
            state.scans.append(Scan(calls.seconds(time), int(case), events))
        return state

    @property
    def alive(self) -> bool:
        return self.job == "alive"


@dataclass(frozen=True)
class Job:
    machine: Machine
    scratch_dir: str
    id: str
    label: str
    """How those who wait for this job's lock hear of it."""
    slurm: Mapping[str, str]
    path_script: str = ""
    """The shell that reads the paths of the cases' targets."""

    @property
    def variables(self) -> dict[str, str]:
        folders = {"scratch_dir": self.scratch_dir, "job": f"{self.scratch_dir}/result-{self.id}"}
        return {**folders, "id": self.id, "label": self.label, **self.slurm}

    def state(self, watched: Iterable[str] | None = None) -> JobState:
        """With `watched`, also what these files and the inputs of the attempts there hold now."""
        script = calls.call("state", self.variables, "" if watched is None else "inputs", watched=watched or ())
        return JobState.read(Answer.parse(self.machine.run(self.path_script + script)))

    def stop(self) -> bool:
        """Whether there was a job to stop."""
        return bool(self._ask("stop").all("stopped"))

    def list_jobs(self) -> list[str]:
        """The id of each result that has something in the experiment's folder."""
        return self._ask("jobs").all("result")

    def halt(self) -> None:
        self._ask("halt")

    def proceed(self) -> None:
        self._ask("proceed")

    def cut(self) -> bool:
        """Interrupts the program, and keeps its run. Says whether one was running."""
        return bool(self._ask("cut").all("cut"))

    def read(self, file: str, offset: int, *, unmasked: bool = False) -> bytes:
        """A file of the job's folder from an offset on, which counts from the end if negative."""
        return self.machine.read(calls.call("read", self.variables, file, offset, "unmasked" * unmasked))

    def read_all(self, file: str, *, unmasked: bool = False) -> Iterator[bytes]:
        offset = 0
        while piece := self.read(file, offset, unmasked=unmasked):
            offset += len(piece)
            yield piece

    def discard(self, attempts: Iterable[Attempt], *, work_folders: bool = False) -> None:
        names = [attempt.name for attempt in attempts]
        self.machine.run(calls.call("discard", self.variables, "all" if work_folders else "", attempts=names))

    def _ask(self, call: str) -> Answer:
        return Answer.parse(self.machine.run(calls.call(call, self.variables)))


def parse_listed(line: str) -> tuple[str, Listed]:
    size, changed, accessed, path = line.split(" ", 3)
    return path, Listed(int(size), changed, accessed)
