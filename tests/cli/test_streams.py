"""Output that nobody reads, that has no room, or that is larger than the controller's memory."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.lab import FILE, PERFPLAN, wait_until
from tests.support.places import variant

INVOKE = str(Path(PERFPLAN).with_name("invoke"))
MEGABYTE = 1 << 20
CAP = "ulimit -d 300000;"


def call(lab, line):
    lab.write("tasks.py", "from pipeline.cli import ns\n")
    # Descriptor 9 is a pipe whose reader has gone.
    script = f"set -o pipefail; exec 9> >(:); wait $!; {line}"
    return subprocess.run(["bash", "-c", script], cwd=lab.folder, env=lab.environment, capture_output=True, text=True)


@pytest.mark.parametrize("program", [PERFPLAN, INVOKE], ids=["perfplan", "invoke"])
@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("run --help >&9", 0),
        ("--help run >&9", 0),
        ("--list >&9", 0),
        (f"run {FILE} --json >&9", 0),
        (f"run {FILE} <&- >&- 2>&-", 0),
        (f"plan {FILE} --json 2>&9", 0),
        (f"plan {FILE} >/dev/full", 1),
        ("run absent.yaml 2>&9", 2),
        ("run absent.yaml 2>/dev/full", 2),
    ],
)
@pytest.mark.variant
def test_a_stream_that_takes_nothing(lab, program, words, status):
    lab.experiment(command="true")
    done = call(lab, f"{program} {words}")
    complaint = "Standard output is incomplete: No space left on device.\n" * (status == 1)
    assert (done.returncode, "Error" in done.stderr, done.stderr.endswith(complaint)) == (status, False, True)


@pytest.mark.parametrize(("words", "status"), [("--help >&9", 0), ("--version >&-", 0), ("--help >/dev/full", 1)])
def test_help_that_nobody_reads(lab, words, status):
    done = call(lab, f"{PERFPLAN} {words}")
    assert (done.returncode, len(done.stderr.splitlines())) == (status, status)


@pytest.mark.parametrize("options", [["--json"], variant(["", "--follow"])], ids=["json", "text"])
@pytest.mark.variant
def test_a_line_that_is_larger_than_the_memory_is_fetched_and_printed(lab, options):
    lab.script("flood", f"echo 12 seconds; head -c {400 * MEGABYTE} /dev/zero | tr '\\0' x")
    lab.experiment(command="./flood", metrics={"t": r"(\S+) seconds"})
    done = call(lab, f"{CAP} {PERFPLAN} run {FILE} --json")
    assert json.loads(done.stdout)["runs"][0]["metrics"] == {"t": 12}, done.stderr
    for option in options:
        done = call(lab, f"{CAP} {PERFPLAN} logs {FILE} {option} | tr -cd x | wc -c")
        assert (done.returncode, int(done.stdout)) == (0, 400 * MEGABYTE), done.stderr


@pytest.mark.parametrize(
    ("lab", "size"), [("local", 20), variant("fabric", 300), variant("busybox", 20)], indirect=["lab"]
)
def test_a_long_log_comes_from_the_machine_and_following_ends_with_its_reader(lab, size):
    lab.script("flood", f"yes xxxxxxxxx | tr '\\n' x | head -c {size * MEGABYTE}; : >flooded; sleep 600")
    lab.experiment(command="./flood")
    lab.do("run", "--detach")
    wait_until((lab.folder / "flooded").exists)
    logs = f"{PERFPLAN} logs {FILE} {shlex.join(lab.place.options)}"
    done = call(lab, f"{CAP} {logs} --json | tr -cd x | wc -c")
    assert (done.returncode, int(done.stdout)) == (0, size * MEGABYTE), done.stderr
    done = call(lab, f"{logs} --follow | head -c 3")
    assert (done.returncode, done.stdout, done.stderr) == (0, "==>", "")
    lab.do("stop")


def test_characters_and_line_ends_survive_the_cuts(lab):
    text = "x" * (MEGABYTE - 1) + "é" + "x" * (MEGABYTE - 2) + "\r\n\x1b"
    (lab.folder / "text").write_bytes(text.encode())
    lab.experiment(command="cat text", repeat=2)
    lab.do()
    assert lab.do("logs").document == {"001-1": {"stdout": text}, "001-2": {"stdout": text}}
    lines = call(lab, f"{PERFPLAN} logs {FILE}").stdout.split("\n")
    assert lines[1:3] == lines[4:6] == [text[:-3], r"\x1b"]
