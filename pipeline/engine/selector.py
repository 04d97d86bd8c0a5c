"""Holds the experiment and its machines, as they are now, against the latest result."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pipeline.engine.active import disown
from pipeline.engine.staleness import MachineChanges, Staleness, watched_paths
from pipeline.engine.subject import Subject
from pipeline.errors import PerfplanError, UsageError
from pipeline.jobs.job import JobState
from pipeline.plan.changes import describe_changes
from pipeline.plan.plan import make_plan, pick_cases
from pipeline.steps import fetch, report
from pipeline.steps.check.inspector import Inspection, Inspector
from pipeline.store.record import PlannedCase
from pipeline.store.result import Result, Unreadable
from pipeline.work.machine_work import MachineWork, job_of
from pipeline.work.session import Session
from pipeline.work.snapshots import own_logs
from pipeline.work.status import summarize_runs


class ResultSelector:
    """An experiment beside the latest result of its series."""

    def __init__(self, session: Session, subject: Subject, *, lock: bool = True, tracks_files: bool = True) -> None:
        """Without `tracks_files`, nothing notes what the runs depend on, and no later command can add to them."""
        self.session, self.tracks_files = session, tracks_files
        experiment, self.series, self.file, self.repeated = subject
        self.plan = make_plan(experiment, self.series.root, self.repeated, set(own_logs()))
        self.picked = pick_cases(self.plan.cases, session.request.only)
        self.folder = str(subject.folder)
        if re.search("[\n\ud800-\udfff]", self.folder + experiment.path.stem):
            raise UsageError(
                f"{self.folder}: this path has a line break, or is not UTF-8.", "Rename the folder or file."
            )
        if lock:
            session.resources.enter_context(self.series.locked())
        if (latest := self.series.latest()) and lock:
            session.resources.enter_context(latest.locked())
        self.latest = self._readable(latest)
        self.inspections: dict[str, Inspection] = {}
        self.obstructed: set[str] = set()
        """The machines that answered, with obstacles."""
        self.states: dict[str, JobState] = {}
        self.changes: dict[str, MachineChanges] = {}

    def inspect(self, *, with_trials: bool = False) -> None:
        """Checks each machine. Those with obstacles are left out of `inspections`."""
        record = self.latest and self.latest.record
        chosen = {case.identity: record.profilers.get(case.number) for case in record.cases} if record else {}
        earlier = {case.number: name for case in self.picked if (name := chosen.get(case.identity))}

        def inspect_one(name: str) -> Inspection:
            cases = [case for case in self.picked if case.settings.machine == name]
            machine = self.session.machine(cases[0].settings)
            inspector = Inspector(machine, cases, self.folder, self.series.path, earlier, with_trials=with_trials)
            inspector.with_dependencies = self.tracks_files
            inspection = inspector.inspect()
            for note in inspection.notes:
                self.session.progress.note(f"{name}: note: {note}")
            if inspection.obstacles:
                self.obstructed.add(name)
            inspection.require_clear(name)
            return inspection

        self.inspections = self.session.on_each({case.settings.machine: None for case in self.picked}, inspect_one)

    def compare(self) -> list[str]:
        """Checks the machines, and says what has changed since the latest result."""
        if self.latest and not self.latest.record.finished:
            fetch.verify(self.latest)
        self.inspect()
        if latest := self.latest:
            self._claim(latest)
            unreachable = {case.settings.machine for case in self.picked} - self.inspections.keys() - self.obstructed
            known = latest.record.machines
            asked = [
                name for name in known if name in self.inspections or (known[name].in_use and name not in unreachable)
            ]
            self.session.on_each(asked, lambda name: self._compare_machine(latest, name))
        if not self.inspections and not self.has_live_job:
            raise self.session.errors.pop()
        return self._list_changes(latest) if latest else []

    @property
    def has_live_job(self) -> bool:
        return any(state.alive for state in self.states.values())

    def may_attach(self, result: Result) -> bool:
        """A live job is seen out, whatever has changed around it, unless the file now asks for other runs."""
        unchanged_files = [new.model_copy(update={"contents": old.contents}) for old, new in self.pairs(result)]
        is_same = len(unchanged_files) == len(self.plan.cases) and not describe_changes(
            result.record.cases, unchanged_files
        )
        return self.has_live_job and is_same

    def changes_after_job(self, work: MachineWork) -> list[str]:
        """What has changed, now that the job that this command attached to has ended."""
        self._compare_machine(work.result, work.name)
        work.known_files = self.changes[work.name].files
        return self._list_changes(work.result)

    def _compare_machine(self, result: Result, name: str) -> None:
        job, inspection = job_of(self.session, result, name), self.inspections.get(name)
        state = job.state(watched_paths(result, name))
        self.changes[name] = Staleness(result, self.series, name, job, state).find_changes(
            inspection.machine if inspection else None,
            in_depth=not result.record.finished or self.session.request.reuse,
        )
        self.states[name] = state

    def _list_changes(self, result: Result) -> list[str]:
        found = describe_changes(result.record.cases, self.plan.cases)
        if not self.session.request.assume_unchanged:
            found += (change for machine in list(self.changes.values()) for change in machine.all())
        if not found and any(self.has_other_profiler(result, old, new) for old, new in self.pairs(result)):
            found.append("the choice of profiler")
        return list(dict.fromkeys(found))

    def pairs(self, result: Result) -> Iterator[tuple[PlannedCase, PlannedCase]]:
        new = {case.identity: case for case in self.plan.cases}
        return ((old, new[old.identity]) for old in result.record.cases if old.identity in new)

    def has_other_profiler(self, result: Result, old: PlannedCase, new: PlannedCase) -> bool:
        inspection = self.inspections.get(new.settings.machine)
        found = inspection and inspection.cases.get(new.number)
        before = result.record.profilers.get(old.number)
        return bool(found and found.profiler and before and found.profiler != before)

    def _claim(self, result: Result) -> None:
        """A copy takes the finished runs that it can, and from then on has its own folders on the machines."""
        record = result.record
        # A finished result stays as it is, so that a clone of it shows no change to git.
        needs_saving = bool(record.machines_in_use) and record.location != result.location()
        if result.is_copy():
            for name in set(record.machines_in_use) & self.inspections.keys():
                with suppress(PerfplanError):
                    if not (state := job_of(self.session, result, name).state()).alive:
                        fetch.fetch(MachineWork(self.session, result, name, [], state))
            disown(result)
            needs_saving = needs_saving or not record.finished
        for name in record.machines.keys() & self.inspections.keys() - set(record.machines_in_use):
            record.machines[name].site = self.inspections[name].machine.site
        record.location = result.location()
        if needs_saving:
            result.save()

    def is_finished(self, result: Result) -> bool:
        """Whether every picked run is ok, fetched and reported."""
        numbers = {case.number for case in self.picked_in(result)}
        if any(old.number in numbers and old.run_count < new.settings.rounds[0] for old, new in self.pairs(result)):
            return False
        runs = (summary for run, summary in summarize_runs(result, self.states).items() if run.case in numbers)
        return all(run.status == "ok" and run.step == "fetch" for run in runs) and report.is_reported(result)

    def _readable(self, result: Result | None) -> Result | None:
        """One that can't be read may have a job or unfetched runs, so going on needs --fresh."""
        try:
            return result if result and result.record and result.attempts is not None else None
        except Unreadable as error:
            is_over = result and "record" in vars(result) and result.record.finished
            if not is_over and not self.session.request.fresh:
                raise PerfplanError(str(error), "`run --fresh` leaves it as it is, and starts the next.") from error
            self.session.progress.note(str(error).splitlines()[0])
            return None

    def picked_in(self, result: Result) -> list[PlannedCase]:
        identities = {case.identity for case in self.picked}
        return [case for case in result.record.cases if case.identity in identities]
