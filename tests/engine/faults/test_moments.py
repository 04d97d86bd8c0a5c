"""Faults at moments that are too short for the trials to find reliably."""

import os
import shutil
from pathlib import Path

import pytest

from pipeline.store import checksums
from pipeline.store.result import Result, write_file
from tests.commands.test_bisecting import history
from tests.support.needs import need

FULL = r"printf 'head\ndisk 9 9 0\n'; exit"
SCATTERS = "echo >>log; case $PERFPLAN_MARKS in */runs/001-2/*) echo version 9 ;; *) echo version 1 ;; esac"
VERSION = {"version": r"version (\d+)"}


def intercept(lab, tool, pattern, lines):
    """While the lab has a file `armed`, the machine's tool first does this if its caller and arguments match."""
    text = f"case $PERFPLAN_TREE$* in {pattern}) [ ! -e '{lab.root}/armed' ] || {{ {lines}; }} ;; esac"
    lab.script(f"../tools/{tool}", f'{text}\nexec {need(tool)} "$@"')
    lab.environment["PATH"] = f"{lab.root}/tools:{lab.environment['PATH']}"
    return lab.root / "armed"


@pytest.mark.parametrize(("repeat", "runs"), [(1, 1), ({"min": 2, "max": 3}, 3)])
def test_a_command_that_fails_after_its_last_fetch_is_continued(lab, repeat, runs):
    armed = intercept(lab, "rm", "*/result-????????????", "kill -KILL $PPID; exit")
    lab.script("app", SCATTERS)
    lab.experiment(command="./app", repeat=repeat, metrics=VERSION, compare={"metric": "version"})
    armed.touch()
    lab.do(status=1)
    armed.unlink()
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, len(lab.lines("log"))) == ("001", ["ok"] * runs, runs)
    assert lab.scratch_files() == []


def test_an_edit_between_two_rounds_leaves_the_result_unfinished(lab):
    lab.write("level", "old")
    lab.script("app", SCATTERS)
    intercept(lab, "rm", "*/result-????????????", f"echo new >'{lab.folder}/level'").touch()
    lab.experiment(command="./app", repeat={"min": 2, "max": 3}, metrics=VERSION, compare={"metric": "version"})
    outcome = lab.do()
    assert (outcome.statuses, "level. The next `run`" in outcome.output) == (["ok", "ok", "pending"], True)


def test_an_edit_that_only_the_last_run_reads_makes_the_others_invalid(lab):
    lab.write("level", "version 1")
    lab.script("app", "[ $1 = 1 ] || { sleep 0.02; echo version 2 >level; sleep 0.02; }; cat l*")
    lab.experiment(command="./app ${{ n }}", matrix={"n": [1, 2]})
    assert lab.do(status=1).statuses == ["invalid", "ok"]


def test_an_edit_after_the_comparison_and_before_the_job_mixes_no_versions(lab):
    armed = intercept(lab, "mkdir", "*/watch", f"echo version 2 >'{lab.folder}/level'")
    lab.write("level", "version 1")
    lab.script("app", "cat l*")
    lab.experiment(command="./app ${{ n }}", matrix={"n": [1, 2]}, metrics=VERSION)
    lab.do("run", "--only", "n=1")
    armed.touch()
    assert lab.do(status=1).statuses == ["ok", "pending"]
    armed.unlink()
    outcome = lab.do()
    assert (outcome.result, [run["metrics"]["version"] for run in outcome.runs]) == ("002", [2, 2])
    assert lab.scratch_files() == []


def test_a_file_that_is_edited_on_its_way_is_not_measured_under_its_old_digest(lab):
    intercept(lab, "mkdir", "*/files", f"echo version 22 >'{lab.folder}/level'").touch()
    lab.write("level", "version 1")
    lab.experiment(files=["level"], command="cat level")
    assert "level changed while it was being copied" in lab.do(status=1).output


@pytest.mark.parametrize(("edits", "result"), [([], "001"), (["level"], "002")])
def test_a_scan_that_a_full_disk_spoilt_is_made_up_as_of_its_time(lab, edits, result):
    armed = intercept(lab, "awk", "*head=*", "printf 'scan 99999999999 1\\nchanged 1'; exit 1")
    intercept(lab, "df", "*", f"[ ! -e '{lab.folder}/out' ] || {{ {FULL}; }}").touch()
    lab.write("level", "old")
    lab.script("app", "echo written >out")
    lab.script("other", "true")
    lab.experiment(command="./${{ name }}", matrix={"name": ["other", "app"]})
    lab.do("run", "--only", "name=other")
    armed.touch()
    assert "is full" in lab.do(status=1).output
    armed.unlink()
    for name in edits:
        lab.write(name, "new")
    assert lab.do().result == result


def test_a_run_that_fails_on_a_full_disk_is_not_held_against_the_program(lab):
    armed = intercept(lab, "df", "*", FULL)
    lab.script("app", f"[ -e ../freed ] || {{ touch '{armed}'; exit 1; }}")
    lab.experiment(command="./app")
    assert "is full" in lab.do(status=1).output
    armed.rename(lab.root / "freed")
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, outcome.codes) == ("001", ["ok"], [])


@pytest.mark.variant
def test_bisect_skips_no_commit_for_a_full_disk(lab):
    armed = intercept(lab, "df", "probe-*", FULL)
    commits, call = history(lab, 100, "no-program", 140)
    build = f"sh make; [ -e app ] || [ -e '{lab.root}/freed' ] || touch '{armed}'"
    call += "--set", f"build={build}", "--set", "repeat={min: 2, max: 2}"
    assert "is full" in lab.do(*call, status=1).output
    armed.rename(lab.root / "freed")
    assert "was not found" in lab.do(*call).document["skipped"][commits[1]]


def test_bisect_keeps_a_result_that_it_finished_and_could_not_note(lab):
    call = *history(lab, 100, 140)[1], "--set", "repeat={min: 2, max: 2}"
    answer = lab.do(*call).document
    [journal] = lab.folder.glob("results/trial/.perfplan/bisect-*")
    journal.unlink()
    assert (lab.do(*call).document, len(lab.lines("../log"))) == (answer, 4)


def fail_at(monkeypatch, count):
    """Of the writes from now on, the one with this number leaves an empty file, as on a full disk."""
    numbers, real_open = iter(range(1000)), Path.open

    def open_(path, mode="r", *arguments, **options):
        file = real_open(path, mode, *arguments, **options)
        if "w" in mode and next(numbers) == count:
            file.close()
            raise OSError("No space left on device")
        return file

    monkeypatch.setattr(Path, "open", open_)


def test_the_next_write_removes_what_a_broken_one_left(tmp_path, monkeypatch):
    fail_at(monkeypatch, 0)
    with pytest.raises(OSError, match="No space"):
        write_file(tmp_path / "record.json", b"first")
    monkeypatch.setattr(os, "getpid", lambda: 1)
    write_file(tmp_path / "record.json", b"second")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"second"]


@pytest.mark.parametrize("count", range(3))
def test_a_run_stays_whole_when_its_record_cannot_be_rewritten(tmp_path, monkeypatch, count):
    stored = next((Path(__file__).parents[2] / "stored/format-2").rglob("record.json")).parent
    result = Result(shutil.copytree(stored, tmp_path / "001"))
    attempt, record = next(iter(result.attempts.items()))
    record.summary.metrics["new"] = 1
    fail_at(monkeypatch, count)
    with pytest.raises(OSError, match="No space"):
        result.rewrite(attempt)
    assert checksums.damaged_files(result.folder(attempt)) == []


def test_a_log_that_grows_between_the_build_and_the_job_stops_nothing(lab):
    intercept(lab, "mkdir", "*/watch", f"echo >>'{lab.folder}/log'").touch()
    lab.write("log", "up")
    lab.experiment(build="true", command="sh -c 'echo >>log'", repeat=2)
    assert lab.do().statuses == ["ok"] * 2
    lab.experiment(build="true", command="sh -c 'echo >>log'", repeat=3)
    assert [run["reused_from"] for run in lab.do("run", "--reuse").runs] == ["001", "001", None]


@pytest.mark.variant
def test_an_edit_between_the_build_and_the_job_is_seen_by_the_next_command(lab):
    intercept(lab, "mkdir", "*/watch", f"echo new >'{lab.folder}/source'").touch()
    lab.write("source", "old")
    lab.experiment(build="cp source built", command="echo ${{ n }}", matrix={"n": [1, 2]})
    lab.do("run", "--only", "n=1")
    assert lab.do().result == "002"
