"""Looking after a result and its job: `status`, `logs`, `stop` and `clean`."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.errors import PerfplanError
from pipeline.plan.plan import pick_cases
from pipeline.steps import fetch
from pipeline.steps.opened import Opened, open_stored
from pipeline.steps.session import Session
from pipeline.steps.share import job_of
from pipeline.store.record import Attempt
from pipeline.store.result import Result
from pipeline.store.series import Series, find_result
from pipeline.store.summary import RunSummary

PROGRAM_LOGS = "stdout", "stderr"
ALL_LOGS = "shell.log", *PROGRAM_LOGS, "profiler.log"


class Output(NamedTuple):
    run: RunSummary
    log: str
    text: bytes


def look(session: Session) -> Opened:
    """Takes no lock, so it works beside the controller that follows the job."""
    return open_stored(session, find_result(session.request.path, session.request.results), lock=False)


def read_output(opened: Opened, run: RunSummary, log: str, offset: int) -> bytes:
    """From the result, or else from the machine. A negative offset counts from the end."""
    attempt = Attempt.of(run)
    if not opened.result.folder(attempt).exists() and (share := opened.shares.get(run.machine)):
        return share.job.read(f"runs/{attempt.name}/{log}", offset)
    file = opened.result.folder(attempt) / log
    if not file.exists():
        return b""
    with file.open("rb") as contents:
        contents.seek(offset if offset >= 0 else max(0, file.stat().st_size + offset))
        return contents.read()


def logs(session: Session, *, follow: bool) -> Iterator[Output]:
    """The output of each picked run's latest attempt; with `follow`, as it grows, until the job ends."""
    sent: dict[tuple[str, int | None, str], int] = {}
    complete: set[tuple[str, int | None]] = set()
    while True:
        opened = look(session)
        picked = set(pick_cases(opened.result.record.cases, session.request.only))
        for run in opened.summary().runs:
            if run.attempt and (run.name, run.attempt) not in complete and Attempt.of(run).run.case in picked:
                for log in ALL_LOGS if run.status in ("failed", "invalid") else ALL_LOGS[:-1]:
                    offset = sent.get((run.name, run.attempt, log), 0)
                    if text := read_output(opened, run, log, offset):
                        sent[run.name, run.attempt, log] = offset + len(text)
                        yield Output(run, log, text)
                if run.status != "running":
                    complete.add((run.name, run.attempt))
        if not follow or not opened.under_way:
            return
        time.sleep(1)


def stop(session: Session) -> list[str]:
    """The machines on which a job was stopped."""
    result = find_result(session.request.path, session.request.results)
    stopped = session.on_each(result.record.machines_in_use, lambda name: job_of(session, result, name).stop())
    return [name for name in stopped if stopped[name]]


def clean(session: Session) -> list[Result]:
    """Removes work folders and fetched data. Says which results still have something on a machine."""
    request = session.request
    named = find_result(request.path, request.results)
    results = [named] if request.path.is_dir() else Series(request.path, request.results).results()
    unclean = [result for result in results[:-1] if result.record.machines_in_use]
    for result in [*unclean, results[-1]]:
        for share in open_stored(session, result, idle_too=True).shares.values():
            if share.state.alive:
                raise PerfplanError(f"The job of {result} is still running on {share.name}.", "End it with `stop`.")
            fetch.tidy(share, work_folders=True)
    return [result for result in results if result.record.machines_in_use]
