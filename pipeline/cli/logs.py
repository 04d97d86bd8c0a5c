"""What `logs` prints. Output of any size passes through piece by piece."""

import codecs
import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from tempfile import SpooledTemporaryFile

from pipeline.cli.console import Console, LongDocument
from pipeline.cli.streams import output_error
from pipeline.commands.logs import Output
from pipeline.reports import terminal

_PIECE = 1 << 20


def show_logs(outputs: Iterable[Output], console: Console) -> None:
    for (run, log), pieces in groupby(outputs, lambda output: (terminal.name_run(output.run), output.log)):
        console.note(f"==> {run}: {log} <==")
        held, last = "", "\n"
        for text in _decoded(pieces):
            # A line's end may lie across two pieces.
            text = (held + text).replace("\r\n", "\n")
            held = "\r" * text.endswith("\r")
            console.note(text := text.removesuffix(held), end="")
            last = text[-1:] or last
            if output_error():
                return
        if held or last != "\n":
            console.note(held)


def logs_document(outputs: Iterable[Output]) -> LongDocument:
    """Each log's pieces must come together. The document waits in a file, so that an error never leaves half of one."""
    file = SpooledTemporaryFile(_PIECE, "w+", encoding="ascii")  # noqa: SIM115 (closed once it is printed)
    for text in _json(outputs):
        file.write(text)
    file.seek(0)

    def read() -> Iterator[str]:
        with file:
            yield from iter(partial(file.read, _PIECE), "")

    return LongDocument(read())


def _json(outputs: Iterable[Output]) -> Iterator[str]:
    yield "{"
    for run_number, (run, logs) in enumerate(groupby(outputs, lambda output: output.run.name)):
        yield f"{', ' * bool(run_number)}{json.dumps(run)}: {{"
        for log_number, (log, pieces) in enumerate(groupby(logs, lambda output: output.log)):
            yield f'{", " * bool(log_number)}{json.dumps(log)}: "'
            yield from (json.dumps(text)[1:-1] for text in _decoded(pieces))
            yield '"'
        yield "}"
    yield "}"


def _decoded(outputs: Iterable[Output]) -> Iterator[str]:
    pieces = (one.text[start : start + _PIECE] for one in outputs for start in range(0, len(one.text), _PIECE))
    return codecs.iterdecode(pieces, "utf-8", "replace")
