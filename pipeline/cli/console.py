"""What a task prints, and where."""

import json
import sys
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.errors import UsageError
from pipeline.reports.text import printable

if TYPE_CHECKING:
    from rich.live import Live


class LongDocument(NamedTuple):
    """JSON text that may not fit in memory."""

    pieces: Iterable[str]


class Console:
    """Text and progress go to standard output, unless a JSON document does."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.documents: list[Any] = []
        self.stream = sys.stderr if as_json else sys.stdout
        self._is_terse = False
        self._tallies: dict[str, _Tally] = {}
        self._live: Live | None = None
        self._lock = threading.Lock()

    def reserve_output(self, option: str) -> None:
        """Leaves standard output to the document that the option asks for."""
        if self.as_json:
            raise UsageError(f"{option} and --json both need standard output.", "Choose one.")
        self.stream = sys.stderr

    def leave_to_program(self) -> None:
        """Standard output is a program's. No bar draws over what it prints, and routine steps go untold."""
        self.stream, self._is_terse = sys.stderr, True

    def routine(self, text: str) -> None:
        if not self._is_terse:
            self.note(text)

    def note(self, text: str, end: str = "\n") -> None:
        with self._lock:
            text = printable(text, keep="\n\t")
            if self._live:
                self._live.console.out(text, end=end, highlight=False)
            else:
                print(text, end=end, file=self.stream, flush=True)

    def error(self, text: str) -> None:
        self.end_progress()
        print(printable(text, keep="\n\t"), file=sys.stderr, flush=True)

    def expect(self, machine: str, runs: int) -> None:
        if runs:
            self._tallies[machine] = _Tally(runs)
            self._start_live()

    def begin(self, machine: str, activity: str) -> None:
        if tally := self._tallies.get(machine):
            tally.activity, tally.since = activity, time.monotonic()

    def end(self, machine: str, activity: str, verdict: str, seconds: float) -> None:
        tally = self._tallies[machine]
        tally.done, tally.seconds, tally.since = tally.done + 1, tally.seconds + seconds, time.monotonic()
        if (not self._live or verdict != "ok") and not (self._is_terse and tally.runs == 1):
            outcome = "done" if verdict == "ok" else verdict
            self.note(f"{_prefix(machine)}[{tally.done}/{tally.runs}] {printable(activity)}: {outcome}{tally.left()}")

    def end_progress(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
                self._live = None

    def finish(self) -> None:
        self.end_progress()
        if self.as_json and self.documents:
            is_list = len(self.documents) > 1
            sys.stdout.write("[" * is_list)
            for number, document in enumerate(self.documents):
                sys.stdout.write(", " * bool(number))
                sys.stdout.writelines(document.pieces if isinstance(document, LongDocument) else [json.dumps(document)])
            print("]" * is_list, flush=True)

    def _start_live(self) -> None:
        with self._lock:
            if self.stream.isatty() and not self._live and not self._is_terse:
                from rich.console import Console as Terminal
                from rich.live import Live

                # It draws only once a second, since on the local machine that takes time from the program.
                terminal = Terminal(file=self.stream)
                self._live = Live(console=terminal, get_renderable=self._bars, refresh_per_second=1, transient=True)
                self._live.start(refresh=True)

    def _bars(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 1))
        for machine, tally in list(self._tallies.items()):
            text = f"{_prefix(machine)}{tally.done}/{tally.runs}{tally.left()}  {printable(tally.activity)}"
            grid.add_row(ProgressBar(tally.runs, tally.done, width=24), Text(text, no_wrap=True, overflow="ellipsis"))
        return grid


class _Tally:
    def __init__(self, runs: int) -> None:
        self.runs, self.done, self.seconds = runs, 0, 0.0
        self.activity, self.since = "", time.monotonic()

    def left(self) -> str:
        if not 0 < self.done < self.runs:
            return ""
        each = self.seconds / self.done
        left = round(each * (self.runs - self.done) - min(each, time.monotonic() - self.since))
        time_left = f"{left} s" if left < 120 else f"{left // 60} min" if left < 7200 else f"{left / 3600:.1f} h"
        return f", about {time_left} left"


def _prefix(machine: str) -> str:
    return "" if machine == "local" else f"{machine}: "
