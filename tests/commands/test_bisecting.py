"""`bisect` in real repositories. The program prints its cost, so that no noise decides these tests."""

import pytest

from tests.support.lab import wait_until
from tests.support.repository import commit, git


def history(lab, *costs):
    """A cost may also be a way to break. The program notes each of its runs."""
    ways = {"no-build": {"make": "exit 1"}, "no-program": {"make": ":"}, "fails": {"source": "#!/bin/sh\nexit 1"}}
    log, commits = lab.root / "log", []
    for number, cost in enumerate(costs):
        files = {"make": "cp source app", "source": f"#!/bin/sh\necho {number} >>'{log}'\necho cost {cost}"}
        commits.append(commit(lab.folder, files | ways.get(cost, {})))
    keys = {"metrics": {"cost": r"cost (\d+)"}, "compare": {"metric": "cost", "fail-above": "5%"}, "workdir": None}
    lab.experiment(build="sh make", command="./app", **keys)
    return commits, ("bisect", "--good", commits[0], "--bad", "HEAD")


@pytest.mark.variant
def test_broken_commits_are_skipped_and_named_as_candidates(lab):
    commits, call = history(lab, 100, "no-build", "fails", "no-program", 130)
    index = (lab.folder / ".git/index").read_bytes()
    outcome = lab.do(*call)
    assert (outcome.document["commit"], outcome.document["candidates"]) == (commits[4], commits[1:])
    assert list(outcome.document["skipped"]) == commits[1:4]
    assert "the cause is any of these" in outcome.output
    assert (lab.folder / ".git/index").read_bytes() == index
    assert not git(lab.folder, "diff", "HEAD")
    assert not lab.result().exists()


def test_two_steps_are_found_and_a_kill_costs_no_run(lab):
    commits, call = history(lab, 100, 140, 170)
    lab.write("kept/input", "")
    call += "--set", "keep=kept", "--results", "kept/results"
    controller = lab.start(*call)
    wait_until(lambda: lab.lines("../log").count("1") >= 2)
    controller.kill()
    controller.communicate()
    outcome = lab.do(*call)
    assert (outcome.document["status"], outcome.document["commit"]) == ("several-steps", commits[1])
    assert [step["commit"] for step in outcome.document["steps"]] == commits[1:]
    assert lab.do(*call).document == outcome.document
    # Each of the three pairs of commits has had five runs of each side.
    assert sorted(lab.lines("../log")) == sorted("012" * 10)


@pytest.mark.variant
def test_a_slowdown_below_the_limit_is_no_step(lab):
    outcome = lab.do(*history(lab, 100, 100, 103)[1])
    assert (outcome.document["status"], outcome.document["commit"]) == ("no-step", None)
    assert "There is no step" in outcome.output


def test_bad_ends(lab):
    commits, call = history(lab, "no-build", 100)
    assert f"--good {commits[0]} can't be measured" in lab.do(*call, status=1).output
    assert "is not an ancestor" in lab.do("bisect", "--good", "HEAD", "--bad", "HEAD~", status=2).output
    assert "needs both ends" in lab.do("bisect", status=2).output


@pytest.mark.variant
def test_a_merge_stands_for_its_branch(lab):
    _, call = history(lab, 100)
    git(lab.folder, "checkout", "-b", "side")
    commit(lab.folder, {"source": "#!/bin/sh\necho cost 130"})
    git(lab.folder, "checkout", "main")
    git(lab.folder, "merge", "--no-ff", "--no-edit", "side")
    outcome = lab.do(*call)
    assert outcome.document["candidates"] == [git(lab.folder, "rev-parse", "HEAD")]
    assert "It is a merge" in outcome.output
