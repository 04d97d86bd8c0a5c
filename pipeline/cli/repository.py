"""The tasks for a repository of experiments: `validate`, `review` and `init`. None touches a machine."""

from __future__ import annotations

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.cli.command import command
from pipeline.errors import ExperimentError, Problem, UsageError

if TYPE_CHECKING:
    from pipeline.cli.console import Console
    from pipeline.work.session import Session


@command("github")
def validate(session: Session, console: Console, github: bool = False, also: list[str] | None = None) -> int:
    """Check files, patterns or folders of experiments, and advise. Touches no machine."""
    from pipeline.commands import validating
    from pipeline.plan.advice import advise

    entries: list[dict[str, Any]] = []
    names = [str(session.request.path), *(also or [])]
    for path, found in validating.validate(names, session.request.overrides).items():
        entry: dict[str, Any] = {"experiment": str(path), "status": "failed" if isinstance(found, UsageError) else "ok"}
        if isinstance(found, UsageError):
            session.errors.append(found)
            level, problems = "error", found.problems if isinstance(found, ExperimentError) else []
        else:
            level, problems = "warning", advise(found)
            entry |= {"cases": len(found.cases), "runs": sum(case.settings.rounds[-1] for case in found.cases)}
            console.note(f"{path}: valid, {entry['runs']} run(s) of {entry['cases']} case(s)")
        for problem in problems:
            if github:
                console.note(_annotation(level, problem))
            elif level == "warning":
                console.note(f"{problem}\n".replace(": ", ": advice: ", 1))
        entries.append(entry | {"errors" if level == "error" else "advice": list(map(asdict, problems))})
    console.documents.append({"status": "failed" if session.errors else "ok", "experiments": entries})
    return 0


def _annotation(level: str, problem: Problem) -> str:
    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(letter):02X}" if letter in f"%\r\n{also}" else letter for letter in text)

    at, text = problem.position, f"{problem.message}\n{problem.fix}".strip()
    file = escaped(Path(os.path.normpath(at.file)).as_posix(), ":,")
    return f"::{level} file={file},line={at.line},col={at.column}::{escaped(text)}"


@command("base", paths={})
def review(session: Session, console: Console, base: str | None = None) -> int:
    """What a change does to the experiments of a git repository, as Markdown. Runs nothing."""
    from pipeline.commands import reviewing
    from pipeline.reports.review import review_markdown

    if not base:
        raise UsageError("review needs --base.", "Name what the change goes into, as in --base origin/main.")
    reviews = reviewing.review(Path.cwd(), base)
    console.note(review_markdown(reviews, base))
    console.documents.append({"base": base, "experiments": list(map(asdict, reviews))})
    return 0


@command("from_", paths={})
def init(session: Session, console: Console, from_: str | None = None) -> int:
    """Start an experiment repository here, with an example or from a profiler's command line."""
    from pipeline.commands.init.writing import start_repository

    experiment, files, notes, blanks = start_repository(from_)
    for path, outcome in files.items():
        console.note(f"{outcome:9}{path}")
    for text in filter(None, ["\n".join(notes), *map(str, blanks)]):
        console.note(f"\n{text}")
    console.note(f"\nNext: {'fill that in, and then ' * bool(blanks)}perfplan run {experiment.as_posix()}")
    to_fill = [problem.message.partition(":")[0] for problem in blanks]
    console.documents.append({"experiment": experiment.as_posix(), "files": files, "notes": notes, "blanks": to_fill})
    return 0
