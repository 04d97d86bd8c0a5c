"""`compare`, and the end of `run`, as a user calls them."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.lab import FILE, PERFPLAN
from tests.support.needs import need
from tests.support.places import alone

FIRST = "results/trial/001"


def reporting(lab, cost, **keys):
    """A program whose figure doesn't depend on the load of the machine."""
    lab.experiment(**{"command": f"echo cost {cost}", "metrics": {"cost": r"cost (\S+)"}, "repeat": 2} | keys)


def compare(lab, *options, status=0):
    return lab.do("compare", FILE, *options, path=FIRST, status=status)


@pytest.mark.parametrize("lab", ["unprivileged"], indirect=True)
@alone
def test_the_function_that_was_made_slower_is_named_first(lab):
    need("perf")
    for factor in 1, 5:
        lab.compile(Path(__file__).with_name("slowed.c"), f"-DSLOWER={factor}")
        lab.experiment(command="./app", profiler="perf", repeat=8)
        lab.do()
    [case] = compare(lab).document["cases"]
    first = case["functions"][0]
    assert (first["name"], first["self"]["significant"]) == ("solve", True)
    assert 0.7 < first["explains"] < 1.3
    assert "program" in [difference["kind"] for difference in case["differences"]]


def test_compare_shows_how_two_environments_differ_and_keeps_secrets(lab):
    for threads, further in ("1", {}), ("4", {"API_TOKEN": "hunter2"}):
        lab.environment |= {"OMP_NUM_THREADS": threads, **further}
        lab.write("data", threads)
        lab.experiment(command="cat data", init=f"export LD_LIBRARY_PATH=/opt/lib{threads}", files=["data"])
        lab.do()
    outcome = compare(lab)
    found = {
        (one["kind"], one["name"]): (one["old"], one["new"]) for one in outcome.document["cases"][0]["differences"]
    }
    assert found.pop(("environment", "OMP_NUM_THREADS")) == ("1", "4")
    assert found.pop(("environment", "LD_LIBRARY_PATH")) == ("/opt/lib1", "/opt/lib4")
    assert set(found) == {("environment", "API_TOKEN"), ("setting", "init"), ("file", "data"), ("input", "data")}
    assert "/opt/lib4" in outcome.output
    assert "hunter2" not in outcome.output + str(outcome.document)
    assert "one repetition" in compare(lab, "--fail-above", "5%", status=1).output


@pytest.mark.variant
def test_compare_gates_by_its_options_and_the_stored_metric(lab):
    for cost in 100, 120:
        reporting(lab, cost, compare={"metric": "cost"})
        ran = lab.do()
    assert "slower, +20.0%" in ran.output
    assert compare(lab, "--fail-above", "5%", status=3).document["gate"]["status"] == "regression"
    compare(lab, "--fail-above=25%")
    assert compare(lab, "--fail-above=5%", "--higher-is-better").document["cases"][0]["verdict"] == "faster"
    assert compare(lab, "--metric", "elapsed").document["metric"] is None
    assert "Did you mean cost?" in compare(lab, "--metric", "costs", status=2).output
    for limit in "5", "":
        assert "such as 5%" in compare(lab, "--fail-above", limit, status=2).output
    assert "same measurements" in lab.do("compare", FIRST, "--fail-above=5%", path=FIRST, status=1).output

    lab.write("tasks.py", "from pipeline.cli import ns\n")
    for program in [PERFPLAN], [sys.executable, "-m", "invoke"]:
        call = [*program, "compare", FIRST, FILE, "--markdown", "--fail-above", "5%"]
        done = subprocess.run(call, cwd=lab.folder, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (3, "")
        assert "| **slower: a regression** |" in done.stdout


def test_run_gates_against_the_previous_result(lab):
    gate = {"metric": "cost", "fail-above": "5%"}
    reporting(lab, 100, compare=gate)
    assert "nothing to compare" in lab.do(status=1).output
    reporting(lab, 0, compare=gate, command="false")
    lab.do(status=1)
    reporting(lab, 120, compare=gate)
    assert lab.do(status=3).document["comparison"]["previous"]["old"] == FIRST
    lab.do("report", status=3)
    lab.do("accept")
    [case] = lab.do("run", "--reuse", status=1).document["comparison"]["previous"]["cases"]
    assert (case["verdict"], case["refusal"]) == (None, "same-runs")


def test_run_gates_against_the_baseline_and_a_failed_run_comes_first(lab):
    gate = {"metric": "cost", "fail-above": "5%", "baseline": {"cost": "100"}}
    reporting(lab, "${{ cost }}", matrix={"cost": [100, 90, 120]}, compare=gate)
    outcome = lab.do(status=3)
    assert outcome.document["status"] == "ok"
    assert [case["verdict"] for case in outcome.document["comparison"]["baseline"]["cases"]] == ["faster", "slower"]
    lab.script("app", 'echo cost "$1"; [ "$1" != 90 ]')
    reporting(lab, 0, command="./app ${{ cost }}", matrix={"cost": [100, 90, 120]}, compare=gate)
    assert "a regression" in lab.do(status=1).output


def test_run_is_quiet_without_a_verdict_and_outlives_a_damaged_previous_result(lab):
    lab.experiment(command="true")
    lab.do()
    assert "ompared" not in lab.do().output
    lab.do()
    next(lab.result(2).rglob("run.json")).write_text("{")
    outcome = lab.do("report")
    assert "Not compared with results/trial/002" in outcome.output
    assert outcome.document["comparison"]["previous"]["old"] == FIRST
