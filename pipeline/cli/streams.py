"""Standard output and error that outlast their reader. The job goes on when nobody reads, so the controller does."""

import errno
import io
import os
import selectors
import sys
from typing import Any, TextIO


class _Outlet(io.RawIOBase):
    """Drops all that is written after its first error, and remembers that."""

    def __init__(self, raw: io.RawIOBase) -> None:
        self._raw = raw
        self.error: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def write(self, data: Any) -> int:
        while not self.error:
            try:
                if (written := self._raw.write(data)) is not None:
                    return written
                # Another process has made the pipe non-blocking, and it is full.
                with selectors.DefaultSelector() as selector:
                    selector.register(self._raw, selectors.EVENT_WRITE)
                    selector.select()
            except OSError as error:
                self.error = error
        return len(data)


def guard_streams() -> None:
    """A stream that someone has replaced, such as a notebook's, is left alone."""
    # A closed descriptor would go to the next file that is opened.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _guarded(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _guarded(sys.stderr)


def _guarded(stream: TextIO | None) -> TextIO:
    raw: Any = getattr(stream.buffer, "raw", stream.buffer) if stream else io.FileIO(os.devnull, "w")
    # Windows gives a pipe or a file an old code page, which lacks most letters.
    encoding = stream.encoding if stream and os.name != "nt" else "utf-8"
    if stream:
        stream.flush()
    return io.TextIOWrapper(io.BufferedWriter(_Outlet(raw)), encoding, "backslashreplace", line_buffering=True)


def output_error() -> OSError | None:
    """Why standard output takes nothing more."""
    outlet = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return outlet.error if isinstance(outlet, _Outlet) else None


def report_lost_output() -> int:
    """The exit status that standard output calls for. A reader may leave early, but a full disk is a failure."""
    sys.stdout.flush()
    # Windows says EINVAL of a closed pipe.
    if not (error := output_error()) or error.errno in (errno.EPIPE, errno.EINVAL):
        return 0
    print(f"Standard output is incomplete: {error.strerror}.", file=sys.stderr)
    return 1
