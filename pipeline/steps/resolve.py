"""The step `resolve`: turn addresses into names on the machine, where the binaries are."""

import shutil

from pipeline.errors import PerfplanError
from pipeline.jobs.job import Task
from pipeline.jobs.transfer import send_back
from pipeline.profilers.registry import PROFILERS
from pipeline.steps import fetch
from pipeline.steps.share import Share
from pipeline.store.record import Attempt


def resolve(share: Share, redo: bool = False) -> int:
    """Resolves what is still on the machine, and says how many attempts that was."""
    attempts = [
        attempt
        for attempt in share.unfetched()
        if share.state.attempts[attempt].verdict != "unfinished" and (redo or not share.state.attempts[attempt].sealed)
    ]
    _run(share, attempts)
    return len(attempts)


def resolve_again(share: Share) -> int:
    """Sends fetched raw data back, resolves it, and fetches the new profiles."""
    result, picked = share.result, {case.number for case in share.cases}
    attempts = [
        attempt
        for attempt in result.latest_attempts().values()
        if attempt.run.case in picked and _exports(share, attempt) and result.attempts[attempt].program
    ]
    if not attempts:
        return 0
    shutil.rmtree(result.incoming, ignore_errors=True)
    for attempt in attempts:
        derived = shutil.ignore_patterns("run.json", "profile.json.gz", "SHA256SUMS", *_exports(share, attempt))
        # With its own copy at hand, the fetch below needn't bring the raw data again.
        shutil.copytree(result.folder(attempt), result.incoming / attempt.name, ignore=derived)
    files = (file for file in result.incoming.rglob("*") if file.is_file())
    share.mark_in_use(True)
    share.job.discard(attempts)
    send_back(share.job, {file.relative_to(result.incoming).as_posix(): file for file in files}, share.note_waiting)
    _run(share, attempts)

    refused: list[str] = []
    for attempt, record, profile in fetch.bring(share, attempts):
        spoilt = [finding for finding in record.summary.findings if finding.code in ("binary-changed", "unreadable")]
        if spoilt:
            refused += (f"{finding.message}\n{finding.fix}" for finding in spoilt)
        else:
            record.summary.reused_from = result.attempts[attempt].summary.reused_from
            result.admit(attempt, record, profile)
    fetch.tidy(share)
    if refused:
        raise PerfplanError("\n".join(dict.fromkeys(refused)), "The profiles that you had are kept.")
    return len(attempts)


def _exports(share: Share, attempt: Attempt) -> tuple[str, ...]:
    return PROFILERS[share.result.record.profilers[attempt.run.case]].exports


def _run(share: Share, attempts: list[Attempt]) -> None:
    if attempts:
        share.start(Task("resolve", attempt.run.case, attempt.name) for attempt in attempts)
        share.follow()
