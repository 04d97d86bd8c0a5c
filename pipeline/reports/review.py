"""A review as Markdown. Every word of it that comes from a file is a stranger's, and stays text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.reports.markdown import code, table
from pipeline.reports.text import name_some, printable, shorten

_MOST_ROWS = 20


@dataclass
class FieldChange:
    field: str
    before: str
    after: str
    runs: int


@dataclass
class MachineTime:
    seconds: float
    is_bound: bool
    """Whether a `duration` or `timeout` stands in for some run's own time."""


@dataclass
class ExperimentReview:
    path: str
    status: str
    """One of added, removed, changed, unchanged and broken."""
    runs_before: int = 0
    runs_after: int = 0
    time_before: MachineTime | None = None
    time_after: MachineTime | None = None
    attention: list[tuple[str, str]] = field(default_factory=list)
    """Each new root action, shell line, command or machine, after its kind."""
    added: dict[str, int] = field(default_factory=dict)
    """The number of runs, by the label of their case."""
    removed: dict[str, int] = field(default_factory=dict)
    changed_runs: int = 0
    fields: list[FieldChange] = field(default_factory=list)
    error: str = ""


def review_markdown(reviews: Sequence[ExperimentReview], base: str) -> str:
    touched = [review for review in reviews if review.status != "unchanged"]
    if not touched:
        return f"## Experiments\n\nNo change against {code(base)}, in {len(reviews)} experiment(s)."
    parts = [f"## Experiments\n\n{len(touched)} of {len(reviews)} differ from {code(base)}."]
    if attention := list(_attention(touched)):
        # This list is never cut, since a long one must not hide its last line.
        parts += ["### Look at these first", "\n".join(attention)]
    rows = ([code(one.path), one.status, _arrow(one.runs_before, one.runs_after), _times(one)] for one in touched)
    parts.append(table(["experiment", "change", "runs", "machine time"], rows))
    parts += (part for review in touched for part in _details(review))
    return "\n\n".join(parts)


def _attention(reviews: Sequence[ExperimentReview]) -> Iterator[str]:
    where: dict[tuple[str, str], list[str]] = {}
    for review in reviews:
        for item in review.attention:
            where.setdefault(item, []).append(review.path)
    for (kind, text), paths in sorted(where.items(), key=lambda item: item[0][0] != "root action"):
        yield f"- **New {kind}** {code(text)} in {name_some(list(map(code, paths)), 3)}"


def _details(review: ExperimentReview) -> Iterator[str]:
    if review.status in ("added", "removed"):
        return
    yield f"### {code(review.path)}"
    if review.error:
        text = printable(review.error, keep="\n")
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        yield f"This experiment is broken:\n\n{fence}text\n{text}\n{fence}"
    for verb, cases in ("added", review.added), ("removed", review.removed):
        if cases:
            labels = [code(label) for label in list(cases)[:_MOST_ROWS] if label]
            more = f", and {len(cases) - _MOST_ROWS} more cases" if len(cases) > _MOST_ROWS else ""
            yield f"{sum(cases.values())} run(s) {verb}{': ' if labels else ''}{'; '.join(labels)}{more}."
    if review.fields:
        yield f"{review.changed_runs} run(s) changed."
        rows = (
            [code(one.field), *(code(shorten(text, 200)) or "none" for text in (one.before, one.after)), str(one.runs)]
            for one in review.fields
        )
        yield table(["field", "before", "after", "runs"], rows)


def _arrow(before: object, after: object) -> str:
    return str(after) if before == after else f"{before} → {after}"


def _times(review: ExperimentReview) -> str:
    sides = (review.time_before, review.runs_before), (review.time_after, review.runs_after)
    return _arrow(*(_time(time) if runs else "0" for time, runs in sides))


def _time(time: MachineTime | None) -> str:
    if not time:
        return "unknown"
    seconds, about = time.seconds, "at most" if time.is_bound else "about"
    if seconds < 120:
        return f"{about} {seconds:.0f} s"
    return f"{about} {seconds / 60:.3g} min" if seconds < 7200 else f"{about} {seconds / 3600:.1f} h"
