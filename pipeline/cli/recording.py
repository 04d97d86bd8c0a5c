"""The task `record`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from pipeline.cli.command import command
from pipeline.cli.tasks import plan

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session


def _prepare(session: Session) -> None:
    from pipeline.commands.recording import request_for

    # Invoke joins the words behind the dashes with spaces, which would lose their bounds.
    session.request = request_for(session, sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])


def _plan(session: Session, console: Console) -> int:
    _prepare(session)
    return plan(session, console)


@command("set", "results", "ssh_config", dry=_plan, paths={})
def record(session: Session, console: Console) -> int:
    """Profile a command without an experiment file: record -- ./app args"""
    from pipeline.cli.foreground import Foreground
    from pipeline.cli.outcome import show_recording
    from pipeline.engine.workflow import run_all

    console.leave_to_program()
    _prepare(session)
    foreground = Foreground(session, owns_stdout=not console.as_json)
    with foreground.attending():
        active = run_all(session)
    status = show_recording(active, console)
    return 130 if foreground.interrupted else status
