"""A machine is whatever can give us a `sh` that reads its standard input."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Protocol, TypeVar

from pipeline.errors import PerfplanError

_Answer = TypeVar("_Answer")

_GREETING = b"--perfplan--\n"
_FIXES = {
    "No space left|quota exceeded|Wrote only": "Its disk is full. Free some space there, or set `scratch`.",
    "Invalid job array|MaxSubmit": "That is more tasks than this cluster takes at once. Submit a part with --only.",
    "Permission denied|Read-only file system": "Set `scratch` to a folder that you can write to.",
}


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
    calls_answered = 0

    @abstractmethod
    def _open_shell(self) -> Shell: ...

    def close(self) -> None:  # noqa: B027 (not every machine has a connection)
        """Drops the connection. The next call makes a new one."""

    def persist(self, action: Callable[[], _Answer]) -> _Answer:
        """Does something on the machine, again from its start if the link fails. It must be safe to repeat."""
        return action()

    @contextmanager
    def converse(self, script: str) -> Iterator[Shell]:
        """Runs a script, which reads and writes the shell's streams."""
        shell = self._open_shell()
        try:
            try:
                # The braces make sh read the whole script first, and so leave later input to the script.
                # The greeting says that it has, and ends whatever a login's start-up files printed.
                lines = script.encode(errors="surrogateescape")
                shell.stdin.write(b"{ printf '\\n%s'\n%s\nexit\n}\n" % (_GREETING, lines))
                shell.stdin.flush()
                if _GREETING not in shell.stdout:
                    raise EOFError("sh did not start")
                self.calls_answered += 1
                yield shell
                shell.stdin.close()
                shell.stdout.read()
            except (EOFError, ConnectionError) as error:
                self._finish(shell)
                raise ScriptFailed(f"{self.name}: {error}") from error
            self._finish(shell)
        finally:
            shell.close()

    def run(self, script: str, stdin: bytes = b"") -> str:
        return self.read(script, stdin).decode(errors="backslashreplace")

    def read(self, script: str, stdin: bytes = b"") -> bytes:
        """What a script prints, after it has been given all of `stdin`. It must be safe to repeat."""

        def once() -> bytes:
            with self.converse(script) as shell:
                if stdin:
                    shell.stdin.write(stdin)
                    shell.stdin.close()
                return shell.stdout.read()

        return self.persist(once)

    def _finish(self, shell: Shell) -> None:
        status, errors = shell.wait()
        if status != 0:
            last_lines = "\n".join(errors.strip().splitlines()[-5:])
            fix = next((fix for pattern, fix in _FIXES.items() if re.search(pattern, errors)), "")
            raise ScriptFailed(f"{self.name}: {last_lines or f'a script ended with status {status}'}", fix)
