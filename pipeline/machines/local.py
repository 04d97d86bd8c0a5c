"""The controller's own machine."""

import platform
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile

from pipeline.errors import UsageError
from pipeline.machines.environment import given_environment
from pipeline.machines.machine import Machine, Shell


class ProcessShell:
    """A `sh -s` behind a child process."""

    def __init__(self, command: list[str], *, own_session: bool) -> None:
        self._errors = TemporaryFile()  # noqa: SIM115 (closed with the shell)
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=given_environment(),
            start_new_session=own_session,
        )
        assert self._process.stdin and self._process.stdout
        self.stdin, self.stdout = self._process.stdin, self._process.stdout

    def wait(self) -> tuple[int, str]:
        with suppress(OSError):
            self.stdin.close()
        self.stdout.close()
        status = self._process.wait()
        self._errors.seek(0)
        return status, self._errors.read().decode(errors="replace")

    def close(self) -> None:
        for stream in self.stdin, self.stdout, self._errors:
            with suppress(OSError):
                stream.close()
        self._process.terminate()


class LocalMachine(Machine):
    name = "local"

    def _open_shell(self) -> Shell:
        if (system := platform.system()) != "Linux":
            raise UsageError(
                f"This computer runs {system.replace('Darwin', 'macOS')}, and the measured machine must run Linux.",
                "Name one that you reach by SSH: `machine: user@host` in the experiment, or --set machine=user@host",
            )
        # Its own session keeps a Ctrl-C at the terminal to the controller, which then stops things in order.
        return ProcessShell(["sh", "-s"], own_session=True)
