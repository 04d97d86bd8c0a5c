"""The step `resolve`: turn addresses into names on the machine, where the binaries are."""

import shutil
from pathlib import Path

from pipeline.errors import PerfplanError
from pipeline.jobs.job import Task
from pipeline.jobs.transfer import send_back
from pipeline.profile.model import UNKNOWN, Profile
from pipeline.profilers.profiler import Profiler
from pipeline.profilers.registry import PROFILERS
from pipeline.store.record import Attempt
from pipeline.work.attempts import bring, tidy
from pipeline.work.machine_work import MachineWork

_SPOIL_A_PROFILE = "binary-changed", "unreadable", "missing-rank"


def resolve(work: MachineWork, redo: bool = False) -> int:
    """Resolves what is still on the machine, and says how many attempts that was."""
    attempts = [
        attempt
        for attempt in work.unfetched()
        if work.state.attempts[attempt].verdict != "unfinished" and (redo or not work.state.attempts[attempt].sealed)
    ]
    _run(work, attempts)
    return len(attempts)


def resolve_again(work: MachineWork) -> int:
    """Gives fetched attempts new profiles, and says how many there were."""
    attempts = [attempt for attempt in _fetched(work) if _profiler(work, attempt).exports]
    if refusals := _resolve_fetched(work, attempts):
        raise PerfplanError("\n".join(dict.fromkeys(refusals)), "The profiles that you had are kept.")
    return len(attempts)


def repair(work: MachineWork) -> None:
    """Resolves again what the profiler reads rightly only after a repair. Where that fails, the findings stay."""
    folder = work.result.folder
    if attempts := [attempt for attempt in _fetched(work) if _profiler(work, attempt).repair(folder(attempt))]:
        work.note(f"resolve: repairing the raw data of {len(attempts)} run(s), which the profiler misreads")
        _resolve_fetched(work, attempts)


def _fetched(work: MachineWork) -> list[Attempt]:
    picked, result = {case.number for case in work.cases}, work.result
    return [one for one in result.latest_attempts().values() if one.run.case in picked and result.attempts[one].program]


def _resolve_fetched(work: MachineWork, attempts: list[Attempt]) -> list[str]:
    """Sends raw data back, resolves it, and fetches the new profiles. Says why any of them was not taken."""
    if not attempts:
        return []
    result = work.result
    copies = [file for attempt in attempts for file in _copy_to_incoming(work, attempt)]
    work.mark_in_use(True)
    work.job.discard(attempts)
    send_back(work.job, {file.relative_to(result.incoming).as_posix(): file for file in copies}, work.note_waiting)
    _run(work, attempts)

    refusals: list[str] = []
    for attempt, record, profile in bring(work, attempts):
        spoilt = [finding for finding in record.summary.findings if finding.code in _SPOIL_A_PROFILE]
        if spoilt or not profile:
            refusals += (f"{finding.message}\n{finding.fix}" for finding in spoilt)
        elif nameless := _named_modules(result.profile(attempt) or Profile()) - _named_modules(profile):
            refusals += (f"{module} has changed or gone, or its symbols have." for module in sorted(nameless))
        else:
            record.summary.reused_from = result.attempts[attempt].summary.reused_from
            result.admit(attempt, record, profile)
    tidy(work)
    return refusals


def _named_modules(profile: Profile) -> set[str]:
    return {stack[-1].module for stack in profile.stacks() if stack[-1].name != UNKNOWN}


def _copy_to_incoming(work: MachineWork, attempt: Attempt) -> list[Path]:
    """With this copy at hand, the fetch that follows needn't bring the raw data again."""
    profiler, copy = _profiler(work, attempt), work.result.incoming / attempt.name
    derived = shutil.ignore_patterns("run.json", "profile.json.gz", "SHA256SUMS", *profiler.exports)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(work.result.folder(attempt), copy, ignore=derived)
    if repair_copy := profiler.repair(copy):
        repair_copy(copy)
    return [file for file in copy.rglob("*") if file.is_file()]


def _profiler(work: MachineWork, attempt: Attempt) -> Profiler:
    return PROFILERS[work.result.record.profilers[attempt.run.case]]


def _run(work: MachineWork, attempts: list[Attempt]) -> None:
    if attempts:
        work.start(Task("resolve", attempt.run.case, attempt.name) for attempt in attempts)
        work.follow()
