"""The job as Slurm arrays. Each task is the same job script, with a part of the queue."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from pipeline import shell
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs import calls
from pipeline.jobs.job import JobState, Task
from pipeline.jobs.runner import MEASURES_REST, OnEvent, Runner
from pipeline.jobs.slurm_states import ending_in
from pipeline.store.record import Attempt

# Slurm's default MaxArraySize is 1001.
_LARGEST_ARRAY = 1000
_ORDINARY_REASONS = "None", "Dependency", "JobArrayTaskLimit"
_NEVER = "BadConstraints", "InvalidAccount", "InvalidQOS", "PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit"
_NEVER_PREFIXES, _NEVER_SUFFIXES = ("QOSMax", "AssocMax", "QOSMin"), ("PerJobLimit", "PerJob", "NotSatisfied")


class Part(NamedTuple):
    """Tasks for one allocation."""

    settings: Settings
    tasks: Sequence[Task]
    measures: bool = True


def _divide(tasks: Sequence[Task], settings_of: Mapping[int, Settings]) -> list[Part]:
    """A run may land on any node, so each brings its own trial and warm-ups, and is resolved there."""
    trials = {int(case): task for task in tasks if task.kind == "trial" for case in task.name.split(",")}
    parts = []
    for task in (task for task in tasks if task.kind == "measure"):
        settings = settings_of[task.case]
        trial = [trials[task.case]._replace(name=str(task.case))] if task.case in trials else []
        warmups = [task._replace(kind="warmup")] * settings.warmup
        parts.append(Part(settings, [*trial, *warmups, task, task._replace(kind="resolve")]))
    return parts or [Part(settings_of[task.case], [task], measures=False) for task in tasks]


def sbatch_options(settings: Settings, *, runs: int = 1, measures: bool = True) -> list[str]:
    """The user's own options come last, and so win."""
    slurm = settings.slurm
    assert slurm
    ranks = settings.mpi.ranks if settings.mpi and measures and settings.card is None else 1
    options = {
        "partition": slurm.partition,
        "account": slurm.account,
        "time": slurm.time and math.ceil(runs * slurm.time / 60),
        "nodes": slurm.nodes if measures else 1,
        "ntasks": ranks,
    }
    words = [shell.escape(f"--{name}={value}") for name, value in options.items() if value]
    return [*words, *["--exclusive"] * (slurm.exclusive and measures), *slurm.options]


class Slurm(Runner):
    name = "slurm"

    def start(self, tasks: Sequence[Task], settings: Mapping[int, Settings], files: Mapping[str, str]) -> None:
        """Parts that need the same resources share an array."""
        alike: dict[tuple[str, ...], list[Part]] = {}
        for part in _divide(tasks, settings):
            alike.setdefault(tuple(sbatch_options(part.settings, measures=part.measures)), []).append(part)
        queue, submissions, total = [], [], 0
        for array, members in enumerate(alike.values(), 1):
            size = math.ceil(len(members) / _LARGEST_ARRAY)
            for place, part in enumerate(members):
                queue += [f"{array}-{place // size} {kind} {case} {name}\n" for kind, case, name in part.tasks]
            last = (len(members) - 1) // size
            options = sbatch_options(members[0].settings, runs=size, measures=members[0].measures)
            assert members[0].settings.slurm
            at_once = members[0].settings.slurm.parallel if members[0].measures else last + 1
            submissions.append(f"submit_array {array} {last} {at_once} {shell.expand_all(options)}\n")
            total += last + 1
        files = {**files, "cases/submissions.sh": "".join(submissions), "queue": "".join(queue)}
        self.job.machine.run(calls.call("submit", self.job.variables, total, files=files))

    def follow(self, on_event: OnEvent) -> JobState:
        """Slurm can't be waited on, so this asks: once for all tasks, and less often as the wait grows."""
        began, events, numbers = time.monotonic(), _Events(), count()
        while True:
            state = self.job.state()
            for event in events.since_last(state):
                on_event(next(numbers), event)
            if hopeless := next(filter(_can_never_start, _pending(state)), None):
                self.job.stop()
                fix = "Ask for what the partition has: check `slurm` and `mpi.ranks` against `sinfo` and your limits."
                raise PerfplanError(f"{self.job.machine.name}: Slurm can never start this request ({hopeless}).", fix)
            if not state.alive:
                return state
            time.sleep(min(30, max(0.5, (time.monotonic() - began) / 10)))

    def explain(self, state: JobState) -> PerfplanError | None:
        """The cause is taken from the states that Slurm remembers, or else from its messages in the logs."""
        unfinished, log = int(state.answer.last("unfinished") or 0), state.answer.all("log")
        if (error := super().explain(state)) or not unfinished:
            return error
        what = f"{self.job.machine.name}: {unfinished} task(s) of the Slurm job did not finish"
        for lines in [task_state for task_state, _ in _tasks(state)], log:
            if endings := {ending.replace("-", " ") for ending in map(ending_in, lines) if ending} - {"requeued"}:
                return PerfplanError(f"{what}: {', '.join(sorted(endings))}.", MEASURES_REST)
        fix = f"{MEASURES_REST} The compute nodes must see the scratch folder, {self.job.scratch_dir}."
        return PerfplanError("\n".join([f"{what}, and Slurm does not say why.", *log[-5:]]), fix)

    def describe(self, state: JobState) -> str:
        reasons = ", ".join(dict.fromkeys(_pending(state)))
        return f"{state.job}, pending in Slurm ({reasons})" if reasons else state.job


def _tasks(state: JobState) -> list[list[str]]:
    """The state of each task that Slurm remembers, and its reason."""
    return [value.split(" ", 2)[1:] for value in state.answer.all("slurm")]


def _pending(state: JobState) -> list[str]:
    return [reason for task_state, reason in _tasks(state) if task_state == "PENDING"]


def _can_never_start(reason: str) -> bool:
    return reason in _NEVER or (reason.startswith(_NEVER_PREFIXES) and reason.endswith(_NEVER_SUFFIXES))


class _Events:
    """Tells the differences between states as the events that a job of our own would log."""

    def __init__(self) -> None:
        self._told: set[object] = set()
        self._pending: set[str] = set()
        self._last_end = time.monotonic()

    def since_last(self, state: JobState) -> Iterator[list[str]]:
        done = {attempt: known.verdict for attempt, known in state.attempts.items() if known.verdict != "unfinished"}
        if self._new("queued"):
            queued = set(map(Attempt.named, state.answer.all("queued")))
            self._told |= done.keys() - queued
            yield ["queued", str(len(queued))]
        reasons = Counter(reason for reason in _pending(state) if reason not in _ORDINARY_REASONS)
        if reasons.keys() - self._pending:
            yield ["note", "pending in Slurm:", ", ".join(f"{reason} ({tasks})" for reason, tasks in reasons.items())]
        self._pending |= reasons.keys()
        for line in state.answer.all("log"):
            if ending_in(line) == "requeued" and self._new(line):
                yield ["note", "Slurm requeued a task"]
        yield from (["begin", "measure", attempt.name] for attempt in state.current if self._new(attempt.name))
        for attempt in sorted(filter(self._new, done)):
            began, self._last_end = self._last_end, time.monotonic()
            yield ["end", "measure", attempt.name, done[attempt], str(began), str(self._last_end)]
        yield from (["end", *task.split(), "failed"] for task in state.answer.all("failed") if self._new(task))

    def _new(self, what: object) -> bool:
        known = what in self._told
        self._told.add(what)
        return not known
