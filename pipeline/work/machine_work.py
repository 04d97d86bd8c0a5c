"""The part of a result that one machine measures, and the job that does it."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.errors import PerfplanError
from pipeline.jobs.calls import CaseScript, job_files
from pipeline.jobs.case_script import case_script, find_target
from pipeline.jobs.job import Job, JobState, Task
from pipeline.jobs.listing import MOST_FILES
from pipeline.jobs.runner import Runner
from pipeline.jobs.runners import RUNNERS, runner_for
from pipeline.protocol import Answer
from pipeline.store.record import Attempt, PlannedCase, digest_of
from pipeline.store.result import Result
from pipeline.store.series import Series
from pipeline.store.watch import Snapshot
from pipeline.work.session import Session
from pipeline.work.snapshots import edited, packages, take_snapshot, without_others_outputs
from pipeline.work.status import measured_on


class SetupTask(NamedTuple):
    """A task of the job that is no run."""

    kind: str
    script: str

    @property
    def case(self) -> int:
        return int(self.script.removeprefix("trial-"))


def job_of(session: Session, result: Result, machine: str) -> Job:
    record = result.record
    label = f"{record.experiment}/{result.path.resolve().name}".replace("\n", " ")
    cases = [case.settings for case in record.cases if case.settings.machine == machine]
    targets = map(find_target, {settings.target: settings for settings in cases}.values())
    path_script = "".join({files.get(target.path_script, "") for target, files in targets})
    known = record.machines[machine]
    return Job(session.machine(cases[0]), known.site, job_id(result, machine), label, known.slurm, path_script)


def job_id(result: Result, machine: str) -> str:
    """Two names may lead to one node or one Slurm, where a job knows its processes and tasks by its id."""
    return digest_of([result.record.id, machine])[:12]


@dataclass
class MachineWork:
    session: Session
    result: Result
    name: str
    cases: list[PlannedCase]
    """The machine's cases that `--only` picks."""
    state: JobState
    stamps: dict[int, str] = field(default_factory=dict)
    """For each case with a work folder, the stamp that a finished build leaves there."""
    failed: dict[SetupTask, None] = field(default_factory=dict)
    """The builds, trials and set-up steps that failed in the last job."""
    to_lend: set[str] = field(default_factory=set)
    """The profilers that the machine still has to get from us."""
    attached: bool = False
    """Whether this command found the job already under way."""
    may_measure: bool = True
    """Whether the command may start runs. If not, it only waits for a job that is under way."""
    tracks_files: bool = True
    known_files: Snapshot = field(default_factory=dict)
    """The latest look at the watched files, whose digests needn't be taken again."""
    written_earlier: set[str] = field(default_factory=set)
    """The files that changed during the jobs whose runs `--reuse` has taken over."""
    on_failure: Callable[[], None] = lambda: None
    """Called when a run fails."""
    _judged_cases: set[int] = field(default_factory=set)
    """After each run of these, the job that this command started waits for its judgement."""
    _starting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def job(self) -> Job:
        return job_of(self.session, self.result, self.name)

    @property
    def runner(self) -> Runner:
        return RUNNERS[self.state.runner](self.job)

    @property
    def was_cut_short(self) -> bool:
        """Whether the job that this command attached to ended badly. It is then not started again unasked."""
        return not self.may_measure or (self.attached and bool(self.failed or self.runner.explain(self.state)))

    def note(self, text: str, *, routine: bool = False) -> None:
        progress = self.session.progress
        (progress.routine if routine else progress.note)(text if self.name == "local" else f"{self.name}: {text}")

    def note_waiting(self, holder: str) -> None:
        self.note(f"waiting for {holder}")

    def unstaged(self) -> list[PlannedCase]:
        return [case for case in self.cases if case.work and self.stamps[case.number] not in self.state.stamps]

    def unfetched(self) -> list[Attempt]:
        return sorted(self.state.attempts.keys() - self.result.attempts.copy().keys())

    def mark_in_use(self, in_use: bool) -> None:
        machine = self.result.record.machines[self.name]
        if machine.in_use != in_use:
            machine.in_use = in_use
            self.result.save()

    def take_in_scans(self) -> None:
        if self.result.record.machines[self.name].watch.add(self.state.scans):
            self.result.save()

    def take_snapshot(self, *, after_build: bool = False) -> None:
        if not self.tracks_files:
            return
        machine = self.result.record.machines[self.name]
        self.take_in_scans()
        self.mark_in_use(machine.in_use or not after_build)
        files = take_snapshot(self.job, machine.watch, self.known_files, after_build=after_build)
        # The earlier runs and builds stand for the files as they were last seen. This snapshot would hide an edit.
        edits = [] if after_build else self._edits(files)
        if edits and (self.state.attempts or measured_on(self.result, self.name)):
            raise PerfplanError(f"{edits[0]} changed just before the job.", "Give the command again.")
        # Without earlier runs nothing is mixed. The next command sees the edit, unless the job shows it to be a log's.
        self.known_files, machine.packages = files | {path: self.known_files[path] for path in edits}, packages(files)
        if not machine.watch.is_complete:
            self.note(f"note: the project has over {MOST_FILES:,} files, so a later command can't tell what changed")
        self.result.save_snapshot(self.name, self.known_files)
        self.result.save()

    def _edits(self, files: Snapshot) -> list[str]:
        if self.name not in self.result.snapshots or self.session.request.assume_unchanged:
            return []
        watch = self.result.record.machines[self.name].watch
        paths = [path for path in edited(watch, self.known_files, files) if path not in self.written_earlier]
        return without_others_outputs(Series.at(self.result.path.parent), paths, files)

    def start(self, tasks: Iterable[Task], scripts: Mapping[Any, CaseScript] | None = None) -> None:
        """`scripts` are those beside, or in place of, the cases' own."""
        tasks = list(tasks)
        scripts = {str(name): script for name, script in (scripts or {}).items()}
        for number in {task.case for task in tasks if str(task.case) not in scripts}:
            scripts[str(number)] = self.script(self.result.case(number), self.result.record.profilers[number])
        settings = {task.case: self.result.case(task.case).settings for task in tasks}
        runner = runner_for(tasks[0], settings[tasks[0].case], self.job)
        request = self.session.request
        judges = request.fail_fast and not request.detach
        self._judged_cases = {number for number, one in settings.items() if judges and one.expect and not one.slurm}
        options = {
            "fail_fast": "yes" * request.fail_fast,
            "judged_cases": " ".join(map(str, self._judged_cases)),
            "input": request.stdin,
        }
        files = job_files(self.job.variables | options, scripts)
        # Recorded first, so that no job is ever running unknown to its result.
        self.mark_in_use(True)
        with self._starting:
            if self.session.cancelled.is_set():
                raise PerfplanError(f"Nothing more was started on {self.name}.")
            runner.start(tasks, settings, files)
        self.state.job, self.state.runner, self.state.answer = "alive", runner.name, Answer()
        if self.session.halted.is_set():
            self.job.halt()

    def stop(self) -> bool:
        with self._starting:
            return self.job.stop()

    def follow(self) -> bool:
        """Waits until the job has ended, in whatever way. Says whether it had anything to tell."""
        seen, told, job = -1, False, self.job
        self.failed.clear()

        def on_event(number: int, event: list[str]) -> None:
            nonlocal seen, told
            if number > seen:
                seen, told = number, told or event[0] == "note"
                self.session.on_event(job, event)
                self._show(event)
                if event[:2] == ["end", "measure"]:
                    self._judge(*event[2:4])

        self.state = self.runner.follow(on_event)
        if self.session.cancelled.is_set():
            raise PerfplanError(f"The job on {self.name} was interrupted.")
        if self.state.answer.all("full"):
            fix = "Free some space there. The same command then goes on."
            raise PerfplanError(f"{self.name}: the disk of the scratch folder {self.job.scratch_dir} is full.", fix)
        if error := self.runner.explain(self.state):
            self.session.errors.append(error)
        return told

    def script(self, case: PlannedCase, profiler: str) -> CaseScript:
        return case_script(case, self.result.record.folder, [profiler])

    def output_of(self, task: SetupTask) -> str:
        return self.job.read(f"tasks/{task.kind}-{task.script}/shell.log", -30_000).decode(errors="replace").rstrip()

    def _judge(self, attempt: str, verdict: str) -> None:
        case = self.result.case(Attempt.named(attempt).run.case)
        if verdict == "failed":
            self.on_failure()
        elif case.number in self._judged_cases:
            from pipeline.work.expectations import is_as_expected

            (self.job.proceed if is_as_expected(self.job, attempt, case.settings) else self.on_failure)()

    def _show(self, event: list[str]) -> None:
        progress = self.session.progress
        match event:
            case ["waiting", *holder]:
                self.note_waiting(" ".join(holder))
            case ["queued", count]:
                progress.expect(self.name, int(count))
            case ["begin", "measure" | "warmup" as kind, name]:
                progress.begin(self.name, self._describe(kind, name))
            case ["end", "measure" | "warmup" as kind, name, verdict, began, ended]:
                progress.end(self.name, self._describe(kind, name), verdict, float(ended) - float(began))
            case ["begin", kind, _]:
                progress.begin(self.name, kind)
            case ["end", kind, script, "failed", *_] if kind != "resolve":
                self.failed[SetupTask(kind, script)] = None
            case ["end", kind, script, *_]:
                self.failed.pop(SetupTask(kind, script), None)
            case ["note", *words]:
                self.note(" ".join(words))

    def _describe(self, kind: str, name: str) -> str:
        run = Attempt.named(name).run
        case = self.result.case(run.case)
        count = "warm-up" if kind == "warmup" else f"run {run.repetition} of {case.run_count}"
        return f"{case.label}, {count}" if case.label else count
