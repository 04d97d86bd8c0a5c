"""The step `fetch`: bring attempts here, verify and judge them, and only then remove the machine's copy."""

import shutil
from collections.abc import Iterator

from pipeline.errors import MissingStep
from pipeline.jobs.listing import examine
from pipeline.jobs.transfer import receive
from pipeline.profile.model import Profile
from pipeline.steps.share import Share
from pipeline.store import checksums
from pipeline.store.record import Attempt, AttemptRecord
from pipeline.store.result import Result, Unreadable


def fetch(share: Share) -> int:
    """Says how many attempts it brought."""
    attempts = share.unfetched()
    share.take_in_scans()
    states = (share.state.attempts[attempt] for attempt in attempts)
    if any(state.verdict != "unfinished" and not state.sealed for state in states):
        raise MissingStep(share.result, "resolve")
    for attempt, record, profile in bring(share, attempts):
        share.result.admit(attempt, record, profile)
    _forgive_touches(share)
    tidy(share)
    return len(attempts)


def _forgive_touches(share: Share) -> None:
    """A file that was saved once in mid-job with the contents that it had before has not been edited."""
    watch = share.result.record.machines[share.name].watch
    once = [path for path in watch.edits() if sum(watch.history[path].changes.values()) == 1]
    for path, digest in examine(share.job, once)[0].items():
        if digest and digest == share.result.snapshots.get(share.name, {}).get(path, ("", ""))[1]:
            del watch.history[path]
            share.result.save()


def bring(share: Share, attempts: list[Attempt]) -> Iterator[tuple[Attempt, AttemptRecord, Profile | None]]:
    """Each attempt as it lies in the result's incoming folder, judged."""
    from pipeline.steps.judging.assess import assess

    result = share.result
    damaged: dict[Attempt, list[str]] = {attempt: [] for attempt in attempts}
    # What arrives damaged twice was damaged on the machine.
    for first_try in True, False:
        if damaged:
            receive(share.job, damaged, result.incoming, share.note_waiting)
        damaged = {
            attempt: files
            for attempt in damaged
            if (files := checksums.damaged_files(result.incoming / attempt.name, raw_is_optional=False))
        }
        for attempt in damaged if first_try else ():
            shutil.rmtree(result.incoming / attempt.name, ignore_errors=True)
    for attempt in attempts:
        case, profiler = result.case(attempt.run.case), result.record.profilers[attempt.run.case]
        if attempt in damaged:
            checksums.start_over(result.incoming / attempt.name, [])
            yield attempt, result.damaged_attempt(attempt, damaged[attempt]), None
        else:
            yield attempt, *assess(result.incoming / attempt.name, attempt, case, profiler)


def tidy(share: Share, *, work_folders: bool = False) -> None:
    """Removes from the machine what the result holds."""
    result = share.result
    if result.is_copy():
        return
    fetched = share.state.attempts.keys() & result.attempts.copy().keys()
    if result.record.machines[share.name].in_use or work_folders:
        result.secure(fetched)
        share.job.discard(fetched, work_folders=work_folders)
    for attempt in fetched:
        del share.state.attempts[attempt]
        shutil.rmtree(result.incoming / attempt.run.name, ignore_errors=True)
    share.mark_in_use(bool(share.state.attempts) or share.state.alive)


def verify(result: Result) -> None:
    """Holds the attempts against their checksums once more. In an unfinished result, a damaged one becomes invalid."""
    damaged = {
        attempt: files for attempt in result.attempts if (files := checksums.damaged_files(result.folder(attempt)))
    }
    if damaged and result.record.finished:
        files = [str(result.folder(attempt) / name) for attempt in damaged for name in damaged[attempt]]
        message = "\n    ".join([f"{result} is damaged. These files differ from what was fetched:", *files[:10]])
        raise Unreadable(message, "The machine keeps no copy. Restore them, or measure again.")
    for attempt, names in damaged.items():
        result.condemn(attempt, names)
