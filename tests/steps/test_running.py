"""What reaches the program, and what comes back from it."""

import json

from tests.support.places import everywhere

pytestmark = everywhere

AWKWARD = ["two words", 'it\'s "quoted"', "$(touch hacked) `touch hacked` $HOME", "line\nbreak", "größe 寸", "~", "010"]


def test_axis_values_reach_the_program_and_the_shell_lines_unchanged(lab):
    lab.script("show", 'printf "%s|%s|%s" "$1" "$VALUE" "$(cat before)"')
    lab.experiment(
        command="./show ${{ value }}",
        environment={"VALUE": "${{ value }}"},
        before='printf %s "${{ value }}" >before',
        matrix={"value": AWKWARD},
    )
    runs = lab.do().runs
    assert [run["params"]["value"] for run in runs] == AWKWARD
    printed = [(lab.result() / "runs" / run["name"] / "1" / "stdout").read_text() for run in runs]
    assert printed == [f"{value}|{value}|{value}" for value in AWKWARD]
    assert not (lab.folder / "hacked").exists()


def test_repetitions_are_interleaved_and_warm_ups_are_not_counted(lab):
    lab.script("note", 'echo "$1" >>order')
    lab.experiment(command="./note ${{ n }}", matrix={"n": ["a", "b"]}, repeat=2, warmup=1)
    outcome = lab.do()
    assert lab.lines("order") == ["a", "a", "b", "b", "b", "a"]
    assert outcome.statuses == ["ok"] * 4
    assert json.loads((lab.result() / "summary.json").read_text()) == outcome.document
    assert lab.scratch_files() == []


def test_elapsed_is_the_programs_own_and_metrics_come_from_its_output(lab):
    lab.script("work", "echo rate: 1; sleep 0.3; echo rate: 2.5e3")
    lab.experiment(command="./work", before="sleep 1", after="sleep 1", metrics={"rate": r"rate: (\S+)", "x": "x=(.)"})
    outcome = lab.do()
    [run] = outcome.runs
    assert 0.29 <= run["elapsed"] < 1.3
    assert run["cpu_time"] < 0.2
    assert (run["metrics"], outcome.codes) == ({"rate": 2500}, ["missing-metric"])


def test_variables_are_taken_after_init(lab):
    lab.write("setup.sh", "export TOOLS=/opt/tools")
    lab.write("input", "from stdin")
    lab.script("show", 'echo "$1 $SEARCH $BOTH $(cat)" >shown')
    lab.experiment(
        init=[f". '{lab.folder}/setup.sh'", "UNEXPORTED=too"],
        command="./show $TOOLS/$UNEXPORTED$$",
        environment={"BOTH": "$SEARCH/x", "SEARCH": "/a:$SEARCH"},
        stdin="input",
    )
    lab.do()
    assert lab.lines("shown") == ["/opt/tools/too$ /a /a/x from stdin"]


def test_a_failed_run_does_not_end_the_others_and_is_tried_again(lab):
    lab.script("work", 'echo "$1" >>runs; [ "$1" = good ] || [ -e mended ] || { echo out of cheese >&2; exit 7; }')
    lab.experiment(command="./work ${{ kind }}", matrix={"kind": ["bad", "good"]})
    first = lab.do(status=1)
    assert (first.document["status"], first.statuses, first.runs[0]["exit_code"]) == ("failed", ["failed", "ok"], 7)
    assert "out of cheese" in first.output

    lab.write("mended", "")
    second = lab.do()
    assert (second.result, second.statuses, lab.lines("runs")) == ("001", ["ok", "ok"], ["bad", "good", "bad"])
    assert "keeping 1 run(s) measured at" in second.output
    assert (lab.result() / "runs/001-1/1/stderr").read_text() == "out of cheese\n"


def test_fail_fast_leaves_the_rest_pending(lab):
    lab.experiment(command=["sh", "-c", "exit $1", "-", "${{ code }}"], matrix={"code": [3, 4, 0]}, exit_codes=[0, 3])
    assert lab.do("run", "--fail-fast", status=1).statuses == ["ok", "failed", "pending"]


def test_fail_fast_stops_at_unexpected_output(lab):
    lab.environment["DB_PASSWORD"] = "good"
    lab.experiment(command="echo ${{ word }}", matrix={"word": ["good", "bad", "goodness"]}, expect="^good")
    assert lab.do("run", "--fail-fast", status=1).statuses == ["ok", "failed", "pending"]


def test_a_failing_hook_fails_the_run_and_says_why(lab):
    lab.experiment(command="touch ran", before=["echo no licence >&2", "false", "true"])
    outcome = lab.do(status=1)
    assert outcome.codes == ["script-failed"]
    assert "`before` failed: no licence" in outcome.output
    assert not (lab.folder / "ran").exists()


def test_each_build_measures_its_own_program(lab):
    lab.write("source/template", f"#!/bin/sh\necho NAME >>'{lab.folder}/order'\n")
    lab.experiment(
        files=["source"],
        build="sed s/NAME/${{ name }}/ source/template >app; chmod +x app",
        command="./app",
        matrix={"name": ["one", "two"]},
        repeat=2,
    )
    lab.do()
    assert lab.lines("order") == ["one", "two", "two", "one"]


def test_a_failed_build_shows_its_output_and_spares_the_others(lab):
    lab.script("app", "true")
    lab.experiment(
        files=["app"], build="echo cannot do ${{ n }}; [ ${{ n }} = 2 ]", command="./app", matrix={"n": [1, 2]}
    )
    outcome = lab.do(status=1)
    assert outcome.statuses == ["pending", "ok"]
    assert "cannot do 1" in outcome.output


def test_check_lists_every_obstacle_and_changes_nothing(lab):
    lab.experiment(
        command="${{ case.program }}",
        init="${{ case.init }}",
        inputs=["absent.dat"],
        matrix={"case": {"a": {"program": "./absent", "init": "true"}, "b": {"program": "true", "init": "false"}}},
    )
    output = lab.do("check", status=1).output
    assert all(text in output for text in ["./absent was not found", "absent.dat is missing", "`init` failed"])
    assert not (lab.folder / "results").exists()
    assert list(lab.scratch.iterdir()) == []


def test_an_unset_variable_is_named(lab):
    lab.experiment(command="echo $NOWHERE_SET")
    assert "$NOWHERE_SET is not set" in lab.do(status=1).output


def test_no_value_of_a_variable_is_stored(lab):
    lab.experiment(
        init="export TOKEN=$(echo SECRET | tr A-Z a-z)", command="test $TOKEN", environment={"KEY": "$TOKEN"}
    )
    lab.do()
    assert not [file for file in lab.result().rglob("*") if file.is_file() and b"secret" in file.read_bytes()]
