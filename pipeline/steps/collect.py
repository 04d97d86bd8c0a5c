"""The step `collect`: measure the runs that are left."""

from collections.abc import Iterator

from pipeline.errors import MissingStep, PerfplanError
from pipeline.jobs.job import Task
from pipeline.steps.share import Share
from pipeline.steps.standing import summarize_runs
from pipeline.steps.trial import alike_in_trial, explain_trial, trial_script
from pipeline.store.record import Attempt, runs_of


def outstanding(share: Share, redo: bool = False) -> list[Attempt]:
    """The next attempt at each run that needs one. What fails under this command's eyes waits for the next."""
    standing = summarize_runs(share.result, {share.name: share.state})
    watched = set(share.state.attempts) if share.attached else set()
    return [
        Attempt(run, (now.attempt or 0) + 1)
        for run in runs_of(share.cases)
        for now in [standing[run]]
        if redo or (now.status != "ok" and Attempt(run, now.attempt or 0) not in watched)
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
    cases = map(share.result.case, dict.fromkeys(attempt.run.case for attempt in attempts))
    groups, folder = alike_in_trial(cases, profilers), share.result.record.folder
    trials = [Task("trial", group[0].number, ",".join(str(case.number) for case in group)) for group in groups]
    scripts = {f"trial-{case.number}": trial_script(case, folder, profilers[case.number]) for case, *_ in groups}
    share.take_snapshot()
    share.start([*trials, *_tasks(share, attempts, then_resolve)], scripts)
    return True


def await_job(share: Share) -> None:
    """Follows a job that may be measuring, and explains what kept it from that."""
    share.follow()
    for chore in share.failed:
        output = share.output_of(chore)
        if chore.kind == "trial":
            profiler = share.result.record.profilers[chore.case]
            obstacle, fix = explain_trial(share.result.case(chore.case), profiler, output)
        else:
            obstacle, fix = f"{chore.kind} failed:\n{output}", ""
        share.session.errors.append(PerfplanError(f"{share.name}: {obstacle}", fix))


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
