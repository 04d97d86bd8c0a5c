"""The tasks that read results, or trade them with other tools. None measures anything."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.cli.command import command
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session

_PATHS = {
    "old": "The earlier result's folder, or an experiment file for its latest result.",
    "new": "The later one.",
}


@command("fail_above", "metric", "higher_is_better", "markdown", paths=_PATHS)
def compare(
    session: Session,
    console: Console,
    new: str,
    fail_above: str | None = None,
    metric: str | None = None,
    higher_is_better: bool = False,
    markdown: bool = False,
) -> int:
    """Tell what changed between two results, and whether it is real. Touches no machine."""
    from pipeline.commands.comparing import compare_named
    from pipeline.reports.comparison import as_markdown, as_text

    if markdown and console.as_json:
        raise UsageError("--markdown and --json both need standard output.", "Choose one, or call `compare` twice.")
    request = session.request
    comparison = compare_named((request.path, Path(new)), request.results, fail_above, metric, higher_is_better)
    console.note(as_markdown(comparison) if markdown else as_text(comparison))
    if console.as_json:
        console.documents.append(asdict(comparison))
    return comparison.exit_status


@command("only")
def accept(session: Session, console: Console) -> int:
    """Make the latest result the gate's yardstick, although it is slower. Also takes a result folder."""
    from pipeline.commands import comparing

    result = comparing.accept(session)
    console.note(f"Accepted {result}. Later results are held against it.")
    console.documents.append({"accepted": str(result)})
    return 0


@command(
    *("tree", "callers", "source", "lines", "top", "above", "only", "run", "thread", "rank", "region", "kind", "also"),
    paths={"path": "A result folder, or an experiment file for its latest result."},
)
def show(session: Session, console: Console, **options: Any) -> int:
    """Print a result's top functions, call tree, callers, hot lines or annotated source."""
    from pipeline.cli.views import ViewRequest, print_views
    from pipeline.commands.showing import Choice

    choice = Choice(session.request.only, *(options[name] for name in ("run", "thread", "rank", "region", "kind")))
    print_views(session, console, choice, ViewRequest.parse(options))
    return 0


@command("metric", "higher_is_better", paths={"path": "The experiment file, or one of its results."})
def history(session: Session, console: Console, metric: str | None = None, higher_is_better: bool = False) -> int:
    """Show each case's trend over the results or revisions, and its steps. Touches no machine."""
    from pipeline.commands.history import trace, write_page
    from pipeline.reports.history import as_text

    found, series = trace(session.request.path, session.request.results, metric, higher_is_better)
    console.note(as_text(found))
    page = None
    try:
        page = str(write_page(found, series))
        console.note(f"\nPage: {page}")
    except OSError as error:
        console.note(f"\nNo page was written to {series.path}: {error.strerror}.")
    console.documents.append(asdict(found) | {"page": page})
    return 0


@command("format", "output", "kind", "only")
def export(session: Session, console: Console, format: str = "", output: str = "", kind: str = "") -> int:
    """Write a result as folded, speedscope, pprof, trace or csv. Also takes a result folder."""
    from pipeline.commands.exporting import STANDARD_OUTPUT, prepare_export

    if output == STANDARD_OUTPUT:
        console.reserve_output("--output -")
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
    from pipeline.cli.closing import show_result
    from pipeline.commands.importing import import_profile

    return show_result(import_profile(session), console)
