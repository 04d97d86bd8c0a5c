"""What a report says, and what several reports of one result say together."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import PureWindowsPath
from typing import Literal

from pipeline.profile.model import UNKNOWN, Function, Line, Profile
from pipeline.profile.naming import short_name, unify
from pipeline.store.summary import RegionSummary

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
    tasks: list[RegionSummary] = field(default_factory=list)
    only_counts: bool = False
    """Whether the summary says that no collector took samples."""

    @property
    def regions(self) -> list[RegionSummary]:
        """A summary adds up a task's time over all threads, which may exceed the run's."""
        return [one.model_copy(update={"elapsed": min(one.elapsed, self.elapsed or one.elapsed)}) for one in self.tasks]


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
    in_stacks = placer(profile.all_functions())
    # A flat report has a function's own ratios, where a tree has one for each call path.
    for report in sorted(ranked, key=lambda report: (bool(report.profile.lines), report.kind != "hotspots")):
        profile.metrics = report.profile.metrics | profile.metrics
        # Beside another report, the rows of lines would give a function's figures under the names of its files.
        if report is best or (report.by_function and not report.profile.lines):
            for frame, figures in report.profile.function_metrics.items():
                profile.function_metrics[placed(frame)] = figures | profile.function_metrics.get(placed(frame), {})
        if not profile.lines and report.profile.unit == profile.unit:
            for line, weight in report.profile.lines.items():
                line = Line(in_stacks(placed(line.function)), line.file, line.number)
                profile.loose_lines[line] = profile.loose_lines.get(line, 0) + weight
    elapsed = next((report.elapsed for report in ranked if report.elapsed is not None), None)
    notes = [note for report in ranked for note in report.notes]
    # A summary lists only the longest tasks.
    tasks = next((one.tasks for one in sorted(ranked, key=lambda one: one.kind == "summary") if one.tasks), [])
    only_counts = any(report.only_counts for report in ranked)
    return Report(best.kind, unify([profile])[0], elapsed, notes, best.by_function, tasks, only_counts)


def placer(known: set[Function]) -> Callable[[Function], Function]:
    """Finds another report's function among the known ones, if only one fits. Its file may be that of a macro."""
    namesakes: dict[str, list[Function]] = defaultdict(list)
    for function in known:
        namesakes[_plain_name(function)].append(function)

    @cache
    def placed(function: Function) -> Function:
        for details in () if function in known else (_details(function), _details(function._replace(file=""))):
            if len(fitting := [one for one in namesakes[_plain_name(function)] if details <= _details(one)]) == 1:
                return fitting[0]
        return function

    return placed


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
