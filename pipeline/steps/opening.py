"""Chooses the result that a command works on: the latest while it is current, else the next."""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import PerfplanError, UsageError
from pipeline.experiment.case import Case
from pipeline.jobs.job import JobState
from pipeline.plan.changes import describe_changes
from pipeline.plan.plan import Plan, load_experiment, make_plan, pick_cases
from pipeline.steps import check, fetch, report, resolve, stage
from pipeline.steps.currency import MachineChanges, Staleness, watched_paths
from pipeline.steps.judging.metrics import reread_metrics
from pipeline.steps.opened import Opened, disown
from pipeline.steps.provenance import origin
from pipeline.steps.session import Session
from pipeline.steps.share import Share, job_of
from pipeline.steps.snapshots import successor
from pipeline.steps.standing import summarize, summarize_runs
from pipeline.store.checksums import damaged_files
from pipeline.store.record import NOT_MEASURED, Attempt, PlannedCase, Record, Run
from pipeline.store.result import Result, Unreadable
from pipeline.store.series import Series, series_of, stored_at
from pipeline.store.watch import Watch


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
        if lock:
            session.resources.enter_context(self.series.locked())
        if (latest := self.series.latest()) and lock:
            session.resources.enter_context(latest.locked())
        self.latest = self._readable(latest)
        self.inspections: dict[str, check.Inspection] = {}
        self.obstructed: set[str] = set()
        """The machines that answered, with obstacles."""
        self.states: dict[str, JobState] = {}
        self.changes: dict[str, MachineChanges] = {}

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
        unchanged_files = [new.model_copy(update={"contents": old.contents}) for old, new in self._pairs(result)]
        is_same = len(unchanged_files) == len(self.plan.cases) and not describe_changes(
            result.record.cases, unchanged_files
        )
        return self.has_live_job and is_same

    def changes_after_job(self, share: Share) -> list[str]:
        """What has changed, now that the job that this command attached to has ended."""
        self._compare_machine(share.result, share.name)
        share.known_files = self.changes[share.name].files
        return self._list_changes(share.result)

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
        if not found and any(self._has_other_profiler(result, old, new) for old, new in self._pairs(result)):
            found.append("the choice of profiler")
        return list(dict.fromkeys(found))

    def _pairs(self, result: Result) -> Iterator[tuple[PlannedCase, PlannedCase]]:
        new = {case.identity: case for case in self.plan.cases}
        return ((old, new[old.identity]) for old in result.record.cases if old.identity in new)

    def _has_other_profiler(self, result: Result, old: PlannedCase, new: PlannedCase) -> bool:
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
                        fetch.fetch(Share(self.session, result, name, [], state))
            disown(result)
            needs_saving = needs_saving or not record.finished
        for name in record.machines.keys() & self.inspections.keys() - set(record.machines_in_use):
            record.machines[name].site = self.inspections[name].machine.site
        record.location = result.location()
        if needs_saving:
            result.save()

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
        if self.session.request.assume_unchanged:
            self._overrule(result)
        return self._open(result, self.states)

    def _overrule(self, result: Result) -> None:
        """The result goes on from the machines as they are now, with the runs of one that it needlessly replaced."""
        record, overruled = result.record, []
        for name, changes in self.changes.items():
            machine = record.machines[name]
            overruled += [*changes.all(), *changes.unexplained]
            machine.watch.history = {
                path: file for path, file in machine.watch.history.items() if path not in overruled
            }
            if inspection := self.inspections.get(name):
                machine.inherited, machine.facts = (
                    inspection.machine.inherited,
                    machine.facts | inspection.machine.facts,
                )
                machine.surroundings |= inspection.machine.surroundings
            if changes.files:
                result.save_snapshot(name, changes.files)
        if record.follows and (older := Result(self.series.path / record.follows)).exists():
            overruled += record.changes
            self._take_over(result, older, lambda attempt: True)
        record.assumed_unchanged = list(dict.fromkeys([*record.assumed_unchanged, *overruled]))
        record.follows, record.reported = "", record.reported and not overruled

    def start_next(self, changes: list[str]) -> Opened:
        request, note, latest = self.session.request, self.session.progress.note, self.latest
        in_doubt = False
        if latest:
            self._wind_up(latest)
        if latest and changes:
            note(f"Changed since {latest}: {name_some(changes)}")
            has_runs = any(record.summary.status == "ok" for record in latest.attempts.values())
            was_wanted = request.reuse or not (latest.record.finished and self.is_finished(latest))
            if in_doubt := has_runs and was_wanted and not describe_changes(latest.record.cases, self.plan.cases):
                note(
                    "Its runs are measured again. If that changes no measurement, `run --assume-unchanged` keeps them."
                )
        # Git would take the new folder for a change to the repository.
        started_from = origin(Path(self.folder))
        result, experiment = self.series.next(), self.plan.experiment
        self.session.resources.enter_context(result.locked())
        record = Record(
            id=secrets.token_hex(6),
            experiment=self.series.path.name,
            description=experiment.description,
            folder=self.folder,
            way_to_folder=Path(os.path.relpath(self.folder, result.path.resolve())).as_posix(),
            file=self.repeated.record.file if self.repeated else request.path.name,
            follows=latest.path.name if latest and in_doubt else "",
            changes=changes[:100],
            created=datetime.now(UTC),
            origin=started_from,
            overrides=list(experiment.overrides),
            cases=self.plan.cases,
        )
        for name, inspection in self.inspections.items():
            earlier = latest.record.machines.get(name) if latest else None
            watch = successor(earlier.watch) if earlier else Watch()
            if name == "local":
                watch.markers = sorted({*watch.markers, self.series.marker.resolve().as_posix()})
                watch.experiments = sorted({*watch.experiments, f"{self.folder}/{record.file}"})
            record.machines[name] = inspection.machine.model_copy(update={"watch": watch})
        result.create(record, experiment.resolved_yaml(result.path))
        note(f"Starting {result}")
        opened = self._open(result, {})
        if latest and request.reuse:
            overruled = [change for one in self.changes.values() for change in one.all() if request.assume_unchanged]
            record.assumed_unchanged = [*latest.record.assumed_unchanged, *overruled]
            self._take_over(result, latest, lambda attempt: request.assume_unchanged or self._spares(latest, attempt))
            for share in opened.shares.values():
                share.take_snapshot(after_build=True)
        result.write_summary(summarize(result))
        return opened

    def _spares(self, result: Result, attempt: Attempt) -> bool:
        changes = self.changes.get(result.case(attempt.run.case).settings.machine)
        return bool(changes and changes.spares(attempt))

    def _take_over(self, result: Result, older: Result, is_unchanged: Callable[[Attempt], bool]) -> None:
        """Copies the good runs of an older result, where this one has none yet."""
        same = {old.number: new for old, new in self._pairs(older) if old.key == new.key}
        same = {
            number: new for number, new in same.items() if not self._has_other_profiler(older, older.case(number), new)
        }
        numbers, count = {case.identity: case.number for case in result.record.cases}, 0
        runs = summarize_runs(result, {} if result is not self.latest else self.states)
        for attempt in older.latest_attempts().values():
            case, record = same.get(attempt.run.case), older.attempts[attempt].model_copy(deep=True)
            if not case or case.settings.machine not in self.inspections or record.summary.status != "ok":
                continue
            run = Run(numbers[case.identity], attempt.run.repetition)
            if (
                run in runs
                and runs[run].status != "ok"
                and is_unchanged(attempt)
                and not damaged_files(older.folder(attempt))
            ):
                new = Attempt(run, (runs[run].attempt or 0) + 1)
                record.summary.name, record.summary.attempt = run.name, new.number
                record.summary.reused_from = record.summary.reused_from or older.path.name
                if case.settings.metrics != older.case(attempt.run.case).settings.metrics:
                    reread_metrics(record.summary, older.folder(attempt), case.settings.metrics)
                result.record.profilers.setdefault(run.case, older.record.profilers[attempt.run.case])
                result.take_over(new, record, older.folder(attempt))
                count += 1
        result.save()
        self.session.progress.note(f"Reusing {count} run(s) of {older}")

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
            machine.surroundings = inspection.machine.surroundings | machine.surroundings
            machine.watch.roots |= inspection.machine.watch.roots
            cases = [case for case in picked if case.settings.machine == name]
            share = shares[name] = Share(self.session, result, name, cases, states.get(name, JobState()))
            share.borrows_py_spy = inspection.borrows_py_spy
            share.known_files = self.changes[name].files if name in self.changes else {}
            for case in cases:
                found = inspection.cases[planned[case.identity].number]
                if found.profiler:
                    record.profilers.setdefault(case.number, found.profiler)
                if case.work:
                    share.stamps[case.number] = stage.stamp(record.id, case, found.declared)
        for name in (name for name in states.keys() - shares.keys() if states[name].alive):
            shares[name] = Share(self.session, result, name, [], states[name], may_measure=False)
        if added := {case.number for case in picked} - record.picked:
            record.picked |= added
            record.reported = record.finished = False
        result.save()
        return Opened(result, shares, self.repeated)


def name_some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")


def adopt_adjustable(result: Result, cases: Iterable[Case]) -> None:
    """Takes over the keys that change no measurement. Fetched runs get the metrics that the patterns now give."""
    now = {case.identity: case for case in cases}
    for case in result.record.cases:
        if current := now.get(case.identity):
            settings, case.secrets = current.settings, current.secrets
            if settings.metrics != case.settings.metrics:
                for attempt in (attempt for attempt in result.attempts if attempt.run.case == case.number):
                    reread_metrics(result.attempts[attempt].summary, result.folder(attempt), settings.metrics)
                    result.rewrite(attempt)
            keys = NOT_MEASURED.keys() - ({"slurm"} if bool(settings.slurm) != bool(case.settings.slurm) else set())
            case.settings = case.settings.model_copy(update={key: getattr(settings, key) for key in keys})
