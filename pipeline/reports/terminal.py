"""A result as terminal text."""

from collections import Counter
from collections.abc import Callable, Iterator

from pipeline.experiment.case import label_of
from pipeline.profile.findings import KINDS
from pipeline.reports.findings import grouped_findings
from pipeline.reports.text import indent, printable, seconds, shorten, table
from pipeline.store.cases import CaseRuns, cases_of, ok
from pipeline.store.summary import RunSummary, Summary

_MOST_MESSAGES = 3
_MOST_FIGURES = 8


def closing_table(summary: Summary) -> str:
    cases = cases_of(summary, lambda run: None)
    axes = list(cases[0].params)
    metrics = list(dict.fromkeys(name for run in summary.runs for name in _figures(run)))
    rows = [
        [
            *(case.params[axis] for axis in axes),
            ", ".join(f"{count} {status}" for status, count in case.statuses.items()),
            *_times(case),
            *(_mean_metric(case, name) for name in metrics),
            *_mpi(case),
            _hottest(case),
        ]
        for case in cases
    ]
    columns = zip(
        [*axes, "runs", "time", "range", *metrics, "in MPI", "imbalance", "hottest functions"], *rows, strict=True
    )
    header, *filled = zip(*(column for column in columns if any(column[1:])), strict=True)
    return table(header, filled)


def status_table(summary: Summary) -> str:
    steps = {"collect": "not resolved", "resolve": "not fetched"}
    rows = (
        [
            run.name,
            label_of(run.params),
            f"{run.status}, {steps[run.step]}" if run.step in steps else run.status,
            str(run.attempt or ""),
            "" if run.elapsed is None else seconds(run.elapsed),
        ]
        for run in summary.runs
    )
    return table(["run", "case", "status", "attempt", "time"], rows)


def troubles(summary: Summary, last_output: Callable[[RunSummary], str]) -> Iterator[str]:
    """A paragraph for each finding, told once for all runs that share it. A failed run shows its last output."""
    for (code, fix), by_message in grouped_findings(summary).items():
        for message, runs in list(by_message.items())[:_MOST_MESSAGES]:
            output = last_output(runs[0]) if KINDS[code].effect == "failed" else ""
            lines = [f"{_name_runs(runs)}: {printable(message)} [{code}]", indent(output), fix]
            yield "\n".join(filter(None, lines))
        if untold := sum(map(len, list(by_message.values())[_MOST_MESSAGES:])):
            yield f"{untold} more run(s) have the finding {code}."
    unjudged = [run for run in summary.runs if run.status == "failed" and not run.findings]
    for run in unjudged[:_MOST_MESSAGES]:
        yield "\n".join(filter(None, [f"{_name_runs([run])} failed.", indent(last_output(run))]))


def name_run(run: RunSummary) -> str:
    return printable(f"run {run.name} ({label_of(run.params)})" if run.params else f"run {run.name}")


def _name_runs(runs: list[RunSummary]) -> str:
    return f"{name_run(runs[0])} and {len(runs) - 1} more" if runs[1:] else name_run(runs[0])


def _times(case: CaseRuns) -> list[str]:
    if not case.elapsed:
        return ["", ""]
    mean, low, high = case.elapsed
    return [seconds(mean) + (" (cut)" if case.cut else ""), f"{low:.3f}-{high:.3f}" if low < high else ""]


def _figures(run: RunSummary) -> dict[str, float]:
    """A profiler that only counts has no functions to show, so its first figures stand in."""
    return run.metrics | ({} if run.functions else dict(list(run.profiler_metrics.items())[:_MOST_FIGURES]))


def _mean_metric(case: CaseRuns, name: str) -> str:
    values = [_figures(run)[name] for run in ok(case.runs) if name in _figures(run)]
    return f"{sum(values) / len(values):.4g}" if values else ""


def _mpi(case: CaseRuns) -> list[str]:
    ranks = [rank for run in ok(case.runs) for rank in run.ranks]
    total = sum(rank.own + rank.mpi for rank in ranks)
    share = f"{sum(rank.mpi for rank in ranks) / total:.0%}" if total else ""
    found = sorted((run.imbalance for run in ok(case.runs) if run.imbalance), key=lambda one: one.ratio)
    if not found:
        return [share, ""]
    typical = found[len(found) // 2]
    cause = "".join(f" in {shorten(function.name)}" for function in typical.functions[:1])
    return [share, f"{typical.ratio:.2f}x, rank {typical.slowest_rank}{cause}"]


def _hottest(case: CaseRuns) -> str:
    total = sum(run.total or 0 for run in ok(case.runs))
    shares: Counter[str] = Counter()
    for run in ok(case.runs):
        for function in run.functions:
            name = f"{function.name} in {function.module}" if function.name.startswith(("[unk", "<")) else function.name
            shares[name] += round(1e6 * function.self / total) if total else 0
    return ", ".join(f"{shorten(name)} {share / 1e6:.0%}" for name, share in shares.most_common(3) if share >= 1e4)
