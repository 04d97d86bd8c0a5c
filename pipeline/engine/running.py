"""`run`: all steps in their order, and further rounds under `repeat: auto`."""

from pipeline.engine.active import ActiveResult
from pipeline.engine.opening import resume, start_next
from pipeline.engine.repeating import add_round
from pipeline.engine.selector import ResultSelector
from pipeline.engine.subject import load_subject
from pipeline.engine.workflow import drive, require_unchanged, stage_and_snapshot
from pipeline.steps import collect, fetch, report, resolve
from pipeline.steps.setup import set_up
from pipeline.store.result import Result
from pipeline.work.machine_work import MachineWork
from pipeline.work.session import Session
from pipeline.work.status import summarize


def run_all(session: Session) -> ActiveResult:
    request, selector = session.request, ResultSelector(session, load_subject(session.request))
    changes, latest = selector.compare(), selector.latest
    is_open = latest and (selector.may_attach(latest) or not (changes or selector.is_finished(latest)))
    if latest and is_open and not (request.fresh or request.reuse):
        session.progress.note(f"Continuing {latest}{_kept_runs(latest)}")
        return complete(selector, resume(selector, latest))
    return complete(selector, start_next(selector, changes))


def complete(selector: ResultSelector, active: ActiveResult) -> ActiveResult:
    """Takes an open result through all steps."""
    session = selector.session

    def steps(work: MachineWork) -> None:
        require_unchanged(selector, work)
        if collect.outstanding(work) and not work.was_cut_short:
            # Before a restart of mpss or a new build takes away what they need.
            resolve.resolve(work)
            # A run that only lacks its repair is not measured again.
            resolve.repair(work)
            if any(case.settings.target != "host" for case in work.cases):
                fetch.fetch(work)
            set_up(work, "driver")
            set_up(work, "mpss")
            stage_and_snapshot(work, selector)
            if collect.collect(work, then_resolve=True):
                if session.request.detach:
                    return
                collect.await_job(work)
        resolve.resolve(work)
        fetch.fetch(work)

    drive(session, active, steps)
    while _may_go_on(session, selector, active) and (added := add_round(active.result)):
        session.progress.note(f"repeat: not decided yet, so {added} more run(s)")
        drive(session, active, steps)
    if not active.under_way:
        report.report(active.result)
    return active


def _may_go_on(session: Session, selector: ResultSelector, active: ActiveResult) -> bool:
    """A further round starts from a new snapshot, so nothing may have changed since the last."""
    cases = (case for work in active.machines.values() for case in work.cases)
    if session.errors or session.halted.is_set() or active.under_way:
        return False
    if all(case.run_count >= case.settings.rounds[-1] for case in cases):
        return False
    return all(work.may_measure and not selector.changes_after_job(work) for work in active.machines.values())


def _kept_runs(result: Result) -> str:
    kept = [run.started for run in summarize(result).runs if run.status == "ok" and run.started]
    if not kept:
        return ""
    first, last = (f"{time.astimezone():%Y-%m-%d %H:%M}" for time in (min(kept), max(kept)))
    return f", keeping {len(kept)} run(s) measured {f'at {first}' if first == last else f'from {first} to {last}'}"
