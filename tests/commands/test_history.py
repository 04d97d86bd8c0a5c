"""`history` as a user calls it. The programs print their cost, so that no test depends on a clock."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.repository import commit, git

COST = {"metrics": {"cost": r"cost (\d+)"}, "compare": {"metric": "cost"}}
STORED = Path(__file__).parents[1] / "stored"


def printing(cost):
    return f"#!/bin/sh\necho cost {cost}\n"


@pytest.mark.variant
def test_results_with_a_step_and_with_flaws(lab):
    lab.experiment(command="./app ${{ n }}", matrix={"n": ["<b>&"]}, **COST)
    for number, cost, copies in (1, 100, [2, 3]), (4, 150, [5, 6]), (7, "1; exit 1", []), (8, 90, [9]):
        lab.write("app", printing(cost), 0o777)
        lab.do(status=None)
        for copy in copies:
            shutil.copytree(lab.result(number), lab.result(copy))
    (lab.result(9) / "record.json").write_text("{")
    stored = {path: path.stat().st_mtime_ns for path in lab.result().parent.glob("0*/**/*")}

    outcome = lab.do("history")
    [trend] = outcome.document["trends"]
    assert [(level["first"], level["last"]) for level in trend["levels"]] == [(0, 2), (3, 5)]
    assert "Step of +50.0% (worse) between 003 and 004\n    program executable" in outcome.output
    assert "The latest, 008, stands out: -40.0% (better)" in outcome.output
    assert "Left out, 1 of 1 runs failed or are invalid: 007" in outcome.output
    assert [Path(path).name for path in outcome.document["unreadable"]] == ["009"]
    page = Path(outcome.document["page"])
    assert ("<b>" in page.read_text(), "n=&lt;b&gt;&amp;" in page.read_text()) == (False, True)
    assert 'href="../004/report.html"' in page.read_text()
    assert (page.parent / "../004/report.html").is_file()
    assert stored == {path: path.stat().st_mtime_ns for path in lab.result().parent.glob("0*/**/*")}

    assert "+50.0% (better)" in lab.do("history", "--higher-is-better").output
    assert lab.do("history", "--metric=elapsed").document["trends"][0]["metric"] is None
    assert "cost" in lab.do("history", "--metric=cots", status=2).output


@pytest.mark.variant
def test_revisions_are_in_the_order_of_git_or_else_as_listed(lab):
    revisions = ["v3", "working-tree", "v1", "v2"]
    lab.experiment(command="./app", workdir=".", revision="${{ rev }}", matrix={"rev": revisions}, repeat=2, **COST)
    for tag, cost in {"v1": 100, "v2": 100, "v3": 120}.items():
        git(lab.folder, "tag", tag, commit(lab.folder, {"app": printing(cost)}))
    lab.do("run", "--only=rev=v1")
    assert "trial" in lab.do("history").output
    assert "history.html" not in git(lab.folder, "status", "--porcelain", "--untracked-files=all")
    continued = lab.do()
    assert (continued.result, "Changed" in continued.output) == ("001", False)

    [trend] = lab.do("history").document["trends"]
    assert [point["revision"] for point in trend["points"]] == ["v1", "v2", "v3", "working-tree"]
    assert [(step["after"], round(step["change"], 3)) for step in trend["steps"]] == [(2, 0.2)]
    shutil.rmtree(lab.folder / ".git")
    assert [point["revision"] for point in lab.do("history").document["trends"][0]["points"]] == revisions


@pytest.mark.parametrize("is_damaged", [False, True])
def test_stored_formats_and_a_change_of_profiler(lab, is_damaged):
    lab.experiment(command="true")
    for number in range(1, 8):
        result = shutil.copytree(STORED / "format-1", lab.result(number))
        for file in result.glob("runs/*/*/run.json"):
            run = json.loads(file.read_text())
            run["summary"]["elapsed"] = 1 if number < 4 else 2
            run["summary"]["profiler"] = "none" if number == 7 else "perf"
            file.write_text(json.dumps(run))
    if is_damaged:
        (lab.result(4) / "runs/001-1/1/profile.json.gz").write_text("?")
    document = lab.do("history").document
    profiled, bare, failed = document["trends"]
    assert [step["change"] for step in profiled["steps"]] == [pytest.approx(1)]
    assert (profiled["points"][-1]["left_out"], profiled["latest"]) == ("another profiler (none)", None)
    assert (bare["profiler"], len(bare["levels"]), failed["levels"]) == ("none", 1, [])
    assert (profiled["too_short"], bare["too_short"]) == (False, True)
    assert len(document["unreadable"]) == is_damaged


def test_an_experiment_without_results(lab):
    lab.experiment(command="true")
    assert "no result yet" in lab.do("history", status=2).output
