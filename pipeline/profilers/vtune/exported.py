"""The reports that `resolve` has exported from one result, as one profile."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import isclose
from pathlib import Path
from posixpath import basename, normpath

from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import RUNNING, Frame, Function, Line, Profile, Stack
from pipeline.profile.naming import relative_to_project, unify
from pipeline.profilers.profiler import Reading
from pipeline.profilers.vtune import rules
from pipeline.profilers.vtune.reports.reader import Report, combine, read_report
from pipeline.profilers.vtune.reports.report import placer
from pipeline.profilers.vtune.reports.tasks import labelled
from pipeline.store.facts import projects_of, read_log

_OF_EVERY_RUN = {"Elapsed Time", "Paused Time", "CPU Time", "Total Thread Count"}
_OF_EVERY_RUN |= {"Result Size", "Frequency", "Logical CPU Count"}


def read_exported(folder: Path, settings: Settings) -> Reading:
    results = sorted((folder / "raw" / "exported").glob("vtune*"))
    if not results:
        raise ValueError("VTune left no result directory")
    exported = results[0]
    reports, findings = [read_report((exported / "summary.csv").read_bytes())], []
    for name in "top-down", "hotspots", "hw-events", "lines", "tasks":
        try:
            reports += _read(exported / f"{name}.csv")
        except ValueError as error:
            if name in ("top-down", "hotspots"):
                message = f"VTune's {name} report can't be read, so the profile has less detail: {error}."
                findings.append(Finding("profiler-warning", message, "`perfplan selftest vtune` tells what differs."))
    report = combine(reports)
    elapsed, paused = report.elapsed or 0, report.profile.metrics.get("Paused Time", 0)
    if settings.delay and paused + 0.001 >= elapsed > settings.delay + 1:
        fix = "Remove `delay`. `perfplan selftest vtune` tells whether this VTune can be resumed."
        return Reading(None, [Finding("no-samples", "VTune stayed paused for the whole run.", fix)], elapsed=elapsed)
    # The rows of another grouping, such as tasks, are no functions.
    profile = report.profile if report.by_function else Profile(metrics=report.profile.metrics)
    if report.kind == "top-down":
        profile = _with_inlining_and_tasks(profile, exported)
    profile = _with_paths(profile, projects_of(folder))
    if settings.analysis == "memory-consumption":
        _count_as_bytes(profile)
    has_counts = not profile.metrics.keys() <= _OF_EVERY_RUN and (report.only_counts or not rules.must_sample(settings))
    expects_functions = bool(profile.total) or not has_counts
    if findings and not profile.total and expects_functions:
        raise ValueError(findings[0].message.removesuffix("."))
    return Reading(profile, findings * expects_functions, expects_functions, report.elapsed, report.regions)


def _read(file: Path) -> list[Report]:
    """A report that doesn't fit the analysis comes out without rows."""
    data = file.read_bytes() if file.exists() else b""
    return [read_report(data)] if sum(b"\t" in line for line in data.splitlines()) > 1 else []


def _with_inlining_and_tasks(whole: Profile, exported: Path) -> Profile:
    placed = placer(whole.all_functions())

    def tree(name: str) -> Profile:
        """The tree with the functions of the whole profile, or an empty one."""
        with suppress(ValueError):
            for report in _read(exported / f"{name}.csv"):
                if report.profile.unit == whole.unit:
                    return report.profile.renamed({one: placed(one) for one in report.profile.all_functions()})
        return Profile()

    callers: dict[Function, set[Function]] = defaultdict(set)
    for stack in (not_inlined := tree("not-inlined")).stacks():
        for caller, function in pairwise(stack):
            callers[function].add(caller)
    knows_calls = isclose(not_inlined.total, whole.total, rel_tol=0.01)
    names = read_log(exported, "task-names").split("\n")[:-1]
    tasks = {name: tree(f"task-{number}") for number, name in enumerate(names, 1)}
    profile = replace(whole, frames={}, call_stacks={}, values={})
    for (stack, labels), weight in labelled(whole, tasks).items():
        profile.add(_frames(stack, callers) if knows_calls else stack, weight, labels)
    return profile


def _frames(stack: Stack, callers: Mapping[Function, set[Function]]) -> Iterator[Frame]:
    """VTune shows an inlined function like any other. It is inlined if nothing above it really calls it."""
    called: set[Function] = set()
    for function in stack:
        is_inlined = bool(called) and called.isdisjoint(callers.get(function, ()))
        if not is_inlined:
            called.add(function)
        yield Frame(function, inlined=is_inlined)


def _with_paths(profile: Profile, projects: list[str]) -> Profile:
    """Only the report of lines has more of a file than its base name."""
    lines: dict[Line, float] = defaultdict(float)
    paths: dict[tuple[str, str], set[str]] = defaultdict(set)
    for (function, file, number), weight in profile.loose_lines.items():
        path = relative_to_project(normpath(file), projects)
        lines[Line(function, path, number)] += weight
        paths[function.module, basename(path)].add(path)
    functions = profile.all_functions() | profile.function_metrics.keys() | {line.function for line in lines}
    known = {one: paths[one.module, basename(one.file)] for one in functions}
    names = {one: one._replace(file=min(files)) for one, files in known.items() if len(files) == 1}
    return unify([replace(profile, loose_lines=dict(lines)).renamed(names)])[0]


def _count_as_bytes(profile: Profile) -> None:
    """VTune's reports have the bytes allocated by stack, those not freed by function, and none at the peak."""
    if profile.unit in ("Allocation Size", "Memory Consumption"):
        profile.unit, profile.values = "bytes", {"allocated": profile.values.get(RUNNING, {})}
        for function, figures in profile.function_metrics.items():
            if (leaked := figures.get("Allocation/Deallocation Delta", 0)) > 0:
                profile.add([function], leaked, kind="leaked")
