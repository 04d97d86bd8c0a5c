"""A machine behind SSH. A link that fails is made again."""

import threading
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from pipeline.machines.machine import Machine, Shell, Unreachable
from pipeline.machines.openssh import OpenSshLink
from pipeline.machines.ssh_config import Destination

_Answer = TypeVar("_Answer")

PATIENCE = 30
"""Seconds without a link before giving up."""
_MOST_RETRIES = 50


class Link(Protocol):
    def open_shell(self) -> Shell: ...

    def close(self) -> None: ...


class SshMachine(Machine):
    def __init__(self, destination: Destination, client: str, note: Callable[[str], None]) -> None:
        self.name = destination.name
        self._destination, self._client, self._note = destination, client, note
        self._link: Link | None = None
        self._connecting = threading.Lock()

    def persist(self, action: Callable[[], _Answer]) -> _Answer:
        deadline, pause = 0.0, 0.0
        for _ in range(_MOST_RETRIES):
            answered = self.calls_answered
            try:
                return action()
            except Unreachable as error:
                self.close()
                # A machine that has never answered is more likely misnamed than briefly away.
                if not self.calls_answered:
                    raise
                if not deadline or self.calls_answered > answered:
                    deadline, pause = time.monotonic() + PATIENCE, 0.25
                if time.monotonic() + pause > deadline:
                    raise
                self._note(f"{str(error).splitlines()[0]} Trying again in {pause:g} s.")
                time.sleep(pause)
                pause *= 2
        return action()

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()

    def _open_shell(self) -> Shell:
        with self._connecting:
            link = self._link = self._link or self._connect()
        return link.open_shell()

    def _connect(self) -> Link:
        if self._client == "openssh":
            return OpenSshLink(self._destination)
        from pipeline.machines.fabric_link import CannotLogIn, FabricLink

        try:
            return FabricLink(self._destination)
        except CannotLogIn as error:
            # ssh knows more ways in and more kinds of host key, and has the last word on a refusal.
            link = OpenSshLink(self._destination)
            self._note(f"{self.name}: using the system's ssh, since Fabric could not log in ({error})")
            return link
