"""The tasks that trade profiles with other tools."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from pipeline.cli.command import command
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session


@command("format", "output", "kind", "only")
def export(session: Session, console: Console, format: str = "", output: str = "", kind: str = "") -> int:
    """Write a result as folded, speedscope, pprof, trace or csv. Also takes a result folder."""
    from pipeline.commands.exporting import STANDARD_OUTPUT, prepare_export

    if output == STANDARD_OUTPUT:
        if console.as_json:
            raise UsageError("--output - and --json both need standard output.", "Name a file, or leave out --json.")
        console.stream = sys.stderr
    made = prepare_export(session, format, output, kind)
    where = str(made.path or "standard output")
    if any(document.get("output") == where for document in console.documents):
        raise UsageError(f"{where} already holds another result of this call.", "Export one result at a time.")
    if made.path:
        made.path.parent.mkdir(parents=True, exist_ok=True)
        made.path.write_bytes(made.data)
    else:
        with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            stream.write(made.data)
    runs = sum(case.statuses["ok"] for case in made.cases)
    weights = f" Weights are {' or '.join(made.units)}{', the mean of a case' * (runs > len(made.cases))}."
    contents = f"{len(made.cases)} case(s), {runs} run(s) of {made.result}"
    console.note(f"Wrote {where}: {contents}.{weights * bool(made.units)}")
    document = {"status": "ok", "result": str(made.result), "format": made.format, "output": where}
    console.documents.append(document | {"cases": len(made.cases), "runs": runs, "units": made.units})
    return 0


@command("also", paths={"path": "The profile's file or folder. Its content tells the format."})
def import_(session: Session, console: Console) -> int:
    """Make a result of a profile from perf, VTune, pprof, cProfile, Node, speedscope, or of folded stacks."""
    from pipeline.cli.outcome import show_result
    from pipeline.commands.importing import import_profile

    return show_result(import_profile(session), console)
