"""Chooses the result that a command works on: the latest while it is current, else the next."""

import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import PerfplanError, UsageError
from pipeline.experiment.case import Case
from pipeline.jobs.job import JobState
from pipeline.plan.plan import NOT_MEASURED, Plan, load_experiment, make_plan, pick_cases
from pipeline.steps import check, fetch, report, resolve, stage
from pipeline.steps.currency import Currency, watched_paths
from pipeline.steps.opened import Opened
from pipeline.steps.provenance import origin
from pipeline.steps.session import Session
from pipeline.steps.share import Share, job_of
from pipeline.steps.standing import summarize, summarize_runs
from pipeline.store.checksums import damaged_files
from pipeline.store.record import Attempt, PlannedCase, Record, Run
from pipeline.store.result import Result, Unreadable
from pipeline.store.series import Series, series_of, stored_at


class Opening:
    """The experiment as the file has it now, beside its latest result."""

    def __init__(self, session: Session, *, lock: bool = True) -> None:
        request = session.request
        self.session = session
        self.repeated = stored_at(request.path)
        """The result whose experiment is measured again."""
        path = self.repeated.experiment_file if self.repeated else request.path
        self.series = series_of(self.repeated, request.results) if self.repeated else Series(path, request.results)
        self.plan: Plan = make_plan(load_experiment(path, request.overrides), self.series.root)
        self.picked = [self.plan.cases[number - 1] for number in pick_cases(self.plan.cases, request.only)]
        self.folder = str(self.repeated.home() if self.repeated else path.parent.resolve())
        if re.search("[\n\ud800-\udfff]", self.folder + request.path.stem):
            raise UsageError(
                f"{self.folder}: this path has a line break, or is not UTF-8.", "Rename the folder or file."
            )
        if (latest := self.series.latest()) and lock:
            session.resources.enter_context(latest.locked())
        self.latest = self._readable(latest)
        self.inspections: dict[str, check.Inspection] = {}
        self.states: dict[str, JobState] = {}

    def inspect(self, *, with_trials: bool = False) -> None:
        """Checks each machine. Those with obstacles are left out of `inspections`."""
        record = self.latest and self.latest.record
        chosen = {case.identity: record.profilers.get(case.number) for case in record.cases} if record else {}
        earlier = {case.number: name for case in self.picked if (name := chosen.get(case.identity))}

        def inspect_one(name: str) -> check.Inspection:
            cases = [case for case in self.picked if case.settings.machine == name]
            machine = self.session.machine(cases[0].settings)
            inspector = check.Inspector(machine, cases, self.folder, self.series.path, earlier, with_trials=with_trials)
            inspection = inspector.inspect()
            for note in inspection.notes:
                self.session.progress.note(f"{name}: note: {note}")
            inspection.require_clear(name)
            return inspection

        self.inspections = self.session.on_each({case.settings.machine: None for case in self.picked}, inspect_one)

    def compare(self) -> list[str]:
        """Checks the machines, and says what has changed since the latest result."""
        if self.latest and not self.latest.record.finished:
            fetch.verify(self.latest)
        self.inspect()
        if not self.inspections:
            raise self.session.errors.pop()
        if not (latest := self.latest):
            return []
        failed = {case.settings.machine for case in self.picked} - self.inspections.keys()
        known = latest.record.machines
        asked = [name for name in known if name in self.inspections or (known[name].in_use and name not in failed)]
        self.states = self.session.on_each(
            asked, lambda name: job_of(self.session, latest, name).state(watched_paths(latest, name))
        )
        return self._currency(latest).changes()

    def is_finished(self, result: Result) -> bool:
        """Whether every picked run is ok, fetched and reported."""
        numbers = {case.number for case in self._picked_in(result)}
        runs = (summary for run, summary in summarize_runs(result, self.states).items() if run.case in numbers)
        return all(run.status == "ok" and run.step == "fetch" for run in runs) and report.is_reported(result)

    def resume(self, result: Result) -> Opened:
        # The repository may have moved.
        result.record.folder = self.folder
        # A machine whose inputs could not be verified gets no further runs.
        unverified = result.record.machines.keys() - self.states.keys()
        self.inspections = {name: found for name, found in self.inspections.items() if name not in unverified}
        adopt_adjustable(result, self.plan.cases)
        result.record.description = self.plan.experiment.description
        return self._open(result, self.states)

    def start_next(self, changes: list[str]) -> Opened:
        request, note = self.session.request, self.session.progress.note
        reusable: list[tuple[Attempt, PlannedCase]] = []
        if latest := self.latest:
            self._wind_up(latest)
            if changes:
                note(f"Changed since {latest}: {', '.join(changes[:8])}{' and more' if changes[8:] else ''}")
            offered = self._currency(latest).reusable() if request.reuse else ()
            reusable = [(attempt, case) for attempt, case in offered if not damaged_files(latest.folder(attempt))]
        result = self.series.next()
        self.session.resources.enter_context(result.locked())
        experiment = self.plan.experiment
        record = Record(
            id=secrets.token_hex(6),
            experiment=self.series.path.name,
            description=experiment.description,
            folder=self.folder,
            way_to_folder=Path(os.path.relpath(self.folder, result.path.resolve())).as_posix(),
            created=datetime.now(UTC),
            origin=origin(Path(self.folder)),
            overrides=list(experiment.overrides),
            cases=self.plan.cases,
        )
        result.create(record, experiment.resolved_yaml(result.path))
        note(f"Starting {result}")
        opened = self._open(result, {})
        if latest and request.reuse:
            _take_over(result, latest, reusable)
            note(f"Reusing {len(reusable)} run(s) of {latest}")
        result.write_summary(summarize(result))
        return opened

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

    def _currency(self, result: Result) -> Currency:
        return Currency(result, self.plan, self.inspections, self.states)

    def _picked_in(self, result: Result) -> list[PlannedCase]:
        identities = {case.identity for case in self.picked}
        return [case for case in result.record.cases if case.identity in identities]

    def _wind_up(self, result: Result) -> None:
        """Brings home what an older result left on its machines, before its work folders are replaced."""
        for name, machine in result.record.machines.items():
            state = self.states.get(name)
            if state and state.alive:
                fix = f"Wait for it with `fetch {result}`, or end it with `stop {result}`."
                raise PerfplanError(f"The job of {result} is still running on {name}.", fix)
            if not state and machine.in_use and not self.session.request.fresh:
                fix = "Try again when it answers, or give --fresh to go on regardless."
                raise PerfplanError(f"The job of {result} may still be running on {name}.", fix)
        in_use = [name for name in self.states if result.record.machines[name].in_use]
        for name in in_use:
            share = Share(self.session, result, name, [], replace(self.states[name]))
            resolve.resolve(share)
            fetch.fetch(share)
        if in_use:
            report.report(result)

    def _open(self, result: Result, states: dict[str, JobState]) -> Opened:
        record, picked = result.record, self._picked_in(result)
        planned = {case.identity: case for case in self.plan.cases}
        shares = {}
        for name, inspection in self.inspections.items():
            machine = record.machines.setdefault(name, inspection.machine)
            machine.surroundings |= inspection.machine.surroundings
            cases = [case for case in picked if case.settings.machine == name]
            share = shares[name] = Share(self.session, result, name, cases, states.get(name, JobState()))
            share.borrows_py_spy = inspection.borrows_py_spy
            for case in cases:
                found = inspection.cases[planned[case.identity].number]
                if found.profiler:
                    record.profilers.setdefault(case.number, found.profiler)
                if case.work:
                    share.stamps[case.number] = stage.stamp(record.id, case, found.declared)
        if added := {case.number for case in picked} - record.picked:
            record.picked |= added
            record.reported = record.finished = False
        result.save()
        return Opened(result, shares, self.repeated)


def adopt_adjustable(result: Result, cases: Iterable[Case]) -> None:
    now = {case.identity: case.settings for case in cases}
    for case in result.record.cases:
        if settings := now.get(case.identity):
            keys = NOT_MEASURED.keys() - ({"slurm"} if bool(settings.slurm) != bool(case.settings.slurm) else set())
            case.settings = case.settings.model_copy(update={key: getattr(settings, key) for key in keys})


def _take_over(result: Result, older: Result, reusable: list[tuple[Attempt, PlannedCase]]) -> None:
    for attempt, case in reusable:
        record = older.attempts[attempt].model_copy(deep=True)
        new = Attempt(Run(case.number, attempt.run.repetition), 1)
        record.summary.name, record.summary.attempt = new.run.name, new.number
        record.summary.reused_from = record.summary.reused_from or older.path.name
        result.record.profilers.setdefault(case.number, older.record.profilers[attempt.run.case])
        result.take_over(new, record, older.folder(attempt))
    result.save()
