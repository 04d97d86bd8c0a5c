"""The task `history`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.cli.command import command

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session


@command("metric", "higher_is_better", paths={"path": "The experiment file, or one of its results."})
def history(session: Session, console: Console, metric: str | None = None, higher_is_better: bool = False) -> int:
    """Show each case's trend over the results or revisions, and its steps. Touches no machine."""
    from dataclasses import asdict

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
