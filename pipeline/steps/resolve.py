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
    picked, records = {case.number for case in work.cases}, work.result.attempts
    started = (attempt for attempt in _fetched(work) if attempt.run.case in picked and records[attempt].program)
    attempts = [attempt for attempt in started if _profiler(work, attempt).exports]
    refusals = _resolve_fetched(work, attempts)
    repair(work)
    tidy(work)
    if refusals:
        raise PerfplanError("\n".join(dict.fromkeys(refusals)), "The profiles that you had are kept.")
    return len(attempts)


def repair(work: MachineWork) -> None:
    """Resolves again what the profiler reads rightly only after a repair. Where that fails, the findings stay."""
    if attempts := [attempt for attempt in _fetched(work) if work.result.attempts[attempt].repair == "due"]:
        work.note(f"resolve: preparing the raw data of {len(attempts)} run(s), which the profiler can't read as it is")
        _resolve_fetched(work, attempts)


def _fetched(work: MachineWork) -> list[Attempt]:
    result = work.result
    return [one for one in result.latest_attempts().values() if result.attempts[one].summary.machine == work.name]


def _resolve_fetched(work: MachineWork, attempts: list[Attempt]) -> list[str]:
    """Sends raw data back, resolves it, and fetches the new profiles. Says why any of them was not taken."""
    if not attempts:
        return []
    result = work.result
    files = [file for attempt in attempts for file in _copy_to_incoming(work, attempt)]
    work.mark_in_use(True)
    if gone := [attempt for attempt in attempts if attempt not in work.state.attempts]:
        work.job.discard(gone)
    send_back(work.job, {file.relative_to(result.incoming).as_posix(): file for file in files}, work.note_waiting)
    for attempt in attempts:
        for pattern in _profiler(work, attempt).exports:
            for file in (result.incoming / attempt.name).rglob(pattern):
                file.unlink()
    _run(work, attempts)

    refusals: list[str] = []
    for attempt, record, profile in bring(work, attempts):
        spoilt = [finding for finding in record.summary.findings if finding.code in _SPOIL_A_PROFILE]
        if (spoilt or not profile) and (result.profile(attempt) or result.attempts[attempt].repair != "due"):
            refusals += (f"{finding.message}\n{finding.fix}" for finding in spoilt)
        elif nameless := _named_modules(result.profile(attempt)) - _named_modules(profile):
            refusals += (f"{module} has changed or gone, or its symbols have." for module in sorted(nameless))
        else:
            record.summary.reused_from = result.attempts[attempt].summary.reused_from
            record.repair = "done" if result.attempts[attempt].repair else record.repair
            result.add_attempt(attempt, record, profile)
    return refusals


def _named_modules(profile: Profile | None) -> set[str]:
    stacks = profile.running_stacks() if profile else ()
    return {stack[-1].module for stack in stacks if stack[-1].name != UNKNOWN}


def _copy_to_incoming(work: MachineWork, attempt: Attempt) -> list[Path]:
    """Gives the files that the machine lacks. With the copy at hand, the fetch needn't bring the raw data again."""
    profiler, folder, copy = _profiler(work, attempt), work.result.folder(attempt), work.result.incoming / attempt.name
    derived = shutil.ignore_patterns("run.json", "profile.json.gz", "SHA256SUMS", *profiler.exports)
    shutil.rmtree(copy, ignore_errors=True)

    def ignore(parent: str, names: list[str]) -> set[str]:
        return set() if "outputs" in Path(parent).relative_to(folder).parts[:2] else derived(parent, names)

    shutil.copytree(folder, copy, ignore=ignore)
    there = set(copy.rglob("*")) if attempt in work.state.attempts else set()
    if work.result.attempts[attempt].repair:
        # The export then fails, and the finding says why.
        with suppress(ValueError):
            profiler.repair(folder, copy)
    return [file for file in copy.rglob("*") if file.is_file() and file not in there]


def _profiler(work: MachineWork, attempt: Attempt) -> Profiler:
    return PROFILERS[work.result.record.profilers[attempt.run.case]]


def _run(work: MachineWork, attempts: list[Attempt]) -> None:
    if attempts:
        work.start(Task("resolve", attempt.run.case, attempt.name) for attempt in attempts)
        work.follow()
