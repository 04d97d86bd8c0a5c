"""The task `compare`, and the comparisons that end `run` and `report`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.cli.command import command
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.analysis.comparison.model import Comparison
    from pipeline.cli.console import Console
    from pipeline.store.result import Result
    from pipeline.store.summary import Summary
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
    from pipeline.reports.comparison import as_json, as_markdown, as_text

    if markdown and console.as_json:
        raise UsageError("--markdown and --json both need standard output.", "Choose one, or call `compare` twice.")
    request = session.request
    comparison = compare_named((request.path, Path(new)), request.results, fail_above, metric, higher_is_better)
    console.note(as_markdown(comparison) if markdown else as_text(comparison))
    if console.as_json:
        console.documents.append(as_json(comparison))
    return _exit_status(comparison)


@command("only")
def accept(session: Session, console: Console) -> int:
    """Make the latest result the gate's yardstick, although it is slower. Also takes a result folder."""
    from pipeline.commands import comparing

    result = comparing.accept(session)
    console.note(f"Accepted {result}. Later results are held against it.")
    console.documents.append({"accepted": str(result)})
    return 0


def make_comparisons(
    result: Result, summary: Summary, console: Console, repeated: Result | None
) -> dict[str, Comparison]:
    from pipeline.commands.comparing import against_baseline, against_previous

    baseline, previous = against_baseline(result, summary), against_previous(result, summary, console.note, repeated)
    return {name: one for name, one in {"previous": previous, "baseline": baseline}.items() if one}


def _asked_for(made: dict[str, Comparison], repeated: Result | None) -> list[Comparison]:
    return [one for name, one in made.items() if one.gate or repeated or name == "baseline"]


def verdict_of(made: dict[str, Comparison], repeated: Result | None) -> str:
    """The answer of the comparison that the experiment asks for, if there is one."""
    for comparison in _asked_for(made, repeated)[-1:]:
        from pipeline.reports.comparison import as_answer

        return as_answer(comparison)
    return ""


def show_comparisons(result: Result, made: dict[str, Comparison], console: Console, repeated: Result | None) -> int:
    """Adds them to the console's last document, and returns the gate's exit status."""
    from pipeline.commands.comparing import stored_gate
    from pipeline.reports.comparison import as_brief_text, as_json, as_short_text

    previous, asked_for = made.get("previous"), _asked_for(made, repeated)
    for comparison in made.values():
        if text := (as_short_text if any(comparison is one for one in asked_for) else as_brief_text)(comparison):
            console.note(f"\n{text}")
    if previous and previous.gate and previous.gate.status == "regression":
        console.note(f"If that is intended, `accept {result}` makes it the yardstick.")
    if made and console.as_json:
        console.documents[-1]["comparison"] = {name: as_json(comparison) for name, comparison in made.items()}
    if not made and stored_gate(result).fail_above is not None:
        console.note(
            f"\nGate failed. There is nothing to compare: no result before {result} has `ok` runs.\n"
            "The next `run` is compared with this one. In CI, keep the results folder, or set `compare.baseline`."
        )
        return 1
    return max(map(_exit_status, made.values()), default=0)


def _exit_status(comparison: Comparison) -> int:
    return {"passed": 0, "undecidable": 1, "regression": 3}[comparison.gate.status] if comparison.gate else 0
