"""Each way to a misleading profile, provoked with the real tools."""

import random
import signal
import sys
from functools import partial

import pytest

from pipeline.store.facts import read_facts, read_log
from tests.standins.installation import Installation
from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import alone, at, variant


def told(outcome, code):
    return next(finding for run in outcome.runs for finding in run["findings"] if finding["code"] == code)


def test_a_profile_of_ssh_is_not_one_of_the_program(lab, measure, sshd):
    config = sshd.config(lab.root / "config")
    outcome = measure(["ssh", "-F", str(config), "bench", f"'{lab.folder}/habits' spin"], status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid"], ["launcher-only"])


@pytest.mark.parametrize("profiler", ["perf", variant("none")])
def test_a_script_that_leaves_its_work_in_the_background_is_no_fast_program(lab, measure, profiler):
    lab.script("start", "while :; do :; done &")
    assert measure("./start", profiler=profiler, status=1).codes == ["launcher-only"]
    lab.script("start", "sleep 600 & ./habits spin")
    assert measure("./start", profiler=profiler).codes == []


def test_a_stripped_program_is_named_with_its_share(lab, measure):
    (lab.folder / "data").write_bytes(random.Random(1).randbytes(1 << 20))
    outcome = measure([need("xz"), "--keep", "data"])
    assert outcome.codes == ["unresolved-symbols"]
    assert "% in liblzma" in told(outcome, "unresolved-symbols")["message"]


@pytest.mark.variant
def test_stacks_that_are_too_deep_for_perfs_copy(measure):
    assert measure("./habits deep").codes == ["broken-stacks"]
    assert measure("./habits spin").codes == []


@at("unprivileged")
def test_a_kernel_bound_program_of_an_ordinary_user(measure):
    outcome = measure("dd if=/dev/urandom of=/dev/null bs=1M count=200", status=1)
    assert told(outcome, "kernel-time-hidden")["effect"] == "invalid"


@alone
@pytest.mark.variant
def test_work_that_py_spy_cannot_see(lab, measure):
    lab.compile("split.c")
    lab.write("app.py", "import os, time\nwhile time.process_time() < 0.5: pass\nos.system('./app 2')")
    outcome = measure([sys.executable, "app.py"], profiler="py-spy", knobs={"sampling-interval": 50}, status=None)
    assert "`profiler: perf`" in told(outcome, "unseen-time")["fix"]
    [run] = measure([sys.executable, "app.py"], profiler="perf", knobs={"call-graph": "fp"}, status=None).runs
    assert "unseen-time" not in [finding["code"] for finding in run["findings"]]


@pytest.mark.parametrize(
    "keys",
    [
        variant({}),
        {"command": "./wrapper"},
        variant({"command": "env ./habits format", "profiler_args": "--no-compression-level"}),
    ],
    ids=["alone", "by a script", "by exec, uncompressed"],
)
@pytest.mark.variant
def test_callers_of_libc_are_found_wherever_it_is_loaded(lab, measure, keys):
    lab.script("wrapper", "./habits format; true")
    outcome = measure(**{"command": "./habits format", "repeat": 8} | keys)
    assert keys or "repairing" not in outcome.output
    for run in outcome.runs:
        [caller] = [function for function in run["functions"] if function["name"] == "format"]
        assert caller["total"] > 0.8 * run["total"]


def test_the_job_notes_how_busy_the_machine_was(lab):
    lab.compile("split.c")
    lab.experiment(command="./app 0.2")
    lab.do()
    facts = read_facts(partial(read_log, lab.result() / "runs/001-1/1"))
    busy, capacity = facts.busy
    assert facts.cpu_time / 2 < busy <= capacity


def test_times_that_scatter(lab):
    lab.script("moody", "[ -e warm ] || sleep 0.5; touch warm")
    lab.experiment(command="./moody", repeat=3)
    assert "scatter" in told(lab.do(), "noisy")["message"]


@pytest.mark.variant
def test_a_missing_library_is_an_obstacle_and_fails_the_run(lab, measure):
    lab.compile("split.c", "-shared", "-fPIC", output="libgone.so")
    lab.compile("habits.c", f"-L{lab.folder}", "-Wl,--no-as-needed", "-lgone", output="habits")
    assert "needs the library libgone.so" in measure("./habits spin", task="check", status=1).output
    assert "libgone.so" in told(lab.do(status=1), "missing-library")["message"]
    assert measure("./habits spin", environment={"LD_LIBRARY_PATH": "."}).codes == []


@pytest.mark.parametrize(
    ("control_run", "codes"), [(True, ["program-crashed", "profiler-at-fault"]), (False, ["program-crashed"])]
)
@pytest.mark.variant
def test_a_control_run_blames_a_profiler_that_the_program_cannot_stand(lab, measure, control_run, codes):
    lab.script("touchy", 'echo ran >>runs; ! pgrep -f -- "perf .*record .*--pid[ =]$$( |$)" || kill -SEGV $$')
    outcome = measure("./touchy", control_run=control_run, status=1)
    assert (outcome.codes, outcome.statuses, len(lab.lines("runs"))) == (codes, ["failed"], len(codes))


def test_a_profiler_that_is_killed_fails_the_run(lab, measure):
    lab.experiment(profiler="perf", command=["sh", "-c", "touch up; until [ -e go ]; do sleep 0.05; done"])
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    [perf] = lab.processes(having="perf record")
    perf.send_signal(signal.SIGKILL)
    lab.write("go", "")
    assert lab.finish(controller, status=1).codes == ["profiler-failed", "profiler-at-fault"]


def test_a_collection_that_leaves_corrupt_data_gets_a_control_run(lab, measure):
    vtune = Installation(lab.root / "intel", 2022)
    vtune.set(corrupt="yes")
    outcome = measure("./habits spin", profiler="vtune", init=vtune.init, status=1)
    assert outcome.codes == ["unreadable", "profiler-at-fault"]
