"""Old data is never called new, and nothing else starts a result."""

import shutil

import pytest

from tests.support.lab import wait_until

MATRIX = {"n": [1, 2]}


@pytest.fixture
def half_done(lab):
    """A result of which only the first case is measured."""
    lab.script("app", 'echo "$1" >>"$2"')
    for name in "data", "declared", "fed", "output":
        lab.write(name, "old\n")
    lab.environment["OUTSIDE"] = "old"
    lab.keys = {
        "command": "./app ${{ n }} output --data=data",
        "stdin": "fed",
        "inputs": ["declared"],
        "environment": {"A": "1", "B": "$OUTSIDE"},
        "matrix": MATRIX,
    }
    lab.experiment(**lab.keys)


@pytest.mark.parametrize("task", ["run", "collect"])
@pytest.mark.parametrize("changed", ["app", "data", "declared", "fed"])
def test_a_changed_file_starts_the_next_result_and_is_named(lab, half_done, task, changed):
    lab.do(task, "--only", "n=1")
    with (lab.folder / changed).open("a") as file:
        file.write("# new\n")
    outcome = lab.do()
    assert (outcome.result, lab.lines("output")) == ("002", ["old", "1", "1", "2"])
    assert f"Changed since results/trial/001: {lab.folder / changed}\n" in outcome.output


def test_a_changed_key_or_variable_is_named(lab, half_done):
    lab.do("run", "--only", "n=1")
    lab.environment["OUTSIDE"] = "new"
    outcome = lab.do("run", "--set", "environment.A=2")
    assert outcome.result == "002"
    assert "environment.A, $OUTSIDE" in outcome.output
    assert "environment.A=2" in (lab.result(2) / "record.json").read_text()


def test_output_comments_key_order_and_time_stamps_do_not_count(lab, half_done):
    assert lab.do("run", "--only", "n=1").statuses == ["ok", "pending"]
    lab.experiment(**dict(reversed(lab.keys.items())) | {"environment": {"B": "$OUTSIDE", "A": "1"}})
    lab.write("trial.yaml", "# A comment\n" + (lab.folder / "trial.yaml").read_text())
    lab.write("data", "old\n")
    lab.write("output", "emptied\n")
    assert (lab.do().result, lab.lines("output")) == ("001", ["emptied", "2"])


def test_a_finished_result_is_followed_by_the_next_and_fresh_forces_one(lab, half_done):
    assert [lab.do().result, lab.do("run", "--only", "n=1").result, lab.do("run", "--fresh").result] == [
        "001",
        "002",
        "003",
    ]


def test_reuse_measures_only_what_is_new_or_changed(lab):
    lab.script("app", 'echo "$1" >>runs')
    for name in "abc":
        lab.write(name, "old")
    lab.experiment(command="./app ${{ file }}", matrix={"file": ["a", "b"]})
    lab.do()
    lab.write("b", "new")
    lab.experiment(command="./app ${{ file }}", matrix={"file": ["c", "b", "a"]})
    outcome = lab.do("run", "--reuse")
    assert [run["reused_from"] for run in outcome.runs] == [None, None, "001"]
    assert (outcome.statuses, lab.lines("runs")) == (["ok"] * 3, ["a", "b", "c", "b"])


def test_a_changed_source_is_sent_alone_and_built_again(lab):
    lab.write("source/version", "1")
    lab.write("source/obsolete", "")
    lab.write("source/back\\slash", "")
    lab.write("source/results/trial/001/record.json", "")
    lab.write("source/results/trial/001/experiment.yaml", "")
    lab.experiment(files=["source"], command=["sh", "-c", "cat source/version; ls source"], matrix={})
    staged = lab.do("stage").output
    assert "3 file(s) sent" in staged and "left out source/results" in staged
    lab.write("source/version", "2")
    (lab.folder / "source/obsolete").unlink()
    assert "the file source" in lab.do("collect", status=2).output
    assert "1 file(s) sent" in lab.do().output
    assert lab.do("logs").document == {"001-1": {"stdout": "2back\\slash\nversion\n"}}


def test_an_edit_in_mid_job_makes_the_earlier_runs_invalid(lab):
    lab.write("app.sh", "touch up; [ $1 = 2 ] || until [ -e go ]; do sleep 0.05; done\n")
    lab.experiment(command="sh app.sh ${{ n }}", matrix=MATRIX)
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    lab.write("edited", "true\n").replace(lab.folder / "app.sh")
    lab.write("go", "")
    outcome = lab.finish(controller, status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid", "ok"], ["input-changed"])


def test_a_declared_input_that_was_edited_during_the_only_run_is_not_taken_for_output(lab):
    lab.write("data", "old")
    lab.experiment(command=["sh", "-c", "touch up; until [ -e go ]; do sleep 0.05; done"], inputs=["data"])
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    for name in "data", "go":
        lab.write(name, "new")
    lab.finish(controller)
    assert "Reusing 0 run(s)" in lab.do("run", "--reuse").output


def test_the_variables_of_a_build_are_inputs(lab):
    lab.experiment(build="echo $FLAVOUR >built", command="cat built")
    lab.do()
    lab.environment["FLAVOUR"] = "new"
    assert "Reusing 0 run(s)" in lab.do("run", "--reuse").output


def test_a_copy_of_the_folder_does_not_continue_the_originals_result(lab):
    lab.script("app", "true")
    lab.experiment(command="./app ${{ n }}", matrix=MATRIX, workdir=None)
    lab.do("run", "--only", "n=1")
    lab.folder = shutil.copytree(lab.folder, lab.root / "copy")
    lab.script("app", "echo another program")
    assert lab.do().result == "002"


def test_what_before_makes_is_no_change(lab):
    lab.experiment(before="echo ${{ n }} >data", command="cat data", matrix=MATRIX)
    lab.do("run", "--only", "n=1")
    outcome = lab.do()
    assert (outcome.result, outcome.statuses) == ("001", ["ok", "ok"])


@pytest.mark.parametrize("change", ["edited", "added"])
def test_what_the_links_of_an_input_folder_lead_to_is_measured_again(lab, change):
    def link(name, text):
        (lab.root / name).write_text(text)
        (lab.folder / "set" / name).symlink_to(lab.root / name)

    (lab.folder / "set").mkdir()
    link("a", "size 1\n")
    lab.experiment(command=["sh", "-c", "cat set/*"], inputs=["set"], metrics={"size": r"size (\d+)"})
    lab.do()
    assert lab.do("run", "--reuse").runs[0]["reused_from"] == "001"
    if change == "edited":
        (lab.root / "a").write_text("size 2\n")
    else:
        link("b", "size 2\n")
    [run] = lab.do("run", "--reuse").runs
    assert (run["reused_from"], run["metrics"]) == (None, {"size": 2})
