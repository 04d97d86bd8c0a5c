"""Opens the result that a command works on: the latest one again, or the next."""

import os
import secrets
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.engine.active import ActiveResult
from pipeline.engine.reuse import adopt_adjustable, assume_unchanged, take_over
from pipeline.engine.selector import ResultSelector
from pipeline.errors import PerfplanError
from pipeline.git.origin import origin
from pipeline.jobs.job import JobState
from pipeline.plan.changes import describe_changes
from pipeline.reports.text import name_some
from pipeline.steps import fetch, report, resolve, stage
from pipeline.store.record import Attempt, Record
from pipeline.store.result import Result
from pipeline.store.watch import Watch
from pipeline.work.machine_work import MachineWork
from pipeline.work.snapshots import successor
from pipeline.work.status import summarize


def resume(selector: ResultSelector, result: Result) -> ActiveResult:
    # The repository may have moved.
    result.record.folder = selector.folder
    # A machine whose inputs could not be verified gets no further runs.
    unverified = result.record.machines.keys() - selector.states.keys()
    selector.inspections = {name: found for name, found in selector.inspections.items() if name not in unverified}
    adopt_adjustable(result, selector.plan.cases, with_repeat=True)
    result.record.description = selector.plan.experiment.description
    if selector.session.request.assume_unchanged:
        assume_unchanged(selector, result)
    return _open(selector, result, selector.states)


def start_next(selector: ResultSelector, changes: list[str]) -> ActiveResult:
    request, note, latest = selector.session.request, selector.session.progress.note, selector.latest
    if latest:
        _fetch_leftovers(selector, latest)
    if changes:
        note(f"Changed since {latest}: {name_some(changes)}")
    if may_overrule := bool(latest and changes and _could_be_kept(selector, latest)):
        note("Its runs are measured again. If that changes no measurement, `run --assume-unchanged` keeps them.")
    # Git would take the new folder for a change to the repository.
    started_from = origin(Path(selector.folder), with_status=selector.tracks_files)
    result, experiment = selector.series.next(), selector.plan.experiment
    record = Record(
        id=secrets.token_hex(6),
        experiment=selector.series.path.name,
        description=experiment.description,
        folder=selector.folder,
        way_to_folder=Path(os.path.relpath(selector.folder, result.path.resolve())).as_posix(),
        file=selector.file,
        follows=latest.path.name if latest and may_overrule else "",
        changes=changes[:100],
        created=datetime.now(UTC),
        origin=started_from,
        overrides=list(experiment.overrides),
        cases=selector.plan.cases,
    )
    for name, inspection in selector.inspections.items():
        earlier = latest.record.machines.get(name) if latest else None
        watch = successor(earlier.watch) if earlier else Watch()
        if name == "local":
            watch.markers = sorted({*watch.markers, selector.series.marker.resolve().as_posix()})
            watch.experiments = sorted({*watch.experiments, f"{selector.folder}/{record.file}"})
        record.machines[name] = inspection.machine.model_copy(update={"watch": watch})
    result.create(record, experiment.resolved_yaml(result.path))
    selector.session.resources.enter_context(result.locked())
    selector.session.progress.routine(f"Starting {result}")
    active = _open(selector, result, {})
    if latest and request.reuse:
        overruled = [change for one in selector.changes.values() for change in one.all() if request.assume_unchanged]
        record.assumed_unchanged = [*latest.record.assumed_unchanged, *overruled]
        take_over(
            selector, result, latest, lambda attempt: request.assume_unchanged or _spares(selector, latest, attempt)
        )
        for name, work in active.machines.items():
            if earlier := latest.record.machines.get(name):
                work.written_earlier = set(earlier.watch.history)
            work.take_snapshot(after_build=True)
    result.write_summary(summarize(result))
    return active


def _could_be_kept(selector: ResultSelector, result: Result) -> bool:
    """Whether runs are given up only for a change around the experiment, which the user may know to be harmless."""
    has_runs = any(record.summary.status == "ok" for record in result.attempts.values())
    is_wanted = selector.session.request.reuse or not (result.record.finished and selector.is_finished(result))
    return has_runs and is_wanted and not describe_changes(result.record.cases, selector.plan.cases)


def _spares(selector: ResultSelector, result: Result, attempt: Attempt) -> bool:
    changes = selector.changes.get(result.case(attempt.run.case).settings.machine)
    return bool(changes and changes.spares(attempt))


def _fetch_leftovers(selector: ResultSelector, result: Result) -> None:
    """Brings home what an older result left on its machines, before its work folders are replaced."""
    for name, machine in result.record.machines.items():
        state = selector.states.get(name)
        if state and state.alive:
            fix = f"Wait for it with `fetch {result}`, or end it with `stop {result}`."
            raise PerfplanError(f"The job of {result} is still running on {name}.", fix)
        if not state and machine.in_use and not selector.session.request.fresh:
            fix = "Try again when it answers, or give --fresh to go on regardless."
            raise PerfplanError(f"The job of {result} may still be running on {name}.", fix)
    in_use = [name for name in selector.states if result.record.machines[name].in_use]
    for name in in_use:
        work = MachineWork(selector.session, result, name, [], replace(selector.states[name]))
        resolve.resolve(work)
        fetch.fetch(work)
    if in_use:
        report.report(result)


def _open(selector: ResultSelector, result: Result, states: dict[str, JobState]) -> ActiveResult:
    record, picked = result.record, selector.picked_in(result)
    planned = {case.identity: case for case in selector.plan.cases}
    machines = {}
    for name, inspection in selector.inspections.items():
        machine = record.machines.setdefault(name, inspection.machine)
        machine.surroundings = inspection.machine.surroundings | machine.surroundings
        machine.slurm = inspection.machine.slurm
        machine.watch.roots |= inspection.machine.watch.roots
        machine.watch.outputs = sorted({*machine.watch.outputs, *inspection.machine.watch.outputs})
        cases = [case for case in picked if case.settings.machine == name]
        work = machines[name] = MachineWork(selector.session, result, name, cases, states.get(name, JobState()))
        work.to_lend, work.tracks_files = set(inspection.lent), selector.tracks_files
        work.known_files = selector.changes[name].files if name in selector.changes else {}
        for case in cases:
            found = inspection.cases[planned[case.identity].number]
            if found.profiler:
                record.profilers.setdefault(case.number, found.profiler)
            if case.work:
                work.stamps[case.number] = stage.stamp(record.id, case, found.declared)
    for name in (name for name in states.keys() - machines.keys() if states[name].alive):
        machines[name] = MachineWork(selector.session, result, name, [], states[name], may_measure=False)
    if added := {case.number for case in picked} - record.picked:
        record.picked |= added
        record.reported, record.finished, record.passed = False, False, None
    result.save()
    return ActiveResult(result, machines, selector.repeated)
