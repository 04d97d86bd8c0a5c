"""The step `resolve`: turn addresses into names on the machine, where the binaries are."""

import shutil
from contextlib import suppress
from pathlib import Path

from pipeline.errors import PerfplanError
from pipeline.jobs.job import Task
from pipeline.jobs.transfer import send_back
from pipeline.profile.model import UNKNOWN, Profile
from pipeline.profilers.profiler import Profiler
from pipeline.profilers.registry import PROFILERS
from pipeline.steps import fetch
from pipeline.steps.share import Share
from pipeline.store.record import Attempt

_SPOIL_A_PROFILE = "binary-changed", "unreadable", "missing-rank"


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
    """Gives fetched attempts new profiles, and says how many there were."""
    attempts = [attempt for attempt in _fetched(share) if _profiler(share, attempt).exports]
    if refusals := _resolve_fetched(share, attempts):
        raise PerfplanError("\n".join(dict.fromkeys(refusals)), "The profiles that you had are kept.")
    return len(attempts)


def repair(share: Share) -> None:
    """Resolves again what the profiler reads rightly only after a repair. Where that fails, the findings stay."""
    folder = share.result.folder
    if attempts := [attempt for attempt in _fetched(share) if _profiler(share, attempt).repairable(folder(attempt))]:
        share.note(f"resolve: repairing the raw data of {len(attempts)} run(s), which the profiler misreads")
        _resolve_fetched(share, attempts)


def _fetched(share: Share) -> list[Attempt]:
    picked, result = {case.number for case in share.cases}, share.result
    return [one for one in result.latest_attempts().values() if one.run.case in picked and result.attempts[one].program]


def _resolve_fetched(share: Share, attempts: list[Attempt]) -> list[str]:
    """Sends raw data back, resolves it, and fetches the new profiles. Says why any of them was not taken."""
    if not attempts:
        return []
    result = share.result
    copies = [file for attempt in attempts for file in _copy_to_incoming(share, attempt)]
    share.mark_in_use(True)
    share.job.discard(attempts)
    send_back(share.job, {file.relative_to(result.incoming).as_posix(): file for file in copies}, share.note_waiting)
    _run(share, attempts)

    refusals: list[str] = []
    for attempt, record, profile in fetch.bring(share, attempts):
        spoilt = [finding for finding in record.summary.findings if finding.code in _SPOIL_A_PROFILE]
        if spoilt or not profile:
            refusals += (f"{finding.message}\n{finding.fix}" for finding in spoilt)
        elif nameless := _named_modules(result.profile(attempt) or Profile()) - _named_modules(profile):
            refusals += (f"{module} has changed or gone, or its symbols have." for module in sorted(nameless))
        else:
            record.summary.reused_from = result.attempts[attempt].summary.reused_from
            result.admit(attempt, record, profile)
    fetch.tidy(share)
    return refusals


def _named_modules(profile: Profile) -> set[str]:
    return {stack[-1].module for stack in profile.stacks() if stack[-1].name != UNKNOWN}


def _copy_to_incoming(share: Share, attempt: Attempt) -> list[Path]:
    """With this copy at hand, the fetch that follows needn't bring the raw data again."""
    profiler, copy = _profiler(share, attempt), share.result.incoming / attempt.name
    derived = shutil.ignore_patterns("run.json", "profile.json.gz", "SHA256SUMS", *profiler.exports)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(share.result.folder(attempt), copy, ignore=derived)
    for file in profiler.repairable(copy):
        with suppress(ValueError):
            profiler.repair(file)
    return [file for file in copy.rglob("*") if file.is_file()]


def _profiler(share: Share, attempt: Attempt) -> Profiler:
    return PROFILERS[share.result.record.profilers[attempt.run.case]]


def _run(share: Share, attempts: list[Attempt]) -> None:
    if attempts:
        share.start(Task("resolve", attempt.run.case, attempt.name) for attempt in attempts)
        share.follow()
