"""A machine is whatever can give us a `sh` that reads its standard input."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

from pipeline.errors import PerfplanError

_GREETING = b"--perfplan--\n"


class Unreachable(PerfplanError):
    """The link failed, which says nothing about the work on the machine."""


class ScriptFailed(PerfplanError):
    pass


class Shell(Protocol):
    """A running `sh -s`."""

    stdin: IO[bytes]
    stdout: IO[bytes]

    def wait(self) -> tuple[int, str]:
        """Its exit status and error output. Raises Unreachable where the link ended first."""

    def close(self) -> None: ...


class Machine(ABC):
    name: str

    @abstractmethod
    def _open_shell(self) -> Shell: ...

    def close(self) -> None:  # noqa: B027 (not every machine has a connection)
        """Drops the connection. The next call makes a new one."""

    @contextmanager
    def converse(self, script: str) -> Iterator[Shell]:
        """Runs a script, which reads and writes the shell's streams."""
        shell = self._open_shell()
        try:
            try:
                # The braces make sh read the whole script first, and so leave later input to the script.
                # The greeting says that it has, and ends whatever a login's start-up files printed.
                shell.stdin.write(
                    b"{ printf '\\n%s'\n%s\nexit\n}\n" % (_GREETING, script.encode(errors="surrogateescape"))
                )
                shell.stdin.flush()
                if _GREETING not in shell.stdout:
                    raise EOFError("sh did not start")
                yield shell
                shell.stdin.close()
                shell.stdout.read()
            except (EOFError, ConnectionError) as error:
                self._finish(shell)
                raise ScriptFailed(f"{self.name}: {error}") from error
            self._finish(shell)
        finally:
            shell.close()

    def run(self, script: str) -> str:
        with self.converse(script) as shell:
            return shell.stdout.read().decode(errors="replace")

    def _finish(self, shell: Shell) -> None:
        status, errors = shell.wait()
        if status != 0:
            last_lines = "\n".join(errors.strip().splitlines()[-5:])
            raise ScriptFailed(f"{self.name}: {last_lines or f'a script ended with status {status}'}")
