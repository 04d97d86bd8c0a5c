"""One command's dealings with its machines, which work side by side."""

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from pipeline.errors import PerfplanError
from pipeline.machines.local import LocalMachine
from pipeline.machines.machine import Machine

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Request:
    """What was asked for."""

    path: Path
    results: Path | None = None
    only: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    fresh: bool = False
    reuse: bool = False
    redo: bool = False
    fail_fast: bool = False
    detach: bool = False


class Progress(Protocol):
    def note(self, text: str) -> None: ...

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
    _machines: dict[str, Machine] = field(default_factory=dict)

    def machine(self, name: str) -> Machine:
        if name not in self._machines:
            if name != "local":
                raise PerfplanError(f"{name}: only the local machine is supported.")
            self._machines[name] = LocalMachine()
            self.resources.callback(self._machines[name].close)
        return self._machines[name]

    def on_each(self, machines: Iterable[str], work: Callable[[str], _Answer]) -> dict[str, _Answer]:
        """The answers of the machines that gave one. One that fails adds to `errors`, and stops no other."""
        answers: dict[str, _Answer] = {}
        bugs: list[Exception] = []

        def attend(name: str) -> None:
            try:
                answers[name] = work(name)
            except PerfplanError as error:
                self.errors.append(error)
            except Exception as error:
                bugs.append(error)

        # Daemons, so that Ctrl-C needn't wait for a machine that doesn't answer.
        threads = [threading.Thread(target=attend, args=(name,), daemon=True) for name in machines]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(1)  # Windows delivers Ctrl-C only between waits.
        if bugs:
            raise bugs[0]
        return answers
