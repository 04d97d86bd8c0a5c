"""Brings attempts from a machine, and removes the machine's copies."""

import shutil
from collections.abc import Iterator

from pipeline.jobs.transfer import receive
from pipeline.profile.model import Profile
from pipeline.store import checksums
from pipeline.store.record import Attempt, AttemptRecord
from pipeline.store.texts import Texts
from pipeline.work.machine_work import MachineWork


def bring(work: MachineWork, attempts: list[Attempt]) -> Iterator[tuple[Attempt, AttemptRecord, Profile | None]]:
    """Each attempt as it lies in the result's incoming folder, judged."""
    from pipeline.analysis.judging.assess import assess
    from pipeline.work.sources import keep_texts

    result, texts = work.result, Texts(work.result)
    damaged: dict[Attempt, list[str]] = {attempt: [] for attempt in attempts}
    # What arrives damaged twice was damaged on the machine.
    for first_try in True, False:
        if damaged:
            receive(work.job, damaged, result.incoming, work.note_waiting)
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
            record, profile = assess(result.incoming / attempt.name, attempt, case, profiler)
            if profile and case.settings.show_source:
                earlier = result.attempts[attempt].texts if attempt in result.attempts else {}
                record.texts = keep_texts(texts, result.incoming / attempt.name, profile, earlier)
            yield attempt, record, profile


def tidy(work: MachineWork, *, work_folders: bool = False) -> None:
    """Removes from the machine what the result holds."""
    result = work.result
    if result.is_copy():
        return
    fetched = work.state.attempts.keys() & result.attempts.copy().keys()
    if result.record.machines[work.name].in_use or work_folders:
        result.flush(fetched)
        # Once the machine has forgotten an attempt, no later command would look for this.
        for attempt in fetched:
            shutil.rmtree(result.incoming / attempt.run.name, ignore_errors=True)
        work.job.discard(fetched, work_folders=work_folders)
    for attempt in fetched:
        del work.state.attempts[attempt]
    work.mark_in_use(bool(work.state.attempts) or work.state.alive)
