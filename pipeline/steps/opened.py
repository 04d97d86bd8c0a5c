"""A result with its machines, ready for a step."""

from dataclasses import dataclass

from pipeline.plan.plan import pick_cases
from pipeline.steps.session import Session
from pipeline.steps.share import Share, job_of
from pipeline.steps.standing import summarize
from pipeline.store.result import Result
from pipeline.store.summary import Summary


@dataclass
class Opened:
    result: Result
    shares: dict[str, Share]
    repeated: Result | None = None

    @property
    def under_way(self) -> bool:
        return any(share.state.alive for share in self.shares.values())

    def summary(self) -> Summary:
        return summarize(self.result, {name: share.state for name, share in self.shares.items()})


def open_stored(session: Session, result: Result, *, lock: bool = True, idle_too: bool = False) -> Opened:
    """A result by what it has stored, with the state of each machine that may hold something of it."""
    if lock:
        session.resources.enter_context(result.locked())
    record = result.record
    cases = [result.case(number) for number in pick_cases(record.cases, session.request.only)]
    names = [name for name, machine in record.machines.items() if machine.in_use or idle_too]
    states = session.on_each(names, lambda name: job_of(session, result, name).state())
    return Opened(
        result,
        {
            name: Share(session, result, name, [case for case in cases if case.settings.machine == name], state)
            for name, state in states.items()
        },
    )
