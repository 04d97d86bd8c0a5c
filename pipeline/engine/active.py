"""A result together with its machines, ready for a step."""

import secrets
from dataclasses import dataclass

from pipeline.errors import UsageError
from pipeline.plan.plan import pick_cases
from pipeline.steps.check.inspector import scratch_dir_name
from pipeline.store.result import Result
from pipeline.store.summary import Summary
from pipeline.work.machine_work import MachineWork, job_of
from pipeline.work.session import Session
from pipeline.work.status import summarize


@dataclass
class ActiveResult:
    result: Result
    machines: dict[str, MachineWork]
    repeated: Result | None = None

    @property
    def under_way(self) -> bool:
        return any(work.state.alive for work in self.machines.values())

    def summary(self) -> Summary:
        return summarize(self.result, {name: work.state for name, work in self.machines.items()})


def open_stored(session: Session, result: Result, *, lock: bool = True, idle_too: bool = False) -> ActiveResult:
    """Opens a result without its experiment file, with the state of each machine that may hold something of it."""
    if lock:
        session.resources.enter_context(result.locked())
    record = result.record
    if lock and not record.machines_in_use and result.is_copy():
        disown(result)
    cases = pick_cases(record.cases, session.request.only)
    names = [name for name, machine in record.machines.items() if machine.in_use or idle_too]
    states = session.on_each(names, lambda name: job_of(session, result, name).state())
    machines = {
        name: MachineWork(session, result, name, [case for case in cases if case.settings.machine == name], state)
        for name, state in states.items()
    }
    return ActiveResult(result, machines)


def require_original(result: Result, task: str) -> None:
    """A job and its data belong to the result that started it. On another computer, a copy may be all that is left."""
    if result.is_copy() and (original := result.original()):
        message = f"{result} is a copy of {original.path}, and what is on the machines belongs to that."
        raise UsageError(message, f"Call `{task}` there. `run` here goes on without the original's job.")


def disown(copy: Result) -> None:
    """Gives a copy its own folders on the machines."""
    copy.record.id, copy.record.location = secrets.token_hex(6), copy.location()
    for name, machine in copy.record.machines.items():
        machine.in_use = False
        machine.site = f"{machine.site.rpartition('/')[0]}/{scratch_dir_name(copy.path.resolve().parent, name)}"
