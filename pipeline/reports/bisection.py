"""What `bisect` has found, as JSON and as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.analysis.bisection import Bisection, Span
from pipeline.git.lineage import Commit
from pipeline.reports.text import name_some


def as_json(commits: Sequence[Commit], found: Bisection) -> dict[str, Any]:
    def change(span: Span) -> dict[str, Any]:
        return {key: getattr(span.case, key) for key in ("params", "metric", "verdict", "change", "low", "high")}

    def step(span: Span) -> dict[str, Any]:
        candidates = [commit.name for commit in commits[span.old + 1 : span.new + 1]]
        return {"commit": candidates[-1], "functions": span.functions, "candidates": candidates}

    return {
        "status": status(found),
        **(step(found.steps[0]) if found.steps else {"commit": None, "functions": [], "candidates": []}),
        "steps": [step(span) | change(span) for span in found.steps],
        "whole": change(found.whole),
        "skipped": {commits[place].name: reason for place, reason in sorted(found.skipped.items())},
    }


def status(found: Bisection) -> str:
    if found.steps:
        return "several-steps" if found.steps[1:] else "one-step"
    return "inconclusive" if found.whole.case.verdict == "inconclusive" else "no-step"


def as_text(commits: Sequence[Commit], found: Bisection) -> str:
    return "\n".join(_lines(commits, found))


def _lines(commits: Sequence[Commit], found: Bisection) -> Iterator[str]:
    def named(place: int) -> str:
        return f"{commits[place].name[:12]} {commits[place].subject}"

    worse = "larger" if found.whole.case.is_memory else "slower"
    yield f"From good to bad: {found.whole.case.verdict}, {_change(found.whole)}."
    if found.steps[1:]:
        yield f"There is more than one step: {len(found.steps)} commits made it {worse}."
    elif status(found) == "inconclusive":
        yield "No step was found: the noise hides whether there is one. Raise repeat.max, or use a quieter machine."
    elif found.is_searched and not found.steps:
        yield "There is no step that the runs can show: the change is spread over several commits."
    elif not found.steps:
        yield f"There is no step: the bad commit is not {worse}{' by more than fail-above' * bool(found.whole.size)}."
    for step in found.steps:
        title = f"The first {worse} commit" if step is found.steps[0] else f"{worse.capitalize()} again"
        yield f"\n{title}: {named(step.new)}"
        yield f"  {_change(step)} against {named(step.old)}"
        yield f"  in {name_some(step.functions)}" if step.functions else "  No profile shows a function that grew."
        if commits[step.new].is_merge:
            yield "  It is a merge, and only first parents were followed. Bisect its branch to look further."
        if step.new - step.old > 1:
            yield "  The commits just before it were skipped, so the cause is any of these:"
            yield from (f"    {named(place)}" for place in range(step.old + 1, step.new + 1))
    for place, reason in sorted(found.skipped.items()):
        yield f"\nSkipped {named(place)}: {reason.splitlines()[0].removesuffix(':')}"


def _change(span: Span) -> str:
    case = span.case
    values = ", ".join(f"{axis}={value}" for axis, value in case.params.items() if value == case.old.params[axis])
    what = (case.metric or "time") + f" of {values}" * bool(values)
    return f"{what} {case.change or 0:+.1%} ({case.low or 0:+.1%} to {case.high or 0:+.1%})"
