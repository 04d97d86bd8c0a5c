"""The step `fetch`: bring attempts here, verify and judge them, and only then remove the machine's copy."""

from pipeline.errors import MissingStep
from pipeline.jobs.listing import examine
from pipeline.steps.resolve import repair
from pipeline.store import checksums
from pipeline.store.result import Result, Unreadable
from pipeline.work.attempts import bring, tidy
from pipeline.work.machine_work import MachineWork

_LINE_ENDS = "git keeps their line ends only if the result's .gitattributes is committed with them."


def fetch(work: MachineWork) -> int:
    """Says how many attempts it brought."""
    attempts = work.unfetched()
    work.take_in_scans()
    states = (work.state.attempts[attempt] for attempt in attempts)
    if any(state.verdict != "unfinished" and not state.sealed for state in states):
        raise MissingStep(work.result, "resolve")
    for attempt, record, profile in bring(work, attempts):
        work.result.add_attempt(attempt, record, profile)
    _forget_unchanged_saves(work)
    if not work.result.is_copy():
        repair(work)
    tidy(work)
    return len(attempts)


def _forget_unchanged_saves(work: MachineWork) -> None:
    """A file that was saved once in mid-job with the contents that it had before has not been edited."""
    watch = work.result.record.machines[work.name].watch
    once = [path for path in watch.edits() if sum(watch.history[path].changes.values()) == 1]
    for path, digest in examine(work.job, once)[0].items():
        if digest and digest == work.result.snapshots.get(work.name, {}).get(path, ("", ""))[1]:
            del watch.history[path]
            work.result.save()


def verify(result: Result) -> None:
    """Holds the attempts against their checksums once more. In an unfinished result, a damaged one becomes invalid."""
    damaged = {
        attempt: files for attempt in result.attempts if (files := checksums.damaged_files(result.folder(attempt)))
    }
    if damaged and result.record.finished:
        files = [str(result.folder(attempt) / name) for attempt in damaged for name in damaged[attempt]]
        message = "\n    ".join([f"{result} is damaged. These files differ from what was fetched:", *files[:10]])
        raise Unreadable(message, f"The machine keeps no copy. Restore them, or measure again. {_LINE_ENDS}")
    for attempt, names in damaged.items():
        result.mark_damaged(attempt, names)
