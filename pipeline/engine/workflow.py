"""The steps, one at a time. Each skips what is done, so any of them can be run again at any time."""

import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pipeline.engine.active import ActiveResult, open_stored, require_original
from pipeline.engine.opening import resume, start_next
from pipeline.engine.reuse import adopt_adjustable
from pipeline.engine.selector import ResultSelector
from pipeline.engine.subject import load_subject
from pipeline.errors import MissingStep, PerfplanError
from pipeline.machines.machine import Unreachable
from pipeline.plan.plan import load_experiment
from pipeline.reports.text import name_some
from pipeline.steps import collect, fetch, report, resolve, stage
from pipeline.steps.setup import set_up
from pipeline.store.series import find_result
from pipeline.work.machine_work import MachineWork
from pipeline.work.session import Session
from pipeline.work.status import summarize


def run_check(session: Session) -> ResultSelector:
    selector = ResultSelector(session, load_subject(session.request), lock=False)
    selector.inspect(with_trials=True)
    return selector


def run_preparation(session: Session, step: Literal["driver", "mpss", "stage"]) -> ActiveResult:
    selector, redo = ResultSelector(session, load_subject(session.request)), session.request.redo
    changes, latest = selector.compare(), selector.latest
    active = resume(selector, latest) if latest and not changes else start_next(selector, changes)

    def steps(work: MachineWork) -> None:
        if step == "stage":
            stage_and_snapshot(work, selector, redo=redo, alone=True)
        elif not set_up(work, step, redo=redo):
            key = "driver" if step == "driver" else "restart-mpss"
            work.note(f"{step}: nothing is done as root without `setup: {{{key}: if-needed}}` and a case that needs it")

    drive(session, active, steps)
    return active


def run_collect(session: Session) -> ActiveResult:
    request, selector = session.request, ResultSelector(session, load_subject(session.request))
    changes, latest = selector.compare(), selector.latest
    again = bool(latest and request.redo and (changes or selector.is_finished(latest)))
    if latest and (selector.may_attach(latest) or not changes) and not again:
        active = resume(selector, latest)
    elif again or not any(case.work for case in selector.picked):
        active = start_next(selector, changes)
    else:
        raise MissingStep(f"The change to {', '.join(changes)}" if changes else str(request.path), "stage")

    def steps(work: MachineWork) -> None:
        if again:
            stage_and_snapshot(work, selector)
        if work.attached:
            require_unchanged(selector, work)
        if collect.outstanding(work, request.redo):
            stage.lend_tools(work)
        if not work.was_cut_short and collect.collect(work, redo=request.redo) and not request.detach:
            collect.await_job(work)

    drive(session, active, steps)
    return active


def run_resolve(session: Session) -> ActiveResult:
    request = session.request
    active = open_stored(session, find_result(request.path, request.results), idle_too=request.redo)
    result = active.result
    if result.record.machines_in_use:
        require_original(result, "resolve")
    was_reported, counts = report.is_reported(result), []
    if request.path.is_file():
        adopt_adjustable(result, load_experiment(request.path, request.overrides).cases)

    def steps(work: MachineWork) -> None:
        counts.append(resolve.resolve(work, request.redo))
        if request.redo:
            counts.append(resolve.resolve_again(work))

    drive(session, active, steps)
    _conclude(session, active, "resolve", sum(counts))
    if was_reported and not report.is_reported(result):
        report.report(result)
    return active


def run_fetch(session: Session) -> ActiveResult:
    request = session.request
    active = open_stored(session, find_result(request.path, request.results))
    counts: list[int] = []
    if active.under_way:
        require_original(active.result, "fetch")
    drive(session, active, lambda work: counts.append(fetch.fetch(work)))
    if request.redo:
        fetch.verify(active.result)
    _conclude(session, active, "fetch", sum(counts))
    active.result.write_summary(summarize(active.result))
    return active


def run_report(session: Session) -> ActiveResult:
    request = session.request
    result = find_result(request.path, request.results)
    session.resources.enter_context(result.locked())
    if not result.attempts:
        raise MissingStep(result, "fetch" if result.record.machines_in_use else "collect")
    if result.record.machines_in_use:
        session.progress.note(f"{result} may have runs that are not fetched yet. `fetch` brings them.")
    if request.redo or not report.is_reported(result):
        fetch.verify(result)
        report.report(result)
    else:
        session.progress.note("report: up to date")
    return ActiveResult(result, {})


def stage_and_snapshot(work: MachineWork, selector: ResultSelector, *, redo: bool = False, alone: bool = False) -> None:
    """A snapshot ties the build to the sources. `collect` takes its own, so work folders need no first one."""
    is_due = alone or work.name in work.result.snapshots or any(not case.contents for case in work.cases)
    if stage.stage(work, selector.plan, redo) and is_due:
        work.take_snapshot(after_build=True)


def require_unchanged(selector: ResultSelector, work: MachineWork) -> None:
    """The files could not be judged while the job ran. If any has changed, the result gets no further runs."""
    if work.may_measure and (changes := selector.changes_after_job(work)):
        work.may_measure = False
        work.note(f"Changed since {work.result} began: {name_some(changes)}. The next `run` measures that.")


def drive(session: Session, active: ActiveResult, steps: Callable[[MachineWork], object]) -> None:
    """Takes each machine through the steps, once a job that is under way there has ended. Ctrl-C stops the jobs."""

    def halt_all() -> None:
        if session.request.fail_fast and not session.halted.is_set():
            session.halted.set()
            for work in active.machines.values():
                with suppress(PerfplanError):
                    work.job.halt()

    def attend(name: str) -> None:
        work = active.machines[name]
        work.on_failure = halt_all
        if work.state.alive and session.request.detach:
            work.note("the job is under way")
            return
        try:
            if work.state.alive:
                work.note("attaching to the job that is under way")
                work.attached = True
                collect.await_job(work)
            steps(work)
        except Unreachable as error:
            going_on = "The job goes on there. " if work.state.alive else ""
            fix = f"{going_on}Nothing is lost: the same command attaches again and goes on."
            raise Unreachable(str(error).splitlines()[0], fix) from error

    is_allocated = any("slurm_allocation" in one.slurm for one in active.result.record.machines.values())
    if is_allocated and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        # Not every scheduler finds a detached job, which must not stay on nodes that others get next.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        session.on_each(active.machines, attend)
    except KeyboardInterrupt:
        session.cancelled.set()
        session.progress.note("Stopping. The runs that are done are kept, and the same command goes on from there.")
        session.on_each(active.machines, lambda name: active.machines[name].stop())
        raise


def _conclude(session: Session, active: ActiveResult, step: str, count: int) -> None:
    if count:
        session.progress.note(f"{step}: {count} run(s)")
    elif active.result.attempts or any(work.state.attempts for work in active.machines.values()):
        session.progress.note(f"{step}: up to date")
    elif not session.errors:
        raise MissingStep(active.result, "collect")
