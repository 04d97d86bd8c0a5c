"""What `show` prints, as text and as JSON."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from pipeline.cli.console import Console
from pipeline.commands.showing import Choice, Part, choose, find_function
from pipeline.errors import UsageError
from pipeline.profile.model import MEMORY, OFF_CPU, Function
from pipeline.profile.source import annotate, hottest_lines
from pipeline.profile.tree import Node, call_tree, caller_tree
from pipeline.reports.show import Screen
from pipeline.store.series import find_result
from pipeline.work.session import Session
from pipeline.work.status import view_of


@dataclass(frozen=True)
class ViewRequest:
    view: str
    function: str | None
    top: int
    share: float

    @staticmethod
    def parse(options: dict[str, Any]) -> "ViewRequest":
        asked = [name for name in ("tree", "callers", "source", "lines") if options[name] not in (None, False)]
        view, *others = asked or ["functions"]
        if others:
            raise UsageError(f"--{view} and --{others[0]} are different views.", "Choose one.")
        top, above = options["top"], options["above"]
        if top is not None and not re.fullmatch(r"[1-9][0-9]{0,8}", top):
            raise UsageError(f"--top {top}: this is no number of rows.", "Write a whole number, as in --top 50.")
        if above is not None and not re.fullmatch(r"(100|[0-9]{1,2}(\.[0-9]+)?|\.[0-9]+)%?", above):
            raise UsageError(f"--above {above}: this is no share.", "Write a percentage, as in --above 0.5%.")
        return ViewRequest(
            view, options["callers"] or options["source"], int(top or 20), float((above or "1").removesuffix("%")) / 100
        )


def print_views(session: Session, console: Console, choice: Choice, request: ViewRequest) -> None:
    result = find_result(session.request.path, session.request.results)
    view = view_of(result)
    parts = choose(result, view, choice)
    function = find_function(parts, request.function or "") if request.view in ("callers", "source") else None
    width, cases, text = max(60, shutil.get_terminal_size().columns), [], []
    for part in parts:
        screen, profile = Screen(part.profile, width), part.profile
        content, rows = _view(part, screen, request, function)
        others = Counter(run.status for run in view.summary.runs if run.params == part.runs[0].params)
        left_out = {} if choice.run else {status: count for status, count in others.items() if status != "ok"}
        title = ", ".join(filter(None, [str(result), part.runs[0].label, *map(" ".join, choice.labels.items())]))
        heading = [title, *_about(part, screen, left_out)]
        text += ["", *(row for one in heading for row in screen.paragraph(one)), "", *rows]
        cases.append(
            {"params": part.runs[0].params, "runs": [run.name for run in part.runs], "left_out": left_out}
            | {"kind": next(iter(profile.memory_kinds), None)}
            | {"unit": profile.unit, "total": round(profile.total, 9), "samples": profile.samples or None}
            | {request.view: content}
        )
    if not console.as_json:
        console.note("\n".join(text[1:]))
    console.documents.append({"status": "ok", "result": str(result), **choice.labels, "cases": cases})


def _about(part: Part, screen: Screen, left_out: dict[Any, int]) -> Iterator[str]:
    profile, first = part.profile, part.runs[0]
    time = "of CPU time" if OFF_CPU.isdisjoint(profile.all_functions()) else "of the threads' time, with their waits"
    origin = f"the mean of {len(part.runs)} runs" if part.runs[1:] else f"run {first.name}"
    samples = f", from {profile.samples} samples" * bool(profile.samples)
    meaning = MEMORY.get(profile.main_kind, time if profile.unit == "seconds" else profile.unit).removeprefix("bytes")
    yield f"{screen.amount(profile.total)} {meaning.strip()}".strip() + f": {origin}{samples}."
    if left_out:
        yield f"Left out: {', '.join(f'{count} {status}' for status, count in left_out.items())} run(s)."
    if first.status != "ok":
        yield f"This run is {first.status}, so its profile may mislead."
    findings = {finding.code: finding for run in part.runs for finding in run.findings}
    yield from (f"{code}: {finding.message}" for code, finding in findings.items())


def _view(part: Part, screen: Screen, request: ViewRequest, function: Function | None) -> tuple[object, list[str]]:
    profile = part.profile
    if function and function not in {one for stack in profile.stacks() for one in stack}:
        return None, screen.paragraph(f"No sample of this case is in {function.name}.")
    if function and request.view == "source":
        [one] = annotate(profile, part.code, [function])
        return asdict(one) | {"function": function._asdict()}, list(screen.source(one))
    if function:
        stacks = profile.stacks()
        least = request.share * sum(weight for stack, weight in stacks.items() if function in stack)
        nodes = caller_tree(stacks, function, least)
        about = f"Each row calls the one it stands under. Callers below {request.share * 100:g}% are left out."
        return _rows(nodes, "total"), [*screen.tree(nodes, has_self=False), "", *screen.paragraph(about)]
    if request.view == "tree":
        nodes = call_tree(profile.stacks().items(), request.share * profile.total)
        about = f"Each row is called by the one it stands under. Calls below {request.share * 100:g}% are left out."
        return _rows(nodes, "self", "total"), [*screen.tree(nodes, has_self=True), "", *screen.paragraph(about)]
    if request.view == "lines":
        lines = hottest_lines(profile, part.code, request.top)
        rows = screen.lines(lines) if lines else ["No sample has a line number. Native code needs -g for them."]
        return [asdict(line) | {"function": line.function._asdict()} for line in lines], list(rows)
    costs = profile.functions()
    more = [f"and {len(costs) - request.top} more, which --top shows"] * (len(costs) > request.top)
    return list(map(asdict, costs[: request.top])), [*screen.functions(costs[: request.top]), *more]


def _rows(nodes: list[Node], *weights: str) -> list[dict[str, object]]:
    return [one.function._asdict() | {name: getattr(one, name) for name in ("depth", *weights)} for one in nodes]
