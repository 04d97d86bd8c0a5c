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
    is_over = latest and (changes or (selector.is_finished(latest) and not request.keep_finished))
    is_open = latest and (selector.may_attach(latest) or not is_over)
    if latest and is_open and not (request.fresh or request.reuse):
        session.progress.note(f"Continuing {latest}{_kept_runs(latest)}")
        return complete(selector, resume(selector, latest))
    return complete(selector, start_next(selector, changes))


def complete(selector: ResultSelector, active: ActiveResult) -> ActiveResult:
    """Takes an open result through all steps."""
    session = selector.session

    def steps(work: MachineWork) -> None:
        if work.attached:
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

    earlier_errors = len(session.errors)
    drive(session, active, steps)
    # A round is added even if it can't be measured now, so that a result which is in doubt stays unfinished.
    while not active.under_way and (added := add_round(active.result)) and _may_go_on(session, selector, active):
        session.progress.note(f"repeat: not decided yet, so {added} more run(s)")
        drive(session, active, steps)
    if not active.under_way:
        report.report(active.result, is_final=len(session.errors) == earlier_errors)
    return active


def _may_go_on(session: Session, selector: ResultSelector, active: ActiveResult) -> bool:
    """A further round starts from a new snapshot, so nothing may have changed since the last."""
    if session.errors or session.halted.is_set():
        return False
    for work in active.machines.values():
        require_unchanged(selector, work)
    return all(work.may_measure for work in active.machines.values())


def _kept_runs(result: Result) -> str:
    kept = [run.started for run in summarize(result).runs if run.status == "ok" and run.started]
    if not kept:
        return ""
    first, last = (f"{time.astimezone():%Y-%m-%d %H:%M}" for time in (min(kept), max(kept)))
    return f", keeping {len(kept)} run(s) measured {f'at {first}' if first == last else f'from {first} to {last}'}"
