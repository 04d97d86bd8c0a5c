"""The two ways in, `invoke` and `perfplan`, and the tasks that touch no machine."""

import os
import pty
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from pipeline.store.summary import FORMAT
from tests.support.lab import PERFPLAN
from tests.support.needs import need

INVOKE = str(Path(PERFPLAN).with_name("invoke"))
REPOSITORY = Path(__file__).parents[2]


def call(lab, *command):
    return subprocess.run(command, cwd=lab.folder, env=lab.environment, capture_output=True, text=True)


def test_init_may_source_a_script_that_is_not_written_for_set_e(lab):
    need("bash")
    lab.write("setvars.sh", "false\ndeclare -x FOUND=${BASH_SOURCE##*/}:$#")
    lab.experiment(init=["source setvars.sh"], command="test $FOUND = setvars.sh:0")
    assert lab.do().statuses == ["ok"]


def test_the_only_experiment_need_not_be_named(lab):
    lab.experiment(command="true")
    assert lab.call("plan").returncode == 0
    lab.experiment("other.yaml", command="true")
    assert lab.call("plan").returncode == 2


def test_dry_means_plan_and_help_is_help(lab):
    shutil.copy(REPOSITORY / "tasks.py", lab.folder)
    lab.experiment(command="touch ran")
    assert "1 run(s) of 1 case(s)" in call(lab, INVOKE, "--dry", "run", "trial.yaml").stdout
    assert not (lab.folder / "ran").exists()
    for program in INVOKE, PERFPLAN:
        done = call(lab, program, "run", "--help")
        assert (done.returncode, "--fail-fast" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare"],
        ["rnu", "trial.yaml"],
        ["--nope"],
        ["run", "trial.yaml", "--nope"],
        ["run", "absent.yaml"],
        ["status", "trial.yaml"],
        ["run", "trial.yaml", "--only", "n=9"],
        ["run", "trial.yaml", "--set", "repaet=2"],
        ["report", "."],
    ],
)
def test_a_bad_call_exits_2(lab, arguments):
    lab.experiment(command="echo ${{ n }}", matrix={"n": [1, 2]})
    done = lab.call(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


def test_profiler_analysis_and_knobs_are_checked_at_their_lines(lab):
    lab.write("a.yaml", "command: ./a\nprofiler: perf\nknobs:\n  callgraph: fp\n  sampling-interval: fast\n")
    lab.write("b.yaml", "command: ./a\nprofiler: pyspy\n")
    done = lab.call("validate", "a.yaml", "b.yaml")
    assert done.returncode == 2
    for text in "a.yaml:4:3", "Did you mean call-graph?", "a.yaml:5:22", "b.yaml:2:11", "Did you mean py-spy?":
        assert text in done.stderr


def test_plan_shows_the_candidates_and_the_shell(lab):
    lab.write("trial.yaml", "command: ${{ program }} 1\nmatrix: {program: [./app, python3]}\nrepeat: 2")
    document = lab.do("plan", "--scripts").document
    assert [(run["name"], run["profilers"][-1]) for run in document["runs"]] == [
        ("001-1", "perf"),
        ("002-1", "py-spy"),
        ("002-2", "py-spy"),
        ("001-2", "perf"),
    ]
    assert "--call-graph dwarf" in "".join(document["scripts"])
    assert not (lab.folder / "results").exists()


def test_a_result_opens_after_a_move_and_a_newer_format_is_left_alone(lab):
    lab.experiment(command="true")
    lab.do("run", "--results", "elsewhere")
    moved = Path(shutil.move(lab.folder / "elsewhere/trial/001", lab.folder / "moved"))
    assert lab.do("report", "--redo", path="moved").document["path"] == "moved"
    record = moved / "record.json"
    record.write_text(newer := record.read_text().replace(f'"format":{FORMAT}', '"format":99'))
    assert "has format 99" in lab.do("report", "--redo", path="moved", status=1).output
    assert record.read_text() == newer

    moved.rename(lab.folder / "elsewhere/trial/001")
    assert "--fresh" in lab.do("run", "--results", "elsewhere", status=1).output
    assert lab.do("run", "--results", "elsewhere", "--fresh").result == "002"
    assert (lab.folder / "elsewhere/trial/001/record.json").read_text() == newer


def test_a_terminal_gets_a_live_bar_with_the_time_left(lab):
    lab.experiment(command="sleep 0.7", repeat=3)
    screen, terminal = pty.openpty()
    environment = lab.environment | {"TERM": "xterm", "COLUMNS": "100"}
    controller = subprocess.Popen([PERFPLAN, "run", "trial.yaml"], cwd=lab.folder, env=environment, stdout=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert controller.wait() == 0
    assert "━".encode() in shown
    assert b"s left" in shown
