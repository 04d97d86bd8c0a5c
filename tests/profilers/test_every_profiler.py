"""One suite for all profilers. The program is Python, which each of them can measure."""

import signal
import sys

import pytest

from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import alone

SAMPLING = ["perf", "py-spy"]
# py-spy samples at random times, so the count of a few scatters widely.
OFTEN = {"sampling-interval": 2}


@pytest.fixture
def measure(lab, profiler):
    if profiler == "perf":
        need("perf")
    lab.program("split.py")

    def measure(*arguments, status=0, command=(sys.executable, "split.py"), **keys):
        lab.experiment(profiler=profiler, command=[*command, *arguments], **keys)
        return lab.do(status=status)

    return measure


@pytest.mark.parametrize("profiler", [*SAMPLING, "none"])
def test_a_program_that_fails_or_crashes_is_a_failed_run_with_its_last_output(measure, profiler):
    outcome = measure("0.2", "${{ end }}", matrix={"end": ["7", "crash"]}, status=1)
    assert [(run["status"], run["exit_code"]) for run in outcome.runs] == [("failed", 7), ("failed", 139)]
    assert outcome.codes == ["program-failed", "program-crashed", *["program-at-fault"] * (profiler != "none")]
    assert "the last words" in outcome.output


@pytest.mark.parametrize("profiler", SAMPLING)
@alone
def test_samples_add_up_to_the_programs_cpu_time(measure):
    [run] = measure("1", knobs=OFTEN).runs
    assert 1 <= run["cpu_time"] < 1.5
    assert 0.7 * run["cpu_time"] < run["total"] < 1.25 * run["elapsed"]


@pytest.mark.parametrize("profiler", SAMPLING)
@alone
def test_duration_leaves_a_good_profile_of_a_wrapped_program_that_ignores_term(lab, measure):
    lab.script("wrapper", f"trap '' TERM INT; sleep 0.3; '{sys.executable}' split.py 600; true")
    [run] = measure(command=["./wrapper"], delay=0.5, duration=1, knobs=OFTEN).runs
    assert (run["status"], run["cut"]) == ("ok", True)
    assert 0.1 < run["total"] < 1.4
    assert lab.survivors() == []


@pytest.mark.parametrize("profiler", SAMPLING)
def test_a_program_that_ends_before_the_delay_is_invalid(lab, measure):
    outcome = measure("0", delay=600, status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid"], ["no-samples"])
    assert lab.survivors() == []


@pytest.mark.parametrize("profiler", SAMPLING)
@pytest.mark.variant
def test_a_profiler_that_stops_early_gives_no_valid_profile(lab, profiler):
    if profiler == "perf":
        need("perf")
    lab.write(
        "app.py",
        "import os, time\nsum(range(20**6))\nopen('up', 'w')\nwhile not os.path.exists('go'): pass\ntime.sleep(1)",
    )
    lab.experiment(profiler=profiler, command=[sys.executable, "app.py"])
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    [recorder] = (one for one in lab.processes(having=f"{profiler} record") if "chrometrace" not in one.cmdline())
    recorder.send_signal(signal.SIGINT)
    lab.write("go", "")
    assert lab.finish(controller, status=1).codes == ["truncated"]


@pytest.mark.parametrize("profiler", ["perf", "none"])
@pytest.mark.variant
def test_a_wrapper_may_signal_its_whole_process_group(lab, measure):
    lab.script("wrapper", f"'{sys.executable}' split.py 0.1; trap '' TERM; kill 0")
    assert measure(command=["./wrapper"]).statuses == ["ok"]


@pytest.mark.parametrize("profiler", SAMPLING)
def test_a_profiler_that_refuses_its_arguments_is_named(measure):
    outcome = measure("0.5", profiler_args=["--no-such-option"], status=1)
    assert "no-such-option" in outcome.output
