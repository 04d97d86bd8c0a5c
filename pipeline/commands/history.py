"""Gathers an experiment's stored results by case, in the order of their numbers or of their commits."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pipeline.analysis.history import History, Measured, commit_of, trends_of
from pipeline.commands.comparing import stored_gate, with_metric
from pipeline.errors import PerfplanError, UsageError
from pipeline.experiment.case import WORKING_TREE, Identity, identity_of
from pipeline.git.repository import git
from pipeline.grouping import group_by
from pipeline.profile.model import Profile
from pipeline.reports.html.history import render
from pipeline.store.result import Result, Unreadable, write_file
from pipeline.store.series import Series, find_result
from pipeline.store.summary import RunSummary
from pipeline.store.view import View
from pipeline.work.status import view_of


def trace(path: Path, results: Path | None, metric: str | None, higher_is_better: bool) -> tuple[History, Series]:
    series = Series.at(find_result(path, results).path.resolve().parent)
    views: dict[Result, View] = {}
    unreadable: dict[str, str] = {}
    for result in series.results():
        try:
            views[result] = _view(result, unreadable)
        except (PerfplanError, OSError, ValueError, LookupError) as error:
            unreadable[str(result)] = str(error).splitlines()[0]
    if not views:
        raise UsageError(f"{series.path} holds no numbered result that can be read.", "\n".join(unreadable.values()))
    latest = next(reversed(views))
    gate = with_metric(stored_gate(latest), metric, higher_is_better, *views.values())
    cases: dict[Identity, tuple[dict[str, str], list[Measured]]] = {}
    for result, view in views.items():
        for params, measured in _by_case(result, view):
            cases.setdefault(identity_of(params), (params, []))[1].append(measured)
    has_revisions = any(one.revision for _, points in cases.values() for one in points)
    if has_revisions:
        _sort_by_commit([points for _, points in cases.values()], latest.home())
    trends = [trend for params, points in cases.values() for trend in trends_of(params, points, gate)]
    return History(latest.record.experiment, "revisions" if has_revisions else "results", trends, unreadable), series


def write_page(history: History, series: Series) -> Path:
    series.mark()
    reported = {str(result): result.path.name for result in series.results() if result.report_file.is_file()}
    links = {path: f"../{name}/report.html" for path, name in reported.items()}
    write_file(series.history_file, render(history, links).encode(errors="replace"))
    return series.history_file


def _view(result: Result, unreadable: dict[str, str]) -> View:
    """A damaged profile is noted, and costs its result no point."""
    view = view_of(result)

    def profile_of(run: RunSummary) -> Profile | None:
        try:
            return view.profile_of(run)
        except Unreadable as error:
            unreadable[f"{result}, run {run.name}"] = str(error).splitlines()[0]
            return None

    return replace(view, profile_of=profile_of)


def _by_case(result: Result, view: View) -> list[tuple[dict[str, str], Measured]]:
    """The axes that `revision` names are dropped from the params, so that all revisions of a case are one series."""
    axes = re.findall(r"\$\{\{\s*([\w-]+)\s*\}\}", "".join(re.findall(r"(?m)^revision:.*", view.experiment_yaml)))
    runs = group_by(view.summary.runs, lambda run: run.identity)
    return [
        (
            {axis: value for axis, value in case.params.items() if axis not in axes},
            Measured(view, runs[case.identity], case.settings.revision),
        )
        for case in result.record.cases
        if case.number in result.record.picked or not result.record.picked
    ]


def _sort_by_commit(cases: list[list[Measured]], folder: Path) -> None:
    """Parents come first, and a working tree follows its commit. What git does not know stays behind its forerunner."""
    commits = dict.fromkeys(commit for points in cases for one in points if (commit := commit_of(one)))
    with suppress(UsageError, OSError):
        given = "".join(f"{commit}\n" for commit in commits if commit.isalnum()).encode()
        listed = git(folder, "rev-list", "--date-order", "--reverse", "--ignore-missing", "--stdin", given=given)
        places = {commit: place for place, commit in enumerate(listed.decode().split())}
        for points in cases:
            keys = [(-1, False)]
            for one in points:
                place = places.get(commit_of(one) or "")
                keys.append(keys[-1] if place is None else (place, one.revision in (None, WORKING_TREE)))
            points[:] = [one for _, one in sorted(zip(keys[1:], points, strict=True), key=lambda pair: pair[0])]
