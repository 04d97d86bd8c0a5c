"""What a report says, and what several reports of one result say together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import PureWindowsPath
from typing import Literal

from pipeline.profile.model import UNKNOWN, Function, Line, Profile
from pipeline.profile.naming import short_name, unify

Kind = Literal["top-down", "callstacks", "hotspots", "hw-events", "summary"]

_BEST_FIRST: tuple[Kind, ...] = ("top-down", "callstacks", "hotspots", "hw-events", "summary")


@dataclass
class Report:
    kind: Kind
    profile: Profile
    elapsed: float | None = None
    notes: list[str] = field(default_factory=list)
    """What the user should know about the reading, such as a part of the file that was left out."""
    by_function: bool = True
    """False where the frames stand for files, modules, threads or processes."""


def combine(reports: Iterable[Report]) -> Report:
    """The reports of one result as one. Each figure comes from the best report that has it, so none counts twice."""
    ranked = sorted(reports, key=_rank)
    if not ranked:
        raise ValueError("VTune exported no report; see its messages for the cause")
    best = ranked[0]
    namesakes = _namesakes(ranked)

    @cache
    def placed(function: Function) -> Function:
        return _best_described(function, namesakes.get(_plain_name(function), set()))

    profile = Profile(best.profile.unit)
    for stack, weight in best.profile.stacks().items():
        profile.add(map(placed, stack), weight)
    # A flat report has a function's own ratios, where a tree has one for each call path.
    for report in sorted(ranked, key=lambda report: (bool(report.profile.lines), report.kind != "hotspots")):
        profile.metrics = report.profile.metrics | profile.metrics
        if report.by_function or report is best:
            for frame, figures in report.profile.function_metrics.items():
                profile.function_metrics[placed(frame)] = figures | profile.function_metrics.get(placed(frame), {})
        if not profile.lines and report.profile.unit == profile.unit:
            for line, weight in report.profile.lines.items():
                line = Line(placed(line.function), line.file, line.number)
                profile.loose_lines[line] = profile.loose_lines.get(line, 0) + weight
    elapsed = next((report.elapsed for report in ranked if report.elapsed is not None), None)
    notes = [note for report in ranked for note in report.notes]
    return Report(best.kind, unify([profile])[0], elapsed, notes, best.by_function)


def _rank(report: Report) -> tuple[bool, bool, int, bool]:
    profile = report.profile
    return not profile.threads, not report.by_function, _BEST_FIRST.index(report.kind), bool(profile.lines)


def _plain_name(function: Function) -> str:
    return short_name(function.signature or function.name)


def _namesakes(reports: list[Report]) -> dict[str, set[Function]]:
    """The functions of each name, as each report describes them."""
    functions: dict[str, set[Function]] = defaultdict(set)
    for report in reports:
        if report.by_function:
            for function in report.profile.all_functions() | report.profile.function_metrics.keys():
                if function.name != UNKNOWN:
                    functions[_plain_name(function)].add(function)
    return functions


def _details(function: Function) -> set[tuple[str, str]]:
    module, file = function.module.removeprefix(UNKNOWN), PureWindowsPath(function.file).name
    return {detail for detail in [("module", module), ("file", file), ("signature", function.signature)] if detail[1]}


def _best_described(function: Function, namesakes: set[Function]) -> Function:
    """Reports have different columns. A function is the namesake that has more details, if only one fits."""
    fitting = [other for other in namesakes if _details(function) < _details(other)]
    fullest = [one for one in fitting if not any(_details(one) < _details(other) for other in fitting)]
    return fullest[0] if len(fullest) == 1 else function
