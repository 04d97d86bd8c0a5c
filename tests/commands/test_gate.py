"""What the gate holds a result against, and how many runs it takes."""

import pytest

from tests.support.lab import FILE

COST = {"metrics": {"cost": r"cost (\S+)"}, "profiler": "none"}
GATE = {"metric": "cost", "fail-above": "5%"}
BASELINE = GATE | {"baseline": {"side": "old"}}


def test_a_slower_result_is_no_yardstick_until_it_is_accepted(lab):
    def run(cost, status):
        lab.experiment(command=f"echo cost {cost}", repeat=2, compare=GATE, **COST)
        return lab.do("run", "--fresh", status=status)

    run(100, 1)
    assert "`accept results/trial/002`" in run(130, 3).output
    run(130, 3)
    lab.do("accept")
    run(130, 0)
    run(140, 3)


def test_a_partial_result_hides_no_yardstick(lab):
    lab.write("a", "cost 1")
    lab.write("b", "cost 1")
    lab.experiment(command="cat ${{ case }}", matrix={"case": ["a", "b"]}, repeat=2, compare=GATE, **COST)
    lab.do(status=1)
    lab.do("run", "--fresh", "--only", "case=a")
    lab.write("b", "cost 3")
    cases = lab.do("run", "--fresh", status=3).document["comparison"]["previous"]["cases"]
    assert {case["params"]["case"]: case["verdict"] for case in cases} == {"a": "unchanged", "b": "slower"}


def test_a_retry_does_not_make_a_version_that_hangs_pass(lab):
    lab.script("work", "[ $1 = old ] || ! mkdir hung || sleep 600\necho cost 1")
    sides = {"side": ["old", "new"]}
    lab.experiment(command="./work ${{ side }}", matrix=sides, repeat=2, timeout=2, compare=BASELINE, **COST)
    lab.do(status=1)
    outcome = lab.do(status=1)
    assert (set(outcome.statuses), outcome.codes) == ({"ok"}, ["retried"])
    assert outcome.document["comparison"]["baseline"]["cases"][0]["refusal"] == "failed-attempts"
    assert "Gate failed" in outcome.output


@pytest.mark.variant
def test_auto_goes_on_only_with_the_cases_that_are_undecided(lab):
    lab.script(
        "work",
        "echo >>$1\ncase $1 in old) echo cost 1 ;; clear) echo cost 2 ;; *) echo cost $(($(wc -l <$1) % 3)) ;; esac",
    )
    sides = {"side": ["old", "clear", "noisy"]}
    lab.experiment(command="./work ${{ side }}", matrix=sides, repeat={"min": 3, "max": 8}, compare=BASELINE, **COST)
    cases = lab.do(status=3).document["comparison"]["baseline"]["cases"]
    assert [(case["verdict"], case["new"]["repetitions"]) for case in cases] == [("slower", 3), ("inconclusive", 8)]
    assert [len(lab.lines(side)) for side in sides["side"]] == [8, 3, 8]


def test_raising_repeat_continues_the_result_and_builds_nothing(lab):
    lab.script("work", "echo >>starts")
    for repeat in 2, 5:
        lab.experiment(command="./work", build="echo >>builds", profiler="none", repeat=repeat)
        outcome = lab.do("run", path=FILE)
    assert (outcome.document["path"], outcome.statuses) == ("results/trial/001", ["ok"] * 5)
    assert (len(lab.lines("starts")), len(lab.lines("builds"))) == (5, 1)


def test_neither_side_always_goes_first(lab):
    lab.script("work", "echo $1 >>order")
    lab.experiment(command="./work ${{ side }}", matrix={"side": ["old", "new"]}, profiler="none", repeat=6)
    lab.do()
    order = lab.lines("order")
    assert {frozenset(order[at : at + 2]) for at in range(0, 12, 2)} == {frozenset({"old", "new"})}
    assert order[::2].count("old") == 3
