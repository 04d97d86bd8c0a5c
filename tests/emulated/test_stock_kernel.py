"""Every profiler as an ordinary user under Debian's own kernel, which has Yama and perf_event_paranoid=3."""

import re

import pytest

from tests.support.needs import need
from tests.support.stock_kernel import stock_kernel

pytestmark = [pytest.mark.emulated, pytest.mark.xdist_group("stock kernel"), pytest.mark.timeout(1800)]

PARANOID, SCOPE = "kernel.perf_event_paranoid", "kernel.yama.ptrace_scope"


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    need("perf", "heaptrack", "sshd", "sysctl")
    with stock_kernel(tmp_path_factory.mktemp("stock")) as guest:
        assert guest.run(f"sysctl -n {PARANOID}") == "3\n"
        yield guest


@pytest.fixture
def guest(booted, lab):
    """Yama is set as on Ubuntu, where a process may read only its descendants."""
    booted.run(f"sysctl -w {PARANOID}=3 {SCOPE}=1")
    lab.place = booted.place("ordinary")
    return booted


@pytest.fixture
def running(guest):
    """The pid of a Python of the ordinary user's."""
    code = "import time\nwhile True: sum(range(50_000)); time.sleep(0.02)"
    pid = int(guest.run(f"python3 -c '{code}' >/tmp/busy.log 2>&1 & echo $!", "ordinary"))
    yield pid
    guest.run(f"kill {pid}")


def follow_advice(guest, outcome):
    """Runs the one line for an administrator, and gives what it sets."""
    lines = set(re.findall(r"administrator run `(sysctl -w ([^`]+))`", outcome.output))
    assert len(lines) == 1, outcome.output
    [(line, settings)] = lines
    guest.run(line)
    return settings


def hottest(run):
    return run["functions"][0]["name"]


def test_perf_works_after_the_administrators_line(lab, guest):
    lab.compile("split.c")
    lab.experiment(profiler="auto", files=["app"], command="./app 0.3")
    assert follow_advice(guest, lab.do(status=1)) == f"{PARANOID}=2"
    [run] = lab.do().runs
    totals = {function["name"]: function["total"] for function in run["functions"]}
    assert (run["profiler"], hottest(run)) == ("perf", "leaf")
    assert totals["heavy"] > 1.5 * totals["light"] > 0


def test_counters_work_after_the_administrators_line(lab, guest):
    lab.experiment(profiler="perf", analysis="counters", files=[], command="true")
    assert follow_advice(guest, lab.do("check", status=1)) == f"{PARANOID}=2"
    assert lab.do().runs[0]["profiler_metrics"]["page-faults"] > 0


def test_record_gives_the_line_too_though_it_makes_no_trial(lab, guest):
    done = lab.call("record", *lab.place.options, "--set", "machine=ordinary@stock", "--", "true")
    assert (done.returncode, f"`sysctl -w {PARANOID}=2`" in done.stderr) == (1, True), done.stderr


def test_py_spy_needs_no_setting_even_behind_a_wrapper(lab, guest):
    lab.program("split.py")
    lab.script("wrapper", "python3 split.py 1; true")
    commands = {"line": [["python3", "split.py", "1"], ["./wrapper"]]}
    lab.experiment(profiler="auto", files=["split.py", "wrapper"], command="${{ line }}", matrix=commands)
    assert [(run["profiler"], hottest(run)) for run in lab.do().runs] == [("py-spy", "leaf")] * 2


def test_py_spy_names_the_setting_where_even_descendants_are_barred(lab, guest):
    guest.run(f"sysctl -w {SCOPE}=2")
    lab.program("split.py")
    lab.experiment(profiler="py-spy", files=["split.py"], command="python3 split.py 1")
    assert follow_advice(guest, lab.do(status=1)) == f"{SCOPE}=1"


@pytest.mark.parametrize("profiler", ["heaptrack", "memray"])
def test_allocations_need_no_setting(lab, guest, profiler):
    lab.compile("hoard.c")
    lab.program("hoard.py")
    command = {"heaptrack": "./app 8", "memray": "python3 hoard.py 8"}[profiler]
    lab.experiment(profiler="auto", analysis="memory-consumption", files=["app", "hoard.py"], command=command)
    [run] = lab.do().runs
    assert (run["profiler"], hottest(run).removeprefix("Store.")) == (profiler, "hold")
    assert run["functions"][0]["self"] == pytest.approx(8e6, rel=0.05)


def test_times_and_peak_memory_need_no_setting(lab, guest):
    lab.compile("hoard.c")
    lab.experiment(files=["app"], command="./app 40")
    [run] = lab.do().runs
    assert (run["cpu_time"] > 0, run["peak_memory"]) == (True, pytest.approx(52e6, rel=0.1))


@pytest.mark.parametrize(("profiler", "setting"), [("perf", f"{PARANOID}=2"), ("py-spy", f"{SCOPE}=0")])
def test_attaching_works_after_the_administrators_line(lab, guest, running, profiler, setting):
    lab.experiment(profiler=profiler, files=[], attach=running, duration=2)
    assert follow_advice(guest, lab.do(status=1)) == setting
    assert lab.do().runs[0]["total"] > 0


def test_the_whole_system_needs_a_lower_setting(lab, guest):
    guest.run(f"sysctl -w {PARANOID}=2")
    lab.experiment(profiler="perf", files=[], attach="system", duration=0.5, knobs={"call-graph": "none"})
    assert follow_advice(guest, lab.do("check", status=1)) == f"{PARANOID}=0"
    assert lab.do().runs[0]["total"] > 0


def test_setup_holds_for_the_run_and_for_a_later_resolve_and_is_undone(lab, guest):
    lab.place = guest.place("sudoer")
    keys = {"setup": {"sysctl": {PARANOID: 1, SCOPE: 0}}, "knobs": {"call-graph": "none"}}
    lab.experiment(profiler="perf", files=[], command="dd if=/dev/urandom of=/tmp/random bs=1M count=10", **keys)
    for task in "collect", "run":
        outcome = lab.do(task)
        assert f"as root: sysctl {PARANOID}=1 (was 3)" in outcome.output
        assert guest.run(f"sysctl -n {PARANOID} {SCOPE}").split() == ["3", "1"]
    in_kernel = [function["name"] for function in outcome.runs[0]["functions"] if function["module"] == "[kernel]"]
    assert "chacha_permute" in in_kernel


@pytest.mark.parametrize(("user", "profiler"), [("ordinary", "none"), ("bystander", "none"), ("bystander", "perf")])
def test_setup_without_the_right_to_it_gives_the_administrators_line(lab, guest, user, profiler):
    lab.place = guest.place(user)
    lab.experiment(profiler=profiler, files=[], command="true", setup={"sysctl": {PARANOID: 2}})
    outcome = lab.do(status=1)
    assert "`init`" not in outcome.output
    follow_advice(guest, outcome)
    assert guest.run(f"sysctl -n {PARANOID}") == "2\n"
