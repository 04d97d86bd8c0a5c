"""The step `collect`: measure the runs that are left."""

from collections.abc import Iterator

from pipeline.errors import MissingStep, PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs.job import Task
from pipeline.profilers.registry import PROFILERS
from pipeline.steps.check.trial import alike_in_trial, explain_trial, trial_script
from pipeline.store.record import Attempt, runs_of
from pipeline.work.machine_work import MachineWork
from pipeline.work.status import summarize_runs


def outstanding(work: MachineWork, redo: bool = False) -> list[Attempt]:
    """The next attempt at each run that needs one. A run that fails now is retried by the next command."""
    statuses = summarize_runs(work.result, {work.name: work.state})
    watched = set(work.state.attempts) if work.attached else set()
    return [
        Attempt(run, (now.attempt or 0) + 1)
        for run in runs_of(work.cases)
        for now in [statuses[run]]
        if redo or (now.status != "ok" and Attempt(run, now.attempt or 0) not in watched)
    ]


def collect(work: MachineWork, *, redo: bool = False, then_resolve: bool = False) -> bool:
    """Starts a job if there is anything to measure, and says whether."""
    attempts = outstanding(work, redo)
    if not attempts:
        if work.cases and not work.attached:
            work.note("collect: up to date")
        return False
    profilers = work.result.record.profilers
    if work.unstaged() or any(case.number not in profilers for case in work.cases):
        raise MissingStep(work.result, "stage")
    chosen = ", ".join(dict.fromkeys(profilers[attempt.run.case] for attempt in attempts))
    work.note(f"collect: {len(attempts)} run(s), profiler {chosen}", routine=True)
    cases = (work.result.case(number) for number in dict.fromkeys(attempt.run.case for attempt in attempts))
    if len(attempts) == 1 and not work.tracks_files:
        cases = (case for case in cases if _is_in_doubt(case.settings, profilers[case.number]))
    groups, folder = alike_in_trial(cases, profilers), work.result.record.folder
    trials = [Task("trial", group[0].number, ",".join(str(case.number) for case in group)) for group in groups]
    scripts = {f"trial-{case.number}": trial_script(case, folder, profilers[case.number]) for case, *_ in groups}
    work.take_snapshot()
    work.start([*trials, *_tasks(work, attempts, then_resolve)], scripts)
    return True


def _is_in_doubt(settings: Settings, profiler: str) -> bool:
    """A single run tells as much as a trial, unless the profiler may hang, or may refuse the user's options."""
    return bool(settings.knobs or settings.profiler_args) or PROFILERS[profiler].is_fragile


def await_job(work: MachineWork) -> None:
    """Follows a job that may be measuring, and explains what kept it from that."""
    work.follow()
    for task in work.failed:
        output = work.output_of(task)
        if task.kind == "trial":
            profiler = work.result.record.profilers[task.case]
            obstacle, fix = explain_trial(work.result.case(task.case), profiler, output)
        else:
            obstacle, fix = f"{task.kind} failed:\n{output}", ""
        work.session.errors.append(PerfplanError(f"{work.name}: {obstacle}", fix))


def _tasks(work: MachineWork, attempts: list[Attempt], then_resolve: bool) -> Iterator[Task]:
    warmed: set[int] = set()
    later: list[Task] = []
    has_time_between = then_resolve and all(_starts_with_a_wait(work, attempt.run.case) for attempt in attempts)
    for attempt in attempts:
        number = attempt.run.case
        settings = work.result.case(number).settings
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
            if has_time_between and attempt != attempts[-1]:
                yield resolve._replace(kind="early-resolve")
    yield from later


def _starts_with_a_wait(work: MachineWork, number: int) -> bool:
    """Whether nothing of the user's runs while the case's profiler starts, so that other work may fill that time."""
    settings = work.result.case(number).settings
    is_plain = not (settings.init or settings.before or settings.after or settings.attach or settings.mpi)
    return is_plain and not settings.slurm and PROFILERS[work.result.record.profilers[number]].awaits_quiet
