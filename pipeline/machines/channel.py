"""A channel of paramiko as a shell with ordinary streams."""

import io
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

import paramiko

from pipeline.machines.machine import Unreachable

_PACKET = 1 << 15


class _Packets:
    """Replaces paramiko's buffer, which copies all that waits in it at each read, so that a lag feeds itself."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[bytes] = SimpleQueue()

    def feed(self, data: bytes) -> None:
        if data:
            self._queue.put(data)

    def close(self) -> None:
        self._queue.put(b"")

    def read(self, size: int, timeout: float | None) -> bytes:
        """Gives one packet, whatever size is asked for."""
        if not (data := self._queue.get()):
            self.close()
        return data


class _ChannelStream(io.RawIOBase):
    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or memoryview(self._channel.recv(_PACKET))
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size

    def write(self, data: Any) -> int:
        try:
            if sent := self._channel.send(bytes(data[:_PACKET])):
                return sent
        except (paramiko.SSHException, OSError, EOFError):
            pass
        raise BrokenPipeError("the machine takes no more input")


class _ChannelInput(io.BufferedWriter):
    def __init__(self, channel: paramiko.Channel) -> None:
        super().__init__(_ChannelStream(channel), 1 << 16)
        self._channel = channel

    def close(self) -> None:
        with suppress(paramiko.SSHException, OSError, EOFError):
            try:
                super().close()
            finally:
                self._channel.shutdown_write()


class ChannelShell:
    def __init__(self, channel: paramiko.Channel, lost: Callable[[], Unreachable]) -> None:
        """The channel must not have started its command yet."""
        self._channel, self._lost = channel, lost
        channel.in_buffer = _Packets()  # type: ignore[assignment]
        self.stdin: IO[bytes] = _ChannelInput(channel)
        self.stdout: IO[bytes] = io.BufferedReader(_ChannelStream(channel), 1 << 18)

    def wait(self) -> tuple[int, str]:
        self.stdin.close()
        while self.stdout.read(1 << 20):
            pass
        errors = self._channel.makefile_stderr("rb").read().decode(errors="replace")
        # The status may overtake output that the server still holds, and the link may end in between.
        if (status := self._channel.recv_exit_status()) < 0 or not self._channel.eof_received:
            raise self._lost()
        return status, errors

    def close(self) -> None:
        with suppress(paramiko.SSHException, OSError, EOFError):
            self._channel.close()
        self.stdin.close()
