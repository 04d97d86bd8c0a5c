"""Looking after a result and its job: `status`, `stop` and `clean`."""

from pipeline.errors import PerfplanError
from pipeline.steps import fetch
from pipeline.steps.opened import Opened, open_stored
from pipeline.steps.session import Session
from pipeline.steps.share import job_of
from pipeline.store.result import Result
from pipeline.store.series import Series, find_result


def look(session: Session) -> Opened:
    """Takes no lock, so it works beside the controller that follows the job."""
    return open_stored(session, find_result(session.request.path, session.request.results), lock=False)


def stop(session: Session) -> list[str]:
    """The machines on which a job was stopped."""
    result = find_result(session.request.path, session.request.results)
    stopped = session.on_each(result.record.machines_in_use, lambda name: job_of(session, result, name).stop())
    return [name for name in stopped if stopped[name]]


def clean(session: Session) -> list[Result]:
    """Removes work folders and fetched data. Says which results still have something on a machine."""
    request = session.request
    named = find_result(request.path, request.results)
    results = [named] if request.path.is_dir() else Series(request.path, request.results).results()
    unclean = [result for result in results[:-1] if result.record.machines_in_use]
    for result in [*unclean, results[-1]]:
        for share in open_stored(session, result, idle_too=True).shares.values():
            if share.state.alive:
                raise PerfplanError(f"The job of {result} is still running on {share.name}.", "End it with `stop`.")
            fetch.tidy(share, work_folders=True)
    return [result for result in results if result.record.machines_in_use]
