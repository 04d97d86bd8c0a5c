"""The job as Slurm arrays. Each task is the same job script, with a part of the queue."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pipeline import shell
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs import calls
from pipeline.jobs.job import MEASURES_REST, Job, JobState, Task

# Slurm's default MaxArraySize is 1001.
_LARGEST_ARRAY = 1000
_NEVER = "BadConstraints", "InvalidAccount", "InvalidQOS", "PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit"
_NEVER_PREFIXES, _NEVER_SUFFIXES = ("QOSMax", "AssocMax", "QOSMin"), ("PerJobLimit", "PerJob", "NotSatisfied")

ENDINGS = {
    "time-limit": ("DUE TO TIME LIMIT", "TIMEOUT", "DEADLINE"),
    "node-failure": ("DUE TO NODE FAILURE", "NODE_FAIL", "BOOT_FAIL"),
    "requeued": ("DUE TO JOB REQUEUE",),
    "preempted": ("DUE TO PREEMPTION", "PREEMPTED"),
    "out-of-memory": ("OUT_OF_MEMORY",),
    "cancelled": ("CANCELLED",),
}
"""Slurm's words for each way to cut a task off. Its log says CANCELLED for all of them, so that comes last."""


def ending_in(text: str) -> str | None:
    return next((ending for ending, words in ENDINGS.items() if any(word in text for word in words)), None)


@dataclass(frozen=True)
class Part:
    """Tasks for one allocation."""

    settings: Settings
    tasks: Sequence[Task]
    measures: bool = True


def divide(tasks: Sequence[Task], settings_of: Callable[[int], Settings]) -> list[Part]:
    """A run may land on any node, so each brings its own trial and warm-ups, and is resolved there."""
    trials = {int(case): task for task in tasks if task.kind == "trial" for case in task.name.split(",")}
    parts = []
    for task in (task for task in tasks if task.kind == "measure"):
        settings = settings_of(task.case)
        trial = [trials[task.case]._replace(name=str(task.case))] if task.case in trials else []
        warmups = [task._replace(kind="warmup")] * settings.warmup
        parts.append(Part(settings, [*trial, *warmups, task, task._replace(kind="resolve")]))
    return parts or [Part(settings_of(task.case), [task], measures=False) for task in tasks]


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


def submit(job: Job, parts: Sequence[Part], cases: Mapping[str, str], *, fail_fast: bool = False) -> None:
    """Parts that need the same resources share an array."""
    alike: dict[tuple[str, ...], list[Part]] = {}
    for part in parts:
        alike.setdefault(tuple(sbatch_options(part.settings, measures=part.measures)), []).append(part)
    queue, submissions, count = [], [], 0
    for array, members in enumerate(alike.values(), 1):
        size = math.ceil(len(members) / _LARGEST_ARRAY)
        for place, part in enumerate(members):
            queue += [f"{array}-{place // size} {kind} {case} {name}\n" for kind, case, name in part.tasks]
        last = (len(members) - 1) // size
        options = sbatch_options(members[0].settings, runs=size, measures=members[0].measures)
        assert members[0].settings.slurm
        at_once = members[0].settings.slurm.parallel if members[0].measures else last + 1
        submissions.append(f"submit_array {array} {last} {at_once} {shell.expand_all(options)}\n")
        count += last + 1
    files = job.files({**cases, "submissions": "".join(submissions)}, fail_fast) | {"queue": "".join(queue)}
    job.machine.run(calls.call("submit", job.variables, count, files=files))


def follow_queue(job: Job, on_event: Callable[[int, list[str]], None]) -> JobState:
    """Slurm can't be waited on, so this asks: once for all tasks, and less often as the wait grows."""
    began, events = time.monotonic(), _Events()
    while True:
        state = job.state()
        for event in events.since_last(state):
            on_event(events.count, event)
        if hopeless := next(filter(_can_never_start, state.pending), None):
            job.stop()
            fix = "Ask for what the partition has: check `slurm` and `mpi.ranks` against `sinfo` and your limits."
            raise PerfplanError(f"{job.machine.name}: Slurm can never start this request ({hopeless}).", fix)
        if not state.alive:
            return state
        time.sleep(min(30, max(0.5, (time.monotonic() - began) / 10)))


def explain_unfinished(job: Job, state: JobState) -> PerfplanError:
    """By the states that Slurm remembers, else by its words in the logs."""
    what = f"{job.machine.name}: {state.unfinished_tasks} task(s) of the Slurm job did not finish"
    for lines in [task_state for task_state, _ in state.slurm_tasks], state.log:
        if endings := {ending.replace("-", " ") for ending in map(ending_in, lines) if ending} - {"requeued"}:
            return PerfplanError(f"{what}: {', '.join(sorted(endings))}.", MEASURES_REST)
    fix = f"{MEASURES_REST} The compute nodes must see the scratch folder, {job.site}."
    return PerfplanError("\n".join([f"{what}, and Slurm does not say why.", *state.log[-5:]]), fix)


def _can_never_start(reason: str) -> bool:
    return reason in _NEVER or (reason.startswith(_NEVER_PREFIXES) and reason.endswith(_NEVER_SUFFIXES))


class _Events:
    """Tells the differences between states as the events that a job of our own would log."""

    def __init__(self) -> None:
        self.count = 0
        self._told: set[object] = set()
        self._pending: set[str] = set()
        self._last_end = time.monotonic()

    def since_last(self, state: JobState) -> Iterator[list[str]]:
        for event in self._all(state):
            self.count += 1
            yield event

    def _all(self, state: JobState) -> Iterator[list[str]]:
        done = {attempt: known.verdict for attempt, known in state.attempts.items() if known.verdict != "unfinished"}
        if not self.count:
            self._told |= done.keys() - state.queued
            yield ["queued", str(len(state.queued))]
        reasons = Counter(
            reason for reason in state.pending if reason not in ("None", "Dependency", "JobArrayTaskLimit")
        )
        if reasons.keys() - self._pending:
            yield ["note", "pending in Slurm:", ", ".join(f"{reason} ({count})" for reason, count in reasons.items())]
        self._pending |= reasons.keys()
        yield from (
            ["note", "Slurm requeued a task"] for line in state.log if ending_in(line) == "requeued" and self._new(line)
        )
        yield from (["begin", "measure", attempt.name] for attempt in state.current if self._new(attempt.name))
        for attempt in sorted(filter(self._new, done)):
            began, self._last_end = self._last_end, time.monotonic()
            yield ["end", "measure", attempt.name, done[attempt], str(began), str(self._last_end)]
        yield from (["end", *chore.split(), "failed"] for chore in state.failed_tasks if self._new(chore))

    def _new(self, what: object) -> bool:
        known = what in self._told
        self._told.add(what)
        return not known
