"""Work is never lost, and never done twice."""

import pytest

from tests.support.lab import wait_until
from tests.support.places import at, variant

pytestmark = at("local", *map(variant, ["busybox", "fabric", "openssh"]))


@pytest.fixture
def held(lab):
    """A controller whose job waits in the third of four runs, until the file `go` appears."""
    lab.script("work", 'echo "$2" >>"$1"; [ "$2" != 3 ] || until [ -e go ]; do sleep 0.05; done')
    lab.write("started", "")
    lab.experiment(command="./work started ${{ n }}", matrix={"n": [1, 2, 3, 4]})
    controller = lab.start()
    wait_until(lambda: "3" in lab.lines("started"))
    return controller


def test_the_job_outlives_its_controller_and_is_attached_again(lab, held):
    held.kill()
    held.wait()
    assert lab.do("status").statuses == ["ok", "ok", "running", "pending"]
    again = lab.start()
    assert "Continuing" in again.stderr.readline()
    lab.write("go", "")
    outcome = lab.finish(again)
    assert (outcome.result, outcome.statuses, lab.lines("started")) == ("001", ["ok"] * 4, ["1", "2", "3", "4"])
    assert lab.scratch_files() == []


def test_a_job_that_ended_alone_is_fetched(lab, held):
    held.kill()
    lab.write("go", "")
    wait_until(lambda: not lab.processes())
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, lab.lines("started")) == ("001", ["ok"] * 4, ["1", "2", "3", "4"])


def test_after_the_job_is_killed_only_unfinished_runs_are_measured(lab, held):
    lab.job().kill()
    first = lab.finish(held, status=1)
    assert first.statuses == ["ok", "ok", "pending", "pending"]
    assert "was killed" in first.output
    assert lab.survivors() == []
    lab.write("go", "")
    assert lab.do().result == "001"
    assert lab.lines("started") == ["1", "2", "3", "3", "4"]


def test_what_a_killed_job_left_running_is_ended_before_the_next(lab, held):
    held.kill()
    [guard] = lab.processes(having="guard.sh")
    orphans = lab.processes(having="work started")
    guard.kill()
    lab.job().kill()
    again = lab.start()
    wait_until(lambda: lab.lines("started").count("3") == 2)
    assert orphans
    assert not set(orphans) & set(lab.processes())
    lab.write("go", "")
    assert lab.finish(again).statuses == ["ok"] * 4


def test_a_second_controller_is_told_and_corrupts_nothing(lab, held):
    assert "Another perfplan is already working on results/trial/001" in lab.do(status=1).output
    lab.write("go", "")
    assert lab.finish(held).statuses == ["ok"] * 4
    assert lab.lines("started") == ["1", "2", "3", "4"]


def test_no_new_result_starts_while_an_older_job_lives(lab, held):
    held.kill()
    held.wait()
    lab.experiment(command="true")
    assert "still running" in lab.do(status=1).output
    lab.write("trial.yaml", "not: [even valid")
    assert lab.do("stop").document["stopped"]
    lab.experiment(command="true")
    assert lab.do().result == "002"
    assert lab.do("status", path="results/trial/001").statuses == ["ok", "ok", "pending", "pending"]
    assert lab.scratch_files() == []


def test_another_experiment_waits_and_names_the_holder(lab, held):
    lab.experiment("other.yaml", command="cp started seen")
    other = lab.start(path="other.yaml")
    assert any("waiting for the job of trial/001" in line for line in other.stderr)
    lab.write("go", "")
    lab.finish(other)
    assert lab.lines("seen") == ["1", "2", "3", "4"]


def test_a_detached_job_is_watched_from_new_processes(lab):
    lab.script("work", "echo begun; until [ -e go ]; do sleep 0.05; done; echo over")
    lab.experiment(command="./work")
    assert lab.do("run", "--detach").document["status"] == "unfinished"
    wait_until(lambda: lab.do("logs").document == {"001-1": {"stdout": "begun\n"}})
    follower = lab.start("logs", "--follow")
    lab.write("go", "")
    assert lab.finish(follower).document == {"001-1": {"stdout": "begun\nover\n"}}
    assert lab.do().result == "001"


def test_each_step_runs_alone_skips_what_is_done_and_names_what_is_missing(lab):
    lab.script("app", f"echo ran >>'{lab.folder}/log'")
    lab.experiment(files=["app"], build=f"echo built >>'{lab.folder}/log'", command="./app")
    lab.do("check")
    assert "`stage`" in lab.do("collect", status=2).output
    for step, early, missing in [
        ("stage", "resolve", "collect"),
        ("collect", "fetch", "resolve"),
        ("resolve", "report", "fetch"),
    ]:
        lab.do(step)
        assert "up to date" in lab.do(step).output
        assert f"Run `{missing}` first" in lab.do(early, status=2).output
    for step in "fetch", "report":
        assert lab.do(step).statuses == ["ok"]
        assert "up to date" in lab.do(step).output
    assert lab.lines("log") == ["built", "ran"]

    assert lab.do("collect", "--redo").result == "002"
    lab.do("clean")
    assert lab.do().statuses == ["ok"]
    assert lab.lines("log") == ["built", "ran"] * 2
    lab.do("clean")
    assert list(lab.scratch.iterdir()) == []
