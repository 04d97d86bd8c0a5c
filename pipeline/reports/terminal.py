"""A result as terminal text."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from textwrap import indent

from pipeline.analysis.scaling import Scaling, scaling_of
from pipeline.analysis.weights import weight_name
from pipeline.experiment.case import Identity, Settings
from pipeline.grouping import add_up
from pipeline.profile.model import MEMORY, NOT_SAMPLED, OTHERS, Function, FunctionCost
from pipeline.profile.naming import display_names
from pipeline.reports.findings import causes
from pipeline.reports.memory import memory_text
from pipeline.reports.regions import regions_table
from pipeline.reports.sentences import NOTABLY_UNSEEN, hot_spot, mostly_waits, names_of, parallel_time
from pipeline.reports.text import printable, seconds, shorten, size, table
from pipeline.store.cases import CaseRuns, cases_of, ok, typical
from pipeline.store.summary import RunSummary, Summary

_MOST_MESSAGES = 3
_MOST_FIGURES = 8
_MOST_CASES = 24
_MOST_FUNCTIONS = 8


def closing_text(summary: Summary, settings: Mapping[Identity, Settings], verdict: str = "") -> str:
    """The answer in words, which a comparison's `verdict` leads, and then the figures."""
    cases = cases_of(summary, lambda run: None)
    metrics = list(dict.fromkeys(name for case in cases for run in case.runs for name in _figures(run)))
    groups = tuple({f"{group}." for run in summary.runs for group in run.metric_groups})
    # A suite has too many benchmarks for a column each.
    rows = [
        [name, case.label, mean]
        for name in metrics
        for case in cases
        if name.startswith(groups) and (mean := _mean_metric(case, name))
    ]
    columns = [name for name in metrics if not name.startswith(groups)]
    tables = [_closing_table(cases, scaling_of(cases, settings), columns)]
    tables += [table(["metric", "case" * bool(cases[0].params), "mean"], rows)] if rows else []
    tables += [_function_table(cases[0])] if len(cases) == 1 else []
    answer = [_failures(summary), verdict, *_explanations(cases, with_slowest=not verdict)]
    return "\n\n".join(
        filter(None, ["\n".join(filter(None, answer)), *tables, *regions_table(cases), *memory_text(cases)])
    )


def _failures(summary: Summary) -> str:
    bad = [run for run in summary.runs if run.status in ("failed", "invalid")]
    if not bad:
        return ""
    which = f"{len(bad)} of {len(summary.runs)} runs" if summary.runs[1:] else "The run"
    how = " or ".join(sorted({"failed" if run.status == "failed" else "gave no valid profile" for run in bad}))
    return f"{which} {how}."


def _function_table(case: CaseRuns) -> str:
    """The functions with a hundredth or more of the weight. A failed program's profile is worth a look."""
    runs = ok(case.runs) or [run for run in case.runs if run.findings and run.findings[0].code == "program-failed"]
    own, total = _mean_shares(runs, lambda cost: cost.self), _mean_shares(runs, lambda cost: cost.total)
    names = display_names(own, shows_module=True)
    rows = [
        [f"{share:6.1%}", f"{total[one]:6.1%}", shorten(one.name) + names[one].removeprefix(one.name), one.module]
        for one, share in Counter(own).most_common(_MOST_FUNCTIONS)
        if share >= 0.01 and one != OTHERS
    ]
    return table(["  self", " total", "function", "module" * any(row[3] for row in rows)], rows) if rows else ""


def _closing_table(cases: list[CaseRuns], scaling: Scaling, metrics: list[str]) -> str:
    axes = list(cases[0].params)
    weights = {case.identity: weight_name(ok(case.runs)) for case in cases if _shares(case)}
    shared = next(iter(weights.values())) if len(set(weights.values())) == 1 else None
    rows = [
        [
            *(case.params[axis] for axis in axes),
            ", ".join(f"{count} {status}" for status, count in case.statuses.items()),
            *_times(case),
            size(case.peak_memory) if case.peak_memory else "",
            *(_mean_metric(case, name) for name in metrics),
            *_scaling(case, scaling),
            *_mpi(case),
            _hottest(case) * bool(cases[1:])
            + (f" ({weights[case.identity]})" if not shared and case.identity in weights else ""),
        ]
        for case in cases[:_MOST_CASES]
    ]
    top = "largest" if shared in MEMORY.values() else "hottest"
    titles = [
        *(*axes, "runs", "wall time", "range", "CPU time", "peak memory", *metrics),
        *("workers", "weak efficiency" if scaling.weak else "efficiency", "limit", "in MPI", "imbalance"),
        f"{top} functions ({shared})" if shared else f"{top} functions",
    ]
    header, *filled = zip(*(column for column in zip(titles, *rows, strict=True) if any(column[1:])), strict=True)
    untold = len(cases[_MOST_CASES:])
    text = table(header, filled) + f"\n{untold} more case(s) are in the report." * bool(untold)
    return text if header != ("runs",) else ""


def _explanations(cases: list[CaseRuns], *, with_slowest: bool) -> Iterator[str]:
    """For the slowest case, the slowest of each kind that needs words, and the one with the most workers."""
    profiled = [case for case in cases if _shares(case)]
    by_time = sorted(profiled, key=lambda one: one.elapsed or ())
    by_kind = {_what_functions_miss(case): case for case in by_time}
    told = by_time[-1:] * with_slowest + [case for kind, case in by_kind.items() if kind]
    for case in {case.identity: case for case in told}.values():
        runs = ok(case.runs)
        text = hot_spot(runs, _shares(case), sum(run.total or 0 for run in runs) / len(runs), weight_name(runs))
        yield printable(f"In {case.label or 'this profile'}, {text}")
    if parallel := [run for case in profiled if (run := typical(ok(case.runs))).parallel]:
        run = max(parallel, key=lambda one: (one.workers, one.elapsed))
        yield printable(" ".join([f"{run.label}:"] * bool(run.params) + list(parallel_time(run))))


def _what_functions_miss(case: CaseRuns) -> str:
    if mostly_waits(ok(case.runs)) or typical(ok(case.runs)).waits:
        return "waits"
    return "samples" if _shares(case).get(NOT_SAMPLED, 0) >= NOTABLY_UNSEEN else ""


def status_table(summary: Summary) -> str:
    steps = {"collect": "not resolved", "resolve": "not fetched"}
    rows = (
        [
            run.name,
            run.label,
            f"{run.status}, {steps[run.step]}" if run.step in steps else run.status,
            str(run.attempt or ""),
            "" if run.elapsed is None else seconds(run.elapsed),
        ]
        for run in summary.runs
    )
    return table(["run", "case", "status", "attempt", "wall time"], rows)


def troubles(summary: Summary, last_output: Callable[[RunSummary], str]) -> Iterator[str]:
    """A paragraph for each cause, told once for all runs that share it. A failed run shows its last output."""
    told: Counter[str] = Counter()
    untold: Counter[str] = Counter()
    for finding, runs in causes(summary):
        told[finding.code] += 1
        if told[finding.code] > _MOST_MESSAGES:
            untold[finding.code] += len(runs)
            continue
        output = last_output(runs[0]) if finding.effect == "failed" else ""
        headline = f"{_name_runs(runs)}: {printable(finding.message)} [{finding.code}]"
        yield "\n".join(filter(None, [headline, indent(output, "    "), finding.fix]))
    yield from (f"{count} more run(s) have the finding {code}." for code, count in untold.items())
    unjudged = [run for run in summary.runs if run.status == "failed" and not run.findings]
    for run in unjudged[:_MOST_MESSAGES]:
        yield "\n".join(filter(None, [f"{_name_runs([run])} failed.", indent(last_output(run), "    ")]))


def name_run(run: RunSummary) -> str:
    return printable(f"run {run.name} ({run.label})" if run.params else f"run {run.name}")


def _name_runs(runs: list[RunSummary]) -> str:
    return f"{name_run(runs[0])} and {len(runs) - 1} more" if runs[1:] else name_run(runs[0])


def _times(case: CaseRuns) -> list[str]:
    if not case.elapsed:
        return ["", "", ""]
    mean, low, high = case.elapsed
    cpu_time = "" if case.cpu_time is None else seconds(case.cpu_time)
    return [seconds(mean) + (" (cut)" if case.cut else ""), f"{low:.3f}-{high:.3f}" if low < high else "", cpu_time]


def _scaling(case: CaseRuns, scaling: Scaling) -> list[str]:
    workers, gain = scaling.workers.get(case.identity, 1), scaling.gains.get(case.identity)
    split = typical(ok(case.runs)).parallel if ok(case.runs) else None
    return [
        str(workers) if gain or workers > 1 else "",
        f"{gain.efficiency:.0%}" if gain else "",
        (split and split.limit) or "",
    ]


def _figures(run: RunSummary) -> dict[str, float]:
    """A profiler that only counts has no functions to show, so its first figures stand in."""
    return run.metrics | ({} if run.functions else dict(list(run.profiler_metrics.items())[:_MOST_FIGURES]))


def _mean_metric(case: CaseRuns, name: str) -> str:
    values = [_figures(run)[name] for run in ok(case.runs) if name in _figures(run)]
    return f"{sum(values) / len(values):.4g}" if values else ""


def _mpi(case: CaseRuns) -> list[str]:
    ranks = [rank for run in ok(case.runs) for rank in run.ranks]
    total = sum(rank.own + rank.mpi + rank.spinning for rank in ranks)
    share = f"{sum(rank.mpi for rank in ranks) / total:.0%}" if total and not case.runs[0].memory else ""
    found = sorted((run.imbalance for run in ok(case.runs) if run.imbalance), key=lambda one: one.ratio)
    if not found:
        return [share, ""]
    median = found[len(found) // 2]
    cause = "".join(f" in {shorten(function.name)}" for function in median.functions[:1])
    return [share, f"{median.ratio:.2f}x, rank {median.slowest_rank}{cause}"]


def _shares(case: CaseRuns) -> dict[Function, float]:
    """Each function's share of the case's profiles, by self weight."""
    return _mean_shares(ok(case.runs), lambda cost: cost.self)


def _mean_shares(runs: list[RunSummary], weight: Callable[[FunctionCost], float]) -> dict[Function, float]:
    whole = sum(run.total or 0 for run in runs)
    return add_up((cost.function, weight(cost) / whole) for run in runs for cost in run.functions if whole)


def _hottest(case: CaseRuns) -> str:
    """What no sample saw is no function, so it comes last."""
    shares = _shares(case)
    names, unseen = names_of(shares), shares.pop(NOT_SAMPLED, 0)
    hottest = sorted((one for one in shares if one != OTHERS), key=lambda function: -round(shares[function], 6))[:3]
    told = [f"{names[function]} {shares[function]:.0%}" for function in hottest if shares[function] >= 0.01]
    return ", ".join(told + [f"{NOT_SAMPLED.name} {unseen:.0%}"] * (unseen >= 0.05))
