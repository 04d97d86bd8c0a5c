"""Metrics from JSON, and comparing an entry that gives several."""

import json

import pytest

from pipeline.analysis.comparison.compare import compare_results
from pipeline.analysis.judging.metrics import reread_metrics
from pipeline.experiment.sections import Compare, Metric
from tests.analysis.sides import runs, view
from tests.analysis.test_metrics import blank

DOCUMENT = {
    "latency": {"p50": 1, "p99": "2.5", "99.9": 4, "unit": "ms"},
    "jobs": [{"name": "read", "iops": 5}, {"name": "write[4k]", "iops": 6}],
    "times": [7, 8],
    "ok": True,
}


def google(name, time, unit="ns", family=0, **fields):
    row = {"name": name, "run_name": name, "family_index": family}
    return row | {"real_time": time, "cpu_time": time / 2, "time_unit": unit} | fields


def aggregates(name, median):
    return [google(name, time, aggregate_name=kind) for kind, time in [("mean", 99), ("median", median), ("cv", 0.1)]]


GOOGLE = {
    "context": {},
    "benchmarks": [
        *(google("sort/8", time) for time in (1000, 9000, 2000)),
        *aggregates("sort/8", 2000),
        {"name": "sort_BigO", "run_name": "sort", "aggregate_name": "BigO", "real_coefficient": 1, "time_unit": "ns"},
        *aggregates("aggregated", 4000),
        google("slow", 3, "ms", items_per_second=50),
        google("slow", 5, "ms", family=1),
        google("skipped", 0, skipped=True),
    ],
}
PYTEST = {
    "machine_info": {},
    "benchmarks": [
        {"name": name, "fullname": f"{file}::{name}", "stats": {"min": time / 2, "median": time}}
        for file, name, time in [("a.py", "test_x[0.5]", 2), ("a.py", "test_y", 4), ("b.py", "test_y", 6)]
    ],
}


def read(folder, document, path):
    (folder / "stdout").write_text(document if isinstance(document, str) else json.dumps(document, indent=1))
    reread_metrics(summary := blank(), folder, {"m": Metric(path=path)})
    return summary


@pytest.mark.parametrize(
    ("document", "path", "figures"),
    [
        (DOCUMENT, "latency.p99", {"m": 2.5}),
        (DOCUMENT, "$.latency.99.9", {"m": 4}),
        (DOCUMENT, '.latency["99.9"]', {"m": 4}),
        (DOCUMENT, "jobs[0].iops", {"m": 5}),
        (DOCUMENT, "times.-1", {"m": 8}),
        (DOCUMENT, "jobs.write[4k].iops", {"m": 6}),
        (DOCUMENT, "jobs[*].iops", {"m.read": 5, "m.write[4k]": 6}),
        (DOCUMENT, "latency", {"m.p50": 1, "m.99.9": 4}),
        ('starting\n{"t": 1}\n{"t": 2}\n{"done": 1}\n', "t", {"m": 2}),
        (GOOGLE, "", {"m.sort/8": 2e-6, "m.aggregated": 4e-6, "m.slow": 3e-3, "m.slow#2": 5e-3}),
        (GOOGLE, "benchmarks.*.items_per_second", {"m.slow": 50}),
        (GOOGLE, "benchmarks.sort/8.cpu_time", {"m": 1e-6}),
        (GOOGLE, "benchmarks.slow", {"m": 3e-3}),
        (GOOGLE, "benchmarks[1].real_time", {"m": 9000}),
        (PYTEST, "benchmarks", {"m.test_x[0.5]": 2, "m.a.py::test_y": 4, "m.b.py::test_y": 6}),
        (PYTEST, "benchmarks.test_x[0.5].stats.min", {"m": 1}),
    ],
)
def test_a_path_leads_to_its_figures(tmp_path, document, path, figures):
    summary = read(tmp_path, document, path)
    assert (summary.metrics, summary.findings) == (figures, [])


@pytest.mark.parametrize(
    ("document", "path", "words"),
    [
        (DOCUMENT, "latncy.p99", "Did you mean latency?"),
        (DOCUMENT, "times.2", 'there is no "2"'),
        (DOCUMENT, "times", "leads to a list"),
        (DOCUMENT, "ok", "not a plain number"),
        ('{"t": NaN}', "t", "not a plain number"),
        ('{"t": 1', "t", "finds no JSON"),
        ("[" * 100_000, "t", "finds no JSON"),
        ({"context": {}, "benchmarks": [1]}, "", "lack the usual fields"),
        ({"context": {}, "benchmarks": []}, "", "no number"),
        (
            {"context": {}, "benchmarks": [google("x", 0, error_occurred=True, error_message="no disk")]},
            "",
            "m.x has no value: the benchmark failed: no disk",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_missing_figure_is_explained(tmp_path, document, path, words):
    summary = read(tmp_path, document, path)
    [finding] = summary.findings
    assert (summary.metrics, finding.code) == ({}, "missing-metric")
    assert words in f"{finding.message} {finding.fix}"


def suite(**factors):
    made = runs(metric_groups=["m"])
    for run, _ in made:
        run.metrics = {f"m.{name}": run.elapsed * factor for name, factor in factors.items()}
    return view(made)


@pytest.mark.parametrize(
    ("new", "metric", "verdicts", "status"),
    [
        ({"a": 1, "b": 2}, ["m"], {"m.a": "unchanged", "m.b": "slower"}, "regression"),
        ({"a": 1, "b": 2}, ["m.a"], {"m.a": "unchanged"}, "passed"),
        ({"a": 1, "b": 1, "c": 1}, ["m"], {"m.a": "unchanged", "m.b": "unchanged", "m.c": None}, "passed"),
        ({"a": 1}, ["m"], {"m.a": "unchanged", "m.b": None}, "undecidable"),
        ({"a": 1, "b": 2}, ["m.a", "m.misspelt"], {"m.a": "unchanged", "m.misspelt": None}, "undecidable"),
    ],
)
def test_each_figure_of_an_entry_is_gated(new, metric, verdicts, status):
    comparison = compare_results(suite(a=1, b=1), suite(**new), Compare(**{"metric": metric, "fail-above": "5%"}))
    assert ({case.metric: case.verdict for case in comparison.cases}, comparison.gate.status) == (verdicts, status)
