"""The step `collect`: measure the runs that are left."""

from collections.abc import Iterator

from pipeline.errors import MissingStep
from pipeline.jobs.job import Task
from pipeline.steps.share import Share
from pipeline.steps.standing import summarize_runs
from pipeline.store.record import Attempt, runs_of


def outstanding(share: Share, redo: bool = False) -> list[Attempt]:
    """The next attempt at each run that needs one. What fails under this command's eyes waits for the next."""
    standing = summarize_runs(share.result, {share.name: share.state})
    watched = set(share.state.attempts) if share.attached else set()
    return [
        Attempt(run, (now.attempt or 0) + 1)
        for run in runs_of(share.cases)
        for now in [standing[run]]
        if redo or now.status == "pending" or (now.status != "ok" and Attempt(run, now.attempt or 0) not in watched)
    ]


def collect(share: Share, *, redo: bool = False, then_resolve: bool = False) -> bool:
    """Starts a job if there is anything to measure, and says whether."""
    attempts = outstanding(share, redo)
    if not attempts:
        if share.cases and not share.attached:
            share.note("collect: up to date")
        return False
    profilers = share.result.record.profilers
    if share.unstaged() or any(case.number not in profilers for case in share.cases):
        raise MissingStep(share.result, "stage")
    chosen = ", ".join(dict.fromkeys(profilers[attempt.run.case] for attempt in attempts))
    share.note(f"collect: {len(attempts)} run(s), profiler {chosen}")
    share.start(_tasks(share, attempts, then_resolve))
    return True


def _tasks(share: Share, attempts: list[Attempt], then_resolve: bool) -> Iterator[Task]:
    warmed: set[int] = set()
    later: list[Task] = []
    for attempt in attempts:
        number = attempt.run.case
        settings = share.result.case(number).settings
        if number not in warmed:
            warmed.add(number)
            yield from [Task("warmup", number, attempt.name)] * settings.warmup
        yield Task("measure", number, attempt.name)
        resolve = Task("resolve", number, attempt.name)
        if settings.before or settings.after:
            # These may rebuild the program, so its symbols can't wait.
            yield resolve
        elif then_resolve:
            later.append(resolve)
    yield from later
