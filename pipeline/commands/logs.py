"""`logs`: the output of runs, from the result or from the machine."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.commands.control import look
from pipeline.engine.active import ActiveResult
from pipeline.plan.plan import pick_cases
from pipeline.store.facts import PROGRAM_LOGS
from pipeline.store.record import Attempt
from pipeline.store.summary import RunSummary
from pipeline.work.session import Session

ALL_LOGS = "shell.log", *PROGRAM_LOGS, "profiler.log"

# read.sh sends at most this many bytes at a time.
_PIECE = 1 << 23


class Output(NamedTuple):
    run: RunSummary
    log: str
    text: bytes


def read_output(active: ActiveResult, run: RunSummary, log: str, offset: int) -> bytes:
    """Reads a piece of a log, from the result or else from the machine. A negative offset counts from the end."""
    attempt = Attempt.of(run)
    if not active.result.folder(attempt).exists() and (work := active.machines.get(run.machine)):
        return work.job.read(f"runs/{attempt.name}/{log}", offset)
    file = active.result.folder(attempt) / log
    if not file.exists():
        return b""
    with file.open("rb") as contents:
        contents.seek(offset if offset >= 0 else max(0, file.stat().st_size + offset))
        return contents.read(_PIECE)


def await_job(session: Session) -> None:
    while look(session).under_way:
        time.sleep(1)


def read_logs(session: Session, *, follow: bool) -> Iterator[Output]:
    """The output of each picked run's latest attempt; with `follow`, as it grows, until the job ends."""
    sent: dict[tuple[str, int | None, str], int] = {}
    complete: set[tuple[str, int | None]] = set()
    while True:
        active = look(session)
        picked = {case.number for case in pick_cases(active.result.record.cases, session.request.only)}
        for run in active.summary().runs:
            if run.attempt and (run.name, run.attempt) not in complete and Attempt.of(run).run.case in picked:
                for log in ALL_LOGS if run.status in ("failed", "invalid") else ALL_LOGS[:-1]:
                    key = run.name, run.attempt, log
                    while text := read_output(active, run, log, sent.get(key, 0)):
                        sent[key] = sent.get(key, 0) + len(text)
                        yield Output(run, log, text)
                        if len(text) < _PIECE:
                            break
                if run.status != "running":
                    complete.add((run.name, run.attempt))
        if not follow or not active.under_way:
            return
        time.sleep(1)
