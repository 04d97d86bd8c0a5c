"""`record`: a command without a file, which behaves as if it ran in the foreground."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import shell
from pipeline.commands.recording import subject_for
from pipeline.work.session import Request, Session
from tests.support.lab import PERFPLAN, wait_until
from tests.support.needs import need
from tests.support.places import at

WORDS = ["$HOME", "${{ n }}", "${X:-y}", "$$", "$(id)", "~", "it's", '"q"', "", "a  b\n", "--", "--help", "|", "é\\"]


def options(lab, profiler="none"):
    return "record", "--set", f"profiler={profiler}", "--set", f"scratch={lab.scratch}"


def call(lab, *command, **more):
    return subprocess.run(command, cwd=lab.folder, env=lab.environment, capture_output=True, **more)


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from([*WORDS, *"#:\r\t\x1b\x85\u2028{}"])).map("".join), max_size=4))
def test_the_experiment_holds_any_words_exactly(words):
    subject = subject_for(Session(Request(Path(), overrides=("stdin=in",)), None), ["./app", *words])
    [case] = subject.experiment.cases
    assert case.settings.command == ("./app", *map(shell.escape, words))


@pytest.mark.parametrize("others", [[], ["~/data"]])
@pytest.mark.parametrize("lead", [["--password="], ["--token", ""], ["-genv", "DB_PASS", ""]])
@pytest.mark.parametrize("secret", ["hunter2", "hunter2 and more", "it's hunter2-$x", '$a"\\ hunter2;'])
def test_a_secret_is_taken_out_whole(others, lead, secret):
    words = ["./app", *others, *lead[:-1], lead[-1] + secret, "last"]
    subject = subject_for(Session(Request(Path(), overrides=("stdin=in",)), None), words)
    [case] = subject.experiment.cases
    [(name, value)] = case.secrets.items()
    assert (case.settings.command, value) == ((*words[:-2], f"{lead[-1]}${{{name}}}", "last"), secret)


def test_invoke_passes_the_words_on_and_the_experiment_does_the_same(lab):
    shutil.copy(Path(__file__).parents[2] / "tasks.py", lab.folder)
    lab.script("app", "printf '[%s]' \"$@\"; cat; echo said >&2")
    lab.write("in $put", "from the file")
    expected = "".join(f"[{word}]" for word in WORDS) + "from the file"
    with (lab.folder / "in $put").open() as file:
        done = call(lab, Path(PERFPLAN).with_name("invoke"), *options(lab), "--", "./app", *WORDS, stdin=file)
    assert (done.returncode, done.stdout.decode()) == (0, expected)
    assert b"said\n" in done.stderr
    assert b"results/app/001/experiment.yaml" in done.stderr

    shutil.copy(lab.folder / "results/app/001/experiment.yaml", lab.folder / "kept.yaml")
    lab.do(path="kept.yaml")
    assert (lab.folder / "results/kept/001/runs/001-1/1/stdout").read_text() == expected


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_bytes_pass_through_and_a_secret_is_not_kept(lab, kind):
    data = bytes(range(256)) * 10
    command = PERFPLAN, *options(lab), "sh", "-c", 'cat; echo "$0"', "--password=it's hunter2-$x"
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(data)
    with theirs:
        done = call(lab, *command, **({"input": data} if kind == "pipe" else {"stdin": theirs}))
    assert (done.returncode, done.stdout) == (0, data + b"--password=it's hunter2-$x\n")
    assert "hunter2" not in (lab.folder / "results/sh/001/experiment.yaml").read_text()


def test_a_crash_is_told_and_nothing_of_the_users_is_touched(lab):
    lab.script("app", "echo ran >>count; echo last words; kill -SEGV $$")
    mine = [lab.write(name, "mine") for name in ("app.yaml", "results/app-recorded/001/notes")]
    done = lab.call(*options(lab), "--json", "--", "./app")
    assert (done.returncode, done.stderr.count("last words"), lab.lines("count")) == (1, 1, ["ran"])
    assert "died of SIGSEGV" in done.stderr
    assert json.loads(done.stdout)["experiment_file"] == "results/app-recorded-2/001/experiment.yaml"
    assert [file.read_text() for file in mine] == ["mine", "mine"]
    assert not (lab.folder / "results/app-recorded-2/001/snapshots.json.gz").exists()


def test_ctrl_c_reaches_the_program_and_keeps_its_profile(lab):
    need("perf")
    spin = "import time\nwhile time.process_time() < 0.2: pass\nopen('spun', 'w')\nwhile True: pass"
    lab.write("spin.py", f"try: exec({spin!r})\nexcept KeyboardInterrupt: print('tidied up')")
    controller = lab._spawn([*options(lab, "perf"), "--set", "repeat=2", "--json", "--", sys.executable, "spin.py"])
    wait_until((lab.folder / "spun").exists)
    controller.send_signal(signal.SIGINT)
    outcome = lab.finish(controller, 130)
    assert (outcome.statuses, outcome.runs[0]["cut"]) == (["ok", "pending"], True)
    assert outcome.runs[0]["samples"] > 30
    assert "tidied up" in outcome.output
    assert not lab.survivors()


@at("busybox")
def test_another_machines_output_comes_after_the_run(lab):
    there = (f"--set={key}={json.dumps(value)}" for key, value in lab.place.settings.items())
    done = lab.call(*options(lab), *there, *lab.place.options, "--", "printf", "[%s]", *WORDS)
    assert (done.returncode, done.stdout) == (0, "".join(f"[{word}]" for word in WORDS))


def test_a_dry_recording_starts_nothing_and_an_empty_one_is_a_bad_call(lab):
    assert "touch ran" in lab.call("--dry", "record", "--", "touch", "ran").stdout
    assert lab.call("record").returncode == 2
    assert not list(lab.folder.iterdir())
