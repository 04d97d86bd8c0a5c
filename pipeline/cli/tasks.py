"""The tasks that measure. Each imports what it needs when it is called, so that all of them start quickly."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pipeline.cli.command import command
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.engine.subject import Subject
    from pipeline.work.session import Session


@command("only", "scripts", "against")
def plan(session: Session, console: Console, scripts: bool = False, against: str | None = None) -> int:
    """List runs, steps, the profilers' command lines and what is done as root. Touches no machine."""
    from pipeline.commands.against import with_options
    from pipeline.engine.subject import load_subject

    subject = load_subject(with_options(session.request, against))
    return _show_plan(subject, session.request.only, console, with_scripts=scripts)


def _show_plan(subject: Subject, only: tuple[str, ...], console: Console, *, with_scripts: bool = False) -> int:
    from pipeline.commands.outline import outline, scripts
    from pipeline.reports.outline import outline_text

    document = outline(subject, only)
    if with_scripts:
        document["scripts"] = list(scripts(subject, only))
    if not console.as_json:
        console.note("\n\n".join([outline_text(document), *document.get("scripts", [])]))
    console.documents.append(document)
    return 0


@command(
    "only", "fresh", "reuse", "assume_unchanged", "detach", "fail_fast", "against", "fail_above", "markdown", dry=plan
)
def run(
    session: Session,
    console: Console,
    against: str | None = None,
    fail_above: str | None = None,
    markdown: bool = False,
) -> int:
    """All steps: continue the latest result while it is unfinished and current, else start the next."""
    from pipeline.cli.closing import show_result
    from pipeline.commands.against import with_options
    from pipeline.engine.running import run_all

    if markdown:
        console.reserve_output("--markdown")
    session.request = with_options(session.request, against, fail_above)
    return show_result(run_all(session), console, with_comment=markdown)


def _plan_recording(session: Session, console: Console, words: list[str]) -> int:
    from pipeline.commands.recording import subject_for

    return _show_plan(subject_for(session, words), (), console)


@command("set", "results", "ssh_config", dry=_plan_recording, paths={})
def record(session: Session, console: Console, words: list[str]) -> int:
    """Profile a command without an experiment file: record -- ./app args"""
    from pipeline.cli.closing import show_result
    from pipeline.cli.foreground import Foreground
    from pipeline.commands import recording

    console.leave_to_program()
    subject = recording.subject_for(session, words)
    has_one_run = recording.has_one_run(subject.experiment)
    foreground = Foreground(session, owns_stdout=not console.as_json, has_one_run=has_one_run)
    with foreground.attending():
        active = recording.record(session, subject)
    status = show_result(active, console, is_recording=True)
    return 130 if foreground.interrupted else status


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


@command("only", "redo", "bundle", dry=plan)
def check(session: Session, console: Console, bundle: bool = False) -> int:
    """List every obstacle on the machines. Changes nothing."""
    from pipeline.cli.outcome import show_check
    from pipeline.commands.bundle import write_bundle
    from pipeline.engine.workflow import run_check

    selector = run_check(session)
    return show_check(selector, write_bundle(selector) if bundle else None, console)


@command("set", "ssh_config", paths={"profiler": "The installed profiler to try: vtune."})
def selftest(session: Session, console: Console) -> int:
    """Check all that perfplan relies on in an installed VTune, and write a report that is safe to send."""
    from pipeline.commands.selftest import selftest

    report = selftest(session, str(session.request.path))
    console.note(f"\n{report['status']}: {report['report']}\nIt holds no name, path, variable or log text.")
    console.documents.append(report)
    return int(report["status"] != "ok")


@command("only", "redo", dry=plan)
def driver(session: Session, console: Console) -> int:
    """Build and load VTune's drivers, or install them for the card, as `setup` allows."""
    return _prepare(session, console, "driver")


@command("only", "redo", dry=plan)
def mpss(session: Session, console: Console) -> int:
    """Restart the mpss service and wait for the card, as `setup` allows."""
    return _prepare(session, console, "mpss")


@command("only", "redo", dry=plan)
def stage(session: Session, console: Console) -> int:
    """Copy the files and build them."""
    return _prepare(session, console, "stage")


def _prepare(session: Session, console: Console, step: Literal["driver", "mpss", "stage"]) -> int:
    from pipeline.engine.workflow import run_preparation

    console.documents.append(run_preparation(session, step).summary().model_dump(mode="json"))
    return 0


@command("only", "redo", "assume_unchanged", "detach", "fail_fast", dry=plan)
def collect(session: Session, console: Console) -> int:
    """Measure the runs that are left."""
    from pipeline.cli.outcome import show_troubles
    from pipeline.engine.workflow import run_collect

    return show_troubles(run_collect(session), console)


@command("only", "redo", dry=plan)
def resolve(session: Session, console: Console) -> int:
    """Resolve symbols on the machine, where the binaries are."""
    from pipeline.engine.workflow import run_resolve

    console.documents.append(run_resolve(session).summary().model_dump(mode="json"))
    return 0


@command("only", "redo", dry=plan)
def fetch(session: Session, console: Console) -> int:
    """Bring the runs here, verify and judge them. Also takes a result folder."""
    from pipeline.cli.outcome import show_troubles
    from pipeline.engine.workflow import run_fetch

    return show_troubles(run_fetch(session), console)


@command("only", "redo", dry=plan)
def report(session: Session, console: Console) -> int:
    """Write summary.json and report.html. Also takes a result folder."""
    from pipeline.cli.closing import show_result
    from pipeline.engine.workflow import run_report

    return show_result(run_report(session), console)


@command("only")
def status(session: Session, console: Console) -> int:
    """Show where each run stands. Also takes a result folder."""
    from pipeline.cli.outcome import show_status
    from pipeline.commands.control import look

    return show_status(look(session), console)


@command("only", "follow")
def logs(session: Session, console: Console, follow: bool = False) -> int:
    """Print the output of each run. Also takes a result folder."""
    from pipeline.cli.logs import logs_document, show_logs
    from pipeline.commands.logs import await_job, read_logs

    if console.as_json:
        if follow:
            await_job(session)
        console.documents.append(logs_document(read_logs(session, follow=False)))
    else:
        show_logs(read_logs(session, follow=follow), console)
    return 0


@command(dry=plan)
def stop(session: Session, console: Console) -> int:
    """End the job and all that it started. Also takes a result folder."""
    from pipeline.commands import control

    stopped = control.stop(session)
    if stopped or not session.errors:
        console.note(f"Stopped the job on {', '.join(stopped)}." if stopped else "No job is running.")
    console.documents.append({"stopped": stopped})
    return 0


@command(dry=plan)
def clean(session: Session, console: Console) -> int:
    """Remove work folders, and scratch data that has been fetched. Also takes a result folder."""
    from pipeline.commands import control

    kept = control.clean(session)
    for result in kept:
        console.note(f"Kept the unfetched runs of {result}. `resolve` and `fetch` bring them into their result.")
    if not kept and not session.errors:
        console.note("Nothing is left on the machines.")
    console.documents.append({"unfetched": kept})
    return 0
