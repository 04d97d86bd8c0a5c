"""Looking after a result and its job: `status`, `stop` and `clean`."""

from contextlib import suppress
from dataclasses import replace

from pipeline.engine.active import ActiveResult, open_stored, require_original
from pipeline.errors import PerfplanError, UsageError
from pipeline.experiment.case import Settings
from pipeline.jobs.job import Job
from pipeline.plan.plan import load_experiment, make_plan
from pipeline.steps.check.inspector import Inspector
from pipeline.store.record import PlannedCase
from pipeline.store.result import Result, Unreadable
from pipeline.store.series import Series, find_result, stored_at
from pipeline.work.attempts import tidy
from pipeline.work.machine_work import job_id, job_of
from pipeline.work.session import Session


def look(session: Session) -> ActiveResult:
    """Takes no lock, so it works beside the controller that follows the job."""
    return open_stored(session, find_result(session.request.path, session.request.results), lock=False)


def stop(session: Session) -> list[str]:
    """Stops the jobs, even one whose result has been deleted, and names their machines."""
    results = _results(session)
    in_use = [(result, name) for result in results for name in result.record.machines_in_use]
    for result, _ in in_use[-1:]:
        require_original(result, "stop")
    stopped = _stop_all(session, [job_of(session, result, name) for result, name in in_use if not result.original()])
    return stopped if session.errors else sorted({*stopped, *_stop_all(session, _stray_jobs(session, results))})


def _stop_all(session: Session, jobs: list[Job]) -> list[str]:
    def stop_on(name: str) -> bool:
        return sum(job.stop() for job in jobs if job.machine.name == name) > 0

    stopped = session.on_each({job.machine.name: None for job in jobs}, stop_on)
    return [name for name in stopped if stopped[name]]


def clean(session: Session) -> list[str]:
    """Removes work folders and fetched data. Says what is left on the machines."""
    results, left = _results(session), []
    for job in _stray_jobs(session, results):
        if (state := job.state()).alive:
            message = f"A job whose result is gone is still running on {job.machine.name}."
            raise PerfplanError(message, "End it with `stop`.")
        if any(attempt.verdict == "ok" for attempt in state.attempts.values()):
            left.append(f"a result that is gone, in {job.variables['job']} on {job.machine.name}")
        else:
            job.discard(state.attempts, work_folders=True)
    unclean = [result for result in results[:-1] if result.record.machines_in_use]
    for result in [*unclean, *results[-1:]]:
        if result.record.machines_in_use:
            require_original(result, "clean")
        for work in open_stored(session, result, idle_too=True).machines.values():
            if work.state.alive:
                raise PerfplanError(f"The job of {result} is still running on {work.name}.", "End it with `stop`.")
            work.take_in_scans()
            tidy(work, work_folders=True)
    return [*(str(result) for result in results if result.record.machines_in_use), *left]


def _results(session: Session) -> list[Result]:
    request = session.request
    if request.path.is_dir() or stored_at(request.path):
        return [find_result(request.path, request.results)]
    results = Series(request.path, request.results).results()
    return [result for result in results[:-1] if _is_readable(result)] + results[-1:]


def _is_readable(result: Result) -> bool:
    with suppress(Unreadable):
        return bool(result.record)
    return False


def _stray_jobs(session: Session, results: list[Result]) -> list[Job]:
    """The experiment's jobs that no result knows of. Where their folder is follows from the file, as for `run`."""
    request = session.request
    if request.path.is_dir() or stored_at(request.path):
        return []
    series = Series(request.path, request.results)
    if results and not results[-1].is_copy():
        jobs = {name: job_of(session, results[-1], name) for name in results[-1].record.machines}
    else:
        jobs = _find_scratch_dirs(session, series)
    found = session.on_each(jobs, lambda name: jobs[name].list_jobs())
    known = {job_id(result, name) for result in results for name in result.record.machines}
    return [replace(jobs[name], id=one) for name in found for one in found[name] if one not in known]


def _find_scratch_dirs(session: Session, series: Series) -> dict[str, Job]:
    request = session.request
    if request.path.exists():
        cases = make_plan(load_experiment(request.path, request.overrides), series.root).cases
    else:
        # `git clean` takes the file too. A job that it left under the defaults can still be found.
        cases = [PlannedCase(number=1, params={}, settings=Settings(profiler="none"), contents={}, work=None)]
    first_cases = {case.settings.machine: case for case in reversed(cases)}

    def find_scratch_dir(name: str) -> Job:
        machine, folder = session.machine(first_cases[name].settings), str(request.path.parent.resolve())
        found = Inspector(machine, [first_cases[name]], folder, series.path, {}).inspect().machine
        return Job(machine, found.site, "", series.path.name, found.slurm)

    jobs = session.on_each(first_cases, find_scratch_dir)
    if not request.path.exists() and not any(job.list_jobs() for job in jobs.values()):
        raise UsageError(f"{request.path}: no such file or folder.")
    return jobs
