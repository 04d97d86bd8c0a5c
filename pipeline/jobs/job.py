"""A result's job on one machine: start it, follow it, stop it, and ask where it stands."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pipeline.jobs import calls
from pipeline.machines.machine import Machine
from pipeline.protocol import Answer
from pipeline.store.record import Attempt
from pipeline.store.watch import Listed, Scan

MEASURES_REST = "The same command measures what is left."


class Task(NamedTuple):
    kind: Literal["driver", "mpss", "build", "trial", "warmup", "measure", "resolve"]
    case: int
    name: str = "-"


class AttemptState(NamedTuple):
    verdict: str
    """By exit status alone: ok, failed, or unfinished."""
    sealed: bool


@dataclass
class JobState:
    job: str = "idle"
    """Else alive, or how it ended early: stopped, killed or rebooted."""
    attempts: dict[Attempt, AttemptState] = field(default_factory=dict)
    current: set[Attempt] = field(default_factory=set)
    stamps: set[str] = field(default_factory=set)
    """Those of the work folders that are ready."""
    files: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The signature and digest of each watched path that exists."""
    notes: dict[Attempt, dict[str, str]] = field(default_factory=dict)
    """The files in which each attempt noted its inputs, by name."""
    scans: list[Scan] = field(default_factory=list)
    """What the jobs found changed among the watched files. Known only once the job has ended."""
    disk_full: bool = False
    log: list[str] = field(default_factory=list)

    # These are known under Slurm only.
    unfinished_tasks: int | None = None
    slurm_tasks: list[tuple[str, str]] = field(default_factory=list)
    """The state of each task that Slurm remembers, and its reason."""
    queued: set[Attempt] = field(default_factory=set)
    failed_tasks: list[str] = field(default_factory=list)

    @property
    def under_slurm(self) -> bool:
        return self.unfinished_tasks is not None

    @property
    def pending(self) -> list[str]:
        return [reason for state, reason in self.slurm_tasks if state == "PENDING"]

    @property
    def alive(self) -> bool:
        return self.job == "alive"


@dataclass(frozen=True)
class Job:
    machine: Machine
    site: str
    id: str
    label: str
    """How those who wait for this job's lock hear of it."""
    slurm: Mapping[str, str]

    @property
    def variables(self) -> dict[str, str]:
        folders = {"site": self.site, "job": f"{self.site}/result-{self.id}"}
        return {**folders, "id": self.id, "label": self.label, **self.slurm}

    def state(self, watched: Iterable[str] | None = None) -> JobState:
        """With `watched`, also what these files and the inputs of the attempts there hold now."""
        script = calls.call("state", self.variables, "" if watched is None else "inputs", watched=watched or ())
        return _parse_state(self.machine.run(script))

    def start(self, tasks: Iterable[Task], cases: Mapping[str, str], *, fail_fast: bool = False) -> None:
        files = self.files(cases, fail_fast)
        files["queue"] = "".join(f"{kind} {case} {name}\n" for kind, case, name in tasks)
        self.machine.run(calls.call("start", self.variables, files=files))

    def files(self, cases: Mapping[str, str], fail_fast: bool) -> dict[str, str]:
        return calls.job_files(self.variables | {"fail_fast": "yes" * fail_fast}, cases)

    def follow(self, on_event: Callable[[int, list[str]], None]) -> JobState:
        """Waits for the job's end. Each event comes with its number, and may come more than once."""
        return self.machine.persist(lambda: self._follow(on_event))

    def _follow(self, on_event: Callable[[int, list[str]], None]) -> JobState:
        with self.machine.converse(calls.call("follow", self.variables)) as shell:
            for number, line in enumerate(shell.stdout):
                if line == b"ended\n":
                    break
                if line.endswith(b"\n") and (event := line.decode(errors="replace").split()):
                    on_event(number, event)
            rest = shell.stdout.read().decode(errors="backslashreplace")
        for number, event_text in enumerate(value for key, value in Answer.parse(rest).lines if key == "event"):
            on_event(number, event_text.split())
        return _parse_state(rest)

    def stop(self) -> bool:
        """Whether there was a job to stop."""
        return "stopped" in self.machine.run(calls.call("stop", self.variables))

    def list_jobs(self) -> list[str]:
        """The id of each result that has something in the experiment's folder."""
        return self.machine.run(calls.call("jobs", self.variables)).split()

    def halt(self) -> None:
        self.machine.run(calls.call("halt", self.variables))

    def read(self, file: str, offset: int) -> bytes:
        """A file of the job's folder from an offset on, which counts from the end if negative."""
        return self.machine.read(calls.call("read", self.variables, file, offset))

    def discard(self, attempts: Iterable[Attempt], *, work_folders: bool = False) -> None:
        names = [attempt.name for attempt in attempts]
        self.machine.run(calls.call("discard", self.variables, "all" if work_folders else "", attempts=names))


def parse_listed(line: str) -> tuple[str, Listed]:
    size, changed, accessed, path = line.split(" ", 3)
    return path, Listed(int(size), changed, accessed)


def _parse_state(text: str) -> JobState:
    state = JobState()
    for key, value in Answer.parse(text).lines:
        if key == "job":
            state.job = value
        elif key == "attempt":
            name, verdict, sealed = value.split()
            state.attempts[Attempt.named(name)] = AttemptState(verdict, sealed == "sealed")
        elif key == "current":
            state.current.add(Attempt.named(value))
        elif key.startswith("./"):
            path, _, line = f"{key} {value}".partition(":")
            name, _, file = path.removeprefix("./").rpartition("/")
            notes = state.notes.setdefault(Attempt.named(name), {})
            notes[file] = f"{notes.get(file, '')}{line}\n"
        elif key == "staged":
            state.stamps.update(value.split())
        elif key == "file":
            signature, digest, path = value.split(" ", 2)
            state.files[path] = signature, digest
        elif key == "change":
            kind, _, rest = value.partition(" ")
            if kind == "scan":
                state.scans.append(Scan(calls.seconds(rest.split()[0]), int(rest.split()[1]), []))
            else:
                state.scans[-1].events.append((kind, *parse_listed(rest)))
        elif key == "full":
            state.disk_full = True
        elif key == "unfinished":
            state.unfinished_tasks = int(value)
        elif key == "slurm":
            _, task_state, reason = value.split(" ", 2)
            state.slurm_tasks.append((task_state, reason))
        elif key == "queued":
            state.queued.add(Attempt.named(value))
        elif key == "failed":
            state.failed_tasks.append(value)
        elif key == "log":
            state.log.append(value)
    return state
