"""Makes a job's program behave as if it ran in the foreground: its output shows, and Ctrl-C reaches it."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pipeline.cli.streams import output_error
from pipeline.jobs.job import Job
from pipeline.store.facts import PROGRAM_LOGS
from pipeline.work.session import Session

_PIECE = 1 << 20
_PAUSE = 0.05
_ECHO = 0.5
"""A wrapper such as `timeout` sends its signal twice, well within these seconds."""


class Foreground:
    def __init__(self, session: Session, *, owns_stdout: bool, has_one_run: bool) -> None:
        self.interrupted = False
        self._session, self._has_one_run, self._signalled = session, has_one_run, 0.0
        streams = sys.stdout if owns_stdout else sys.stderr, sys.stderr
        self._outlets = {log: stream.buffer for log, stream in zip(PROGRAM_LOGS, streams, strict=True)}
        self._running: dict[str, tuple[Job, threading.Thread, threading.Event]] = {}
        """By the attempt's name."""

    @contextmanager
    def attending(self) -> Iterator[None]:
        self._session.on_event = self._on_event
        with ExitStack() as stack:
            for number in (one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")):
                if signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            yield

    def _on_signal(self, *_: object) -> None:
        """The first one keeps the profile so far. A further one, or one while no program runs, stops everything."""
        if self.interrupted and time.monotonic() < self._signalled + _ECHO:
            return
        is_first, self.interrupted, self._signalled = not self.interrupted, True, time.monotonic()
        if not is_first or not self._cut():
            raise KeyboardInterrupt

    def _cut(self) -> bool:
        self._session.halted.set()
        return sum(job.cut() for job, *_ in list(self._running.values())) > 0

    def _on_event(self, job: Job, event: list[str]) -> None:
        match event:
            case ["begin", "measure", name]:
                ended = threading.Event()
                copy = self._follow if job.machine.name == "local" else self._copy_afterwards
                copier = threading.Thread(target=copy, args=(job, f"runs/{name}", ended), daemon=True)
                self._running[name] = job, copier, ended
                copier.start()
            case ["end", "measure", name, *_] if name in self._running:
                _, copier, ended = self._running.pop(name)
                ended.set()
                copier.join()
            case ["begin", "resolve", _] if self._has_one_run:
                # Nothing more is measured, so the wait for the symbols can serve to load the page's template.
                from pipeline.reports.html.page import template

                template()

    def _follow(self, job: Job, folder: str, ended: threading.Event) -> None:
        """The files stay open, since the job replaces one in which it masks a secret."""
        files: dict[str, BinaryIO] = {}
        with ExitStack() as stack:
            is_last = False
            while not is_last:
                is_last = ended.wait(_PAUSE)
                for log in PROGRAM_LOGS:
                    if log not in files and (path := Path(job.variables["job"], folder, log)).exists():
                        files[log] = stack.enter_context(path.open("rb"))
                    while log in files and (piece := files[log].read(_PIECE)):
                        self._write(log, piece)

    def _copy_afterwards(self, job: Job, folder: str, ended: threading.Event) -> None:
        """Asking another machine again and again would disturb the measurement."""
        ended.wait()
        for log in PROGRAM_LOGS:
            for piece in job.read_all(f"{folder}/{log}"):
                self._write(log, piece)

    def _write(self, log: str, piece: bytes) -> None:
        self._outlets[log].write(piece)
        self._outlets[log].flush()
        # A program whose reader has left would otherwise write for ever.
        if output_error() and not self._session.halted.is_set():
            self._cut()
