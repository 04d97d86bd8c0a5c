"""Orders the steps. Each skips what is done, so any of them can be run again at any time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pipeline.errors import MissingStep, PerfplanError
from pipeline.machines.machine import Unreachable
from pipeline.plan.plan import load_experiment
from pipeline.steps import collect, fetch, report, resolve, stage
from pipeline.steps.opened import Opened, open_stored, require_original
from pipeline.steps.opening import Opening, adopt_adjustable, name_some
from pipeline.steps.session import Session
from pipeline.steps.setup import set_up
from pipeline.steps.share import Share
from pipeline.steps.standing import summarize
from pipeline.store.result import Result
from pipeline.store.series import find_result


def run_all(session: Session) -> Opened:
    request, opening = session.request, Opening(session)
    changes, latest = opening.compare(), opening.latest
    is_open = latest and (opening.may_attach(latest) or not (changes or opening.is_finished(latest)))
    if latest and is_open and not request.fresh and not request.reuse:
        session.progress.note(f"Continuing {latest}{_kept_runs(latest)}")
        opened = opening.resume(latest)
    else:
        opened = opening.start_next(changes)

    def steps(share: Share) -> None:
        resolve.repair(share)
        _require_unchanged(opening, share)
        if collect.outstanding(share) and not share.was_cut_short:
            # Before a restart of mpss or a new build takes away what they need.
            resolve.resolve(share)
            if any(case.settings.card is not None for case in share.cases):
                fetch.fetch(share)
            set_up(share, "driver")
            set_up(share, "mpss")
            _stage(share, opening)
            if collect.collect(share, then_resolve=True):
                if request.detach:
                    return
                collect.await_job(share)
        resolve.resolve(share)
        fetch.fetch(share)
        resolve.repair(share)

    _drive(session, opened, steps)
    if not opened.under_way:
        report.report(opened.result)
    return opened


def run_check(session: Session) -> Opening:
    opening = Opening(session, lock=False)
    opening.inspect(with_trials=True)
    return opening


def run_preparation(session: Session, step: Literal["driver", "mpss", "stage"]) -> Opened:
    opening, redo = Opening(session), session.request.redo
    changes, latest = opening.compare(), opening.latest
    opened = opening.resume(latest) if latest and not changes else opening.start_next(changes)

    def steps(share: Share) -> None:
        if step == "stage":
            _stage(share, opening, redo=redo, alone=True)
        elif not set_up(share, step, redo=redo):
            key = "driver" if step == "driver" else "restart-mpss"
            share.note(
                f"{step}: nothing is done as root without `setup: {{{key}: if-needed}}` and a case that needs it"
            )

    _drive(session, opened, steps)
    return opened


def run_collect(session: Session) -> Opened:
    request, opening = session.request, Opening(session)
    changes, latest = opening.compare(), opening.latest
    again = bool(latest and request.redo and (changes or opening.is_finished(latest)))
    if latest and (opening.may_attach(latest) or not changes) and not again:
        opened = opening.resume(latest)
    elif again or not any(case.work for case in opening.picked):
        opened = opening.start_next(changes)
    else:
        raise MissingStep(f"The change to {', '.join(changes)}" if changes else str(request.path), "stage")

    def steps(share: Share) -> None:
        if again:
            _stage(share, opening)
        _require_unchanged(opening, share)
        if collect.outstanding(share, request.redo):
            stage.lend_py_spy(share)
        if not share.was_cut_short and collect.collect(share, redo=request.redo) and not request.detach:
            collect.await_job(share)

    _drive(session, opened, steps)
    return opened


def run_resolve(session: Session) -> Opened:
    request = session.request
    opened = open_stored(session, find_result(request.path, request.results), idle_too=request.redo)
    result = opened.result
    if result.record.machines_in_use:
        require_original(result, "resolve")
    if request.path.is_file():
        adopt_adjustable(result, load_experiment(request.path, request.overrides).cases)
    was_reported, counts = report.is_reported(result), []

    def steps(share: Share) -> None:
        counts.append(resolve.resolve(share, request.redo))
        if request.redo:
            counts.append(resolve.resolve_again(share))

    _drive(session, opened, steps)
    _conclude(session, opened, "resolve", sum(counts))
    if was_reported and not report.is_reported(result):
        report.report(result)
    return opened


def run_fetch(session: Session) -> Opened:
    request = session.request
    opened = open_stored(session, find_result(request.path, request.results))
    counts: list[int] = []

    def steps(share: Share) -> None:
        counts.append(fetch.fetch(share))
        if not share.result.is_copy():
            resolve.repair(share)

    if opened.under_way:
        require_original(opened.result, "fetch")
    _drive(session, opened, steps)
    if request.redo:
        fetch.verify(opened.result)
    _conclude(session, opened, "fetch", sum(counts))
    opened.result.write_summary(summarize(opened.result))
    return opened


def run_report(session: Session) -> Opened:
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
    return Opened(result, {})


def _stage(share: Share, opening: Opening, *, redo: bool = False, alone: bool = False) -> None:
    """A snapshot ties the build to the sources. `collect` takes its own, so work folders need none before it."""
    if stage.stage(share, opening.plan, redo) and (alone or any(not case.contents for case in share.cases)):
        share.take_snapshot(after_build=True)


def _require_unchanged(opening: Opening, share: Share) -> None:
    """The files could not be judged while the job ran. If any has changed, the result gets no further runs."""
    if share.attached and share.may_measure and (changes := opening.changes_after_job(share)):
        share.may_measure = False
        share.note(f"Changed since {share.result} began: {name_some(changes)}. The next `run` measures that.")


def _drive(session: Session, opened: Opened, steps: Callable[[Share], object]) -> None:
    """Takes each machine through the steps, once a job that is under way there has ended. Ctrl-C stops the jobs."""

    def halt_all() -> None:
        if session.request.fail_fast and not session.halted.is_set():
            session.halted.set()
            for share in opened.shares.values():
                with suppress(PerfplanError):
                    share.job.halt()

    def attend(name: str) -> None:
        share = opened.shares[name]
        share.on_failure = halt_all
        if share.state.alive:
            share.note("the job is under way" if session.request.detach else "attaching to the job that is under way")
            if session.request.detach:
                return
            share.attached = True
            collect.await_job(share)
        steps(share)

    def attend_or_advise(name: str) -> None:
        try:
            attend(name)
        except Unreachable as error:
            going_on = "The job goes on there. " if opened.shares[name].state.alive else ""
            fix = f"{going_on}Nothing is lost: the same command attaches again and goes on."
            raise Unreachable(str(error).splitlines()[0], fix) from error

    try:
        session.on_each(opened.shares, attend_or_advise)
    except KeyboardInterrupt:
        session.cancelled.set()
        session.progress.note("Stopping. The runs that are done are kept, and the same command goes on from there.")
        session.on_each(opened.shares, lambda name: opened.shares[name].stop())
        raise


def _conclude(session: Session, opened: Opened, step: str, count: int) -> None:
    if count:
        session.progress.note(f"{step}: {count} run(s)")
    elif opened.result.attempts or any(share.state.attempts for share in opened.shares.values()):
        session.progress.note(f"{step}: up to date")
    elif not session.errors:
        raise MissingStep(opened.result, "collect")


def _kept_runs(result: Result) -> str:
    kept = [run.started for run in summarize(result).runs if run.status == "ok" and run.started]
    if not kept:
        return ""
    first, last = (f"{time.astimezone():%Y-%m-%d %H:%M}" for time in (min(kept), max(kept)))
    return f", keeping {len(kept)} run(s) measured {f'at {first}' if first == last else f'from {first} to {last}'}"
