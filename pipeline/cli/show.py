"""The task `show`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.cli.command import command

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session


@command(
    *("tree", "callers", "source", "lines", "top", "above", "only", "run", "thread", "rank", "region", "kind", "also"),
    paths={"path": "A result folder, or an experiment file for its latest result."},
)
def show(
    session: Session,
    console: Console,
    *,
    tree: bool = False,
    callers: str | None = None,
    source: str | None = None,
    lines: bool = False,
    top: str | None = None,
    above: str | None = None,
    run: str | None = None,
    thread: str | None = None,
    rank: str | None = None,
    region: str | None = None,
    kind: str | None = None,
) -> int:
    """Print a result's top functions, call tree, callers, hot lines or annotated source."""
    from pipeline.cli.views import Request, print_views
    from pipeline.commands.showing import Choice

    choice = Choice(session.request.only, run, thread, rank, region, kind)
    print_views(session, console, choice, Request.parse(tree, callers, source, lines, top, above))
    return 0
