"""The task `bisect`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.cli.command import command
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session


def _refuse_dry(session: Session, console: Console) -> int:
    raise UsageError("bisect has no plan: each measurement decides the next.", "`plan --against REV` shows one.")


@command("good", "bad", "only", "fresh", dry=_refuse_dry)
def bisect(session: Session, console: Console, good: str | None = None, bad: str | None = None) -> int:
    """Find the first slower commit between two revisions, and the function. The same command resumes."""
    from pipeline.commands import bisecting
    from pipeline.reports.bisection import as_json, as_text, status

    if not good or not bad:
        raise UsageError("bisect needs both ends.", "Write, for example, --good v1.2 --bad HEAD.")
    commits, found = bisecting.bisect(session, good, bad)
    console.end_progress()
    console.note(f"\n{as_text(commits, found)}")
    console.documents.append(as_json(commits, found))
    return int(status(found) == "inconclusive")
