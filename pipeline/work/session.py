"""One command's dealings with its machines, which work side by side."""

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs.job import Job
from pipeline.machines.local import LocalMachine
from pipeline.machines.machine import Machine
from pipeline.machines.ssh import SshMachine
from pipeline.machines.ssh_config import Destination

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Request:
    """The path and the options of one command."""

    path: Path
    results: Path | None = None
    ssh_config: Path | None = None
    only: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    fresh: bool = False
    reuse: bool = False
    assume_unchanged: bool = False
    redo: bool = False
    fail_fast: bool = False
    detach: bool = False
    keep_finished: bool = False
    """Whether a finished result is the answer, if nothing has changed since."""
    stdin: str = ""
    """Where a single run finds the command's own input."""


class Progress(Protocol):
    def note(self, text: str) -> None: ...

    def routine(self, text: str) -> None: ...

    def expect(self, machine: str, runs: int) -> None: ...

    def begin(self, machine: str, activity: str) -> None: ...

    def end(self, machine: str, activity: str, verdict: str, seconds: float) -> None: ...


@dataclass
class Session:
    request: Request
    progress: Progress
    resources: ExitStack = field(default_factory=ExitStack)
    errors: list[PerfplanError] = field(default_factory=list)
    """What went wrong without ending the command."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    halted: threading.Event = field(default_factory=threading.Event)
    """Set at the first failure under `--fail-fast`, and when `record` is interrupted."""
    on_event: Callable[[Job, list[str]], None] = lambda job, event: None
    _machines: dict[str, Machine] = field(default_factory=dict)

    def machine(self, settings: Settings) -> Machine:
        """The machine of a case. All calls to it share one connection."""
        name = settings.machine
        if name not in self._machines:
            destination = Destination(name, self.request.ssh_config)
            self._machines[name] = (
                LocalMachine() if name == "local" else SshMachine(destination, settings.ssh.client, self.progress.note)
            )
            self.resources.callback(self._machines[name].close)
        return self._machines[name]

    def on_each(self, machines: Iterable[str], work: Callable[[str], _Answer]) -> dict[str, _Answer]:
        """The answers of the machines that gave one. One that fails adds to `errors`, and stops no other."""
        answers: dict[str, _Answer] = {}
        bugs: list[Exception] = []
        errors: list[PerfplanError] = []

        def attend(name: str) -> None:
            try:
                answers[name] = work(name)
            except PerfplanError as error:
                errors.append(error)
            except Exception as error:
                bugs.append(error)

        # The threads are daemons, so that Ctrl-C needn't wait for a machine that doesn't answer.
        threads = [threading.Thread(target=attend, args=(name,), daemon=True) for name in machines]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(1)  # Windows delivers Ctrl-C only between waits.
        if bugs:
            raise bugs[0]
        self.errors += errors
        return answers
