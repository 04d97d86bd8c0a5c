import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.profilers.perf.counters import parse_counts
from tests.support.lab import PROGRAMS
from tests.support.needs import need_root
from tests.support.places import alone, at, variant


@at("local", "unprivileged")
@alone
def test_threading_tells_waiting_from_running(lab, measure):
    [run] = measure("./habits threads", analysis="threading").runs
    [sleeper] = [thread for thread in run["threads"] if thread["name"].startswith("sleeper")]
    assert (sleeper["waiting"], sleeper["running"]) == (pytest.approx(0.5, abs=0.2), pytest.approx(0, abs=0.05))
    assert run["threads"][0]["running"] > 0.05
    sees_kernel = os.geteuid() == 0 and not lab.place.environment
    sees_kernel |= int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 1
    assert any(function["name"] == "doze" and function["total"] > 0.3 for function in run["functions"]) == sees_kernel


@at("unprivileged")
def test_page_faults_are_counted_where_they_happen(measure):
    [run] = measure("./habits pages", analysis="page-faults", knobs={"faults-per-sample": 500}).runs
    assert (run["unit"], run["functions"][0]["name"]) == ("page-faults", "touch_pages")
    assert run["total"] == pytest.approx(100_000, rel=0.1)


@at("unprivileged")
def test_counters_hold_only_what_was_counted(measure):
    outcome = measure("sh -c './habits pages; sleep 1'", analysis="counters", profiler="auto")
    counts = outcome.runs[0]["profiler_metrics"]
    assert (counts["page-faults"], outcome.codes) == (pytest.approx(100_000, rel=0.01), [])
    assert counts["task-clock"] == pytest.approx(outcome.runs[0]["cpu_time"], rel=0.3)
    assert counts.get("cycles") != 0
    assert counts.get("context-switches") != 0


def test_ratios_come_from_hardware_counters_of_all_kinds_of_core():
    rows = [
        "30;;cpu_core/cycles/u;1;100",
        "10;;cpu_atom/cycles/u;1;100",
        "80;;instructions:u;1;100",
        "<not counted>;;branches;0;0",
    ]
    counts = parse_counts("\n".join(rows)).profile.metrics
    assert counts == {"cycles": 40, "instructions": 80, "instructions per cycle": 2}


@pytest.mark.parametrize("linking", ["-pie", variant("-no-pie")])
def test_the_hot_source_line_of_c(lab, measure, linking):
    lab.compile("habits.c", linking, output="habits")
    hottest = measure("./habits spin").runs[0]["lines"][0]
    assert "the hot line" in (PROGRAMS / "habits.c").read_text().splitlines()[hottest["line"] - 1]


@alone
def test_the_hot_source_line_of_python(lab, measure):
    source = lab.program("split.py")
    hottest = measure([sys.executable, "split.py", "0.5"], profiler="py-spy").runs[0]["lines"][0]
    assert "sum(range" in source.read_text().splitlines()[hottest["line"] - 1]


@pytest.fixture
def server(lab):
    """A busy process that is not ours, under a name of its own, which a signal would end."""
    lab.compile("split.c")
    with subprocess.Popen([shutil.copy(lab.folder / "app", lab.root.with_suffix(".x")), "600"]) as process:
        process.name = Path(process.args[0]).name
        yield process
        assert process.poll() is None
        process.kill()


@pytest.mark.parametrize("by", ["pid", "name", variant("system")])
def test_attach_never_signals_the_process(measure, server, by):
    if by == "system":
        need_root("to sample the whole system")
    [run] = measure(attach=getattr(server, by, "system"), duration=0.7, knobs={"call-graph": "fp"}).runs
    assert (run["cut"], "leaf" in [function["name"] for function in run["functions"]]) == (True, True)


def test_py_spy_attaches_too(lab, measure):
    need_root("to read a process that py-spy did not start")
    with subprocess.Popen([sys.executable, lab.program("split.py"), "600"]) as process:
        outcome = measure(attach=process.pid, duration=1, profiler="py-spy")
        assert process.poll() is None
        process.kill()
    assert outcome.runs[0]["functions"][0]["name"] == "leaf"


def test_attach_needs_a_duration_and_a_process(measure):
    assert "Add a duration" in measure(attach="system", task="validate", status=2).output
    assert (
        "there is no process nothing-by-this-name"
        in measure(attach="nothing-by-this-name", duration=1, status=1).output
    )
