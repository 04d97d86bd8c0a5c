"""The job as Slurm tasks. Each task is the same job script, with a part of the queue."""

import math
import re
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

# More would fill the queue of all users.
_MOST_TASKS = 1000
_ORDINARY_REASONS = "None", "Dependency", "JobArrayTaskLimit"
# These compare the request itself with a limit, so no other job's end and no node's return can lift them.
_NEVER = re.compile(
    r"PartitionTimeLimit|DependencyNeverSatisfied|(QOS|Assoc)Max\w*PerJob(Limit)?|QOSMin\w*NotSatisfied"
)
# These are final for a wrong request, but also appear while nodes are down or accounts are being looked up.
_DOUBTFUL = {"BadConstraints", "InvalidAccount", "InvalidQOS", "PartitionConfig", "PartitionNodeLimit"}
_CHECK_REQUEST = "check `slurm` and `mpi.ranks` against `sinfo` and your limits"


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
        """Parts that need the same resources form a group, which feed.sh submits as the site allows."""
        alike: dict[tuple[str, ...], list[Part]] = {}
        for part in _divide(tasks, settings):
            alike.setdefault(tuple(sbatch_options(part.settings, measures=part.measures)), []).append(part)
        queue, submissions, total = [], [], 0
        for group, members in enumerate(alike.values(), 1):
            size = math.ceil(len(members) / _MOST_TASKS)
            for place, part in enumerate(members):
                queue += [f"{group}-{place // size} {kind} {case} {name}\n" for kind, case, name in part.tasks]
            in_group = math.ceil(len(members) / size)
            options = sbatch_options(members[0].settings, runs=size, measures=members[0].measures)
            assert members[0].settings.slurm
            at_once = members[0].settings.slurm.parallel if members[0].measures else in_group
            submissions.append(f"submit_tasks {group} {in_group} {at_once} {shell.expand_all(options)}\n")
            total += in_group
        files = {**files, "cases/submissions.sh": "".join(submissions), "queue": "".join(queue)}
        self.job.machine.run(calls.call("submit", self.job.variables, total, files=files))

    def follow(self, on_event: OnEvent) -> JobState:
        """Slurm can't be waited on, so this asks: once for all tasks, and less often as the wait grows."""
        began, events, numbers = time.monotonic(), _Events(), count()
        while True:
            state = self.job.state()
            for event in events.since_last(state):
                on_event(next(numbers), event)
            if hopeless := _reason_never_to_start(state):
                self.job.stop()
                fix = f"Ask for what the partition has: {_CHECK_REQUEST}."
                raise PerfplanError(f"{self.job.machine.name}: Slurm can never start this request ({hopeless}).", fix)
            if not state.alive:
                return self._with_last_scans(state)
            time.sleep(min(30, max(0.5, (time.monotonic() - began) / 10)))

    def _with_last_scans(self, state: JobState) -> JobState:
        """Only a controller that saw the job end does this. Later, a change might as well be the user's."""
        if not int(state.answer.last("unfinished") or 0):
            return state
        self.job.machine.run(calls.call("scan", self.job.variables))
        return self.job.state()

    def explain(self, state: JobState) -> PerfplanError | None:
        """The cause is taken from the states that Slurm remembers, or else from its messages in the logs."""
        unfinished, log = int(state.answer.last("unfinished") or 0), state.answer.all("log")
        if (error := super().explain(state)) or not unfinished:
            return error
        if refusal := state.answer.all("refused"):
            message = "\n".join([f"{self.job.machine.name}: Slurm refuses the rest of the request:", *refusal])
            return PerfplanError(message, f"To go on, {_CHECK_REQUEST}. {MEASURES_REST}")
        what = f"{self.job.machine.name}: {unfinished} task(s) of the Slurm job did not finish"
        for lines in [task.state for task in _tasks(state)], log:
            if endings := {ending.replace("-", " ") for ending in map(ending_in, lines) if ending} - {"requeued"}:
                return PerfplanError(f"{what}: {', '.join(sorted(endings))}.", MEASURES_REST)
        fix = f"{MEASURES_REST} The compute nodes must see the scratch folder, {self.job.scratch_dir}."
        return PerfplanError("\n".join([f"{what}, and Slurm does not say why.", *log[-5:]]), fix)

    def describe(self, state: JobState) -> str:
        reasons = ", ".join(dict.fromkeys(_pending(state)))
        return f"{state.job}, pending in Slurm ({reasons})" if reasons else state.job


class _Listed(NamedTuple):
    state: str
    reason: str
    partitions: str = ""


def _tasks(state: JobState) -> list[_Listed]:
    """Those that Slurm remembers."""
    rows = (value.split(" ", 2) for value in state.answer.all("slurm"))
    return [_Listed(task_state, *rest.rsplit("|", 1)) for _, task_state, rest in rows]


def _pending(state: JobState) -> list[str]:
    return [task.reason for task in _tasks(state) if task.state == "PENDING"]


def _reason_never_to_start(state: JobState) -> str | None:
    """A task that may go to several partitions shows the reason of only one."""
    tasks = (task for task in _tasks(state) if task.state == "PENDING" and "," not in task.partitions)
    return next((task.reason for task in tasks if _NEVER.fullmatch(task.reason)), None)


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
        if reasons.keys() & _DOUBTFUL and self._new("doubtful"):
            yield ["note", f"that reason may pass. If it stays, stop the job and {_CHECK_REQUEST}"]
        if state.answer.all("queue-full") and self._new("queue-full"):
            yield ["note", "Slurm takes no more of your jobs at once, so the login node submits the rest as they end"]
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
