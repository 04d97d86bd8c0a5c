"""One suite for the profilers of allocations. Both programs ask for the same bytes."""

import csv
import gzip
import subprocess
import sys

import pytest

from pipeline.api import load
from pipeline.formats import pprof_messages as pprof
from tests.support.needs import need

each = pytest.mark.parametrize("profiler", ["heaptrack", "memray"])


def hoard(lab, profiler):
    if profiler == "memray":
        lab.program("hoard.py")
        return f"{sys.executable} hoard.py"
    need("heaptrack")
    lab.compile("hoard.c")
    return "./app"


def megabytes(functions):
    """Those that hold more than the program's start-up does."""
    return {one["name"].removeprefix("Store."): one["self"] / 1e6 for one in functions if one["self"] > 3e6}


def about(**sizes):
    return pytest.approx(sizes, rel=0.05)


@pytest.mark.parametrize(("lab", "profiler"), [("fabric", "heaptrack"), ("local", "memray")], indirect=["lab"])
def test_each_kind_is_what_the_program_asked_for(lab, profiler):
    command = hoard(lab, profiler)
    lab.experiment(command=f"{command} 80", profiler="auto", analysis="memory-consumption")
    outcome = lab.do()
    [run] = outcome.runs
    assert (run["profiler"], run["unit"], outcome.codes) == (profiler, "bytes", [])
    assert {kind: megabytes(part["functions"]) for kind, part in run["memory"].items()} == {
        "peak": about(hold=80, leak=20),
        "allocated": about(hold=80, leak=20, churn=30),
        "leaked": about(leak=20),
    }
    assert run["functions"] == run["memory"]["peak"]["functions"]
    lines = load(lab.result()).source("churn", kind="allocated").listings[0].lines
    assert ("churn" in lines[0].text, sum(line.self for line in lines) / 1e6) == (True, pytest.approx(30, rel=0.05))
    assert lab.lines(lab.result() / "runs/001-1/1/stdout") == ["done"]
    assert "bytes leaked" in outcome.output
    bare = subprocess.run([need("time"), "-f", "%M", *command.split(), "80"], cwd=lab.folder, capture_output=True)
    assert run["peak_memory"] == pytest.approx(1024 * int(bare.stderr), rel=0.05)


@each
@pytest.mark.variant
def test_a_wrapped_program_that_is_cut_tells_what_it_held(lab, profiler):
    lab.script("wrapper", f"env {hoard(lab, profiler)} 16 wait; true")
    lab.experiment(command="./wrapper", profiler=profiler, analysis="memory-consumption", duration=2)
    [run] = lab.do().runs
    assert (run["cut"], megabytes(run["functions"])) == (True, about(hold=16, leak=4))
    assert lab.survivors() == []


@each
def test_the_kinds_reach_exports_and_notebooks_and_can_be_resolved_again(lab, profiler):
    command = hoard(lab, profiler) + " ${{ n }}"
    lab.experiment(command=command, matrix={"n": [16]}, profiler=profiler, analysis="memory-consumption")
    lab.do()
    lab.do("resolve", "--redo")
    result = load(lab.result())
    [churn] = [row for row in result.functions() if row["function"] == "churn"]
    assert (churn["self"], churn["allocated_self"]) == (0, pytest.approx(30e6, rel=0.05))
    totals = [result.runs()[0][f"memory.{kind}"] for kind in ("peak", "allocated", "leaked")]
    assert result.profile("001-1").of_kind("leaked").total == totals[2]

    for options in ["out.pb.gz"], ["out.csv"], ["out.folded", "--kind", "allocated"]:
        lab.do("export", "--output", *options)
    exported = pprof.Profile.FromString(gzip.decompress((lab.folder / "out.pb.gz").read_bytes()))
    types = [(exported.string_table[one.type], exported.string_table[one.unit]) for one in exported.sample_type]
    assert types == [(b"peak", b"bytes"), (b"allocated", b"bytes"), (b"leaked", b"bytes")]
    assert list(map(sum, zip(*(sample.value for sample in exported.sample), strict=True))) == totals
    assert sum(float(row["leaked_self"]) for row in csv.DictReader(lab.lines("out.csv"))) == totals[2]
    assert sum(int(line.split()[-1]) for line in lab.lines("out.folded")) == totals[1]


@each
def test_a_program_that_cannot_be_recorded_is_invalid_with_the_reason(lab, profiler):
    command = hoard(lab, profiler).replace(" hoard.py", " -I hoard.py")
    lab.compile("hoard.c", "-static")
    lab.experiment(command=f"{command} 1", profiler=profiler, analysis="memory-consumption", control_run=False)
    outcome = lab.do(status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid"], ["no-samples"])
    assert {"heaptrack": "linked dynamically", "memray": "without -E, -I and -S"}[profiler] in outcome.output


def test_memray_follows_forks_and_keeps_the_programs_own_sitecustomize(lab):
    lab.write("own/sitecustomize.py", "MARK = 'mine'")
    code = "def work(): return bytes(9**8)\ndef fork(depth): return fork(depth - 1) if depth else os.fork()\n"
    code += "os.wait() if fork(3) else os._exit(not work())"
    lab.write("app.py", f"import os, sitecustomize\n{code}\nprint(sitecustomize.MARK)")
    keys = {"profiler": "memray", "analysis": "memory-consumption", "environment": {"PYTHONPATH": "own"}}
    lab.experiment(command=[sys.executable, "app.py"], **keys)
    assert megabytes(lab.do().runs[0]["functions"]) == about(work=43)
    assert lab.lines(lab.result() / "runs/001-1/1/stdout") == ["mine"]


@each
def test_a_delay_is_refused(lab, profiler):
    lab.experiment(command="./app", profiler=profiler, analysis="memory-consumption", delay=1)
    assert "must see the program from its start" in lab.do("validate", status=2).output


@each
def test_a_server_under_load_tells_what_it_held(lab, profiler):
    lab.script("server", f"exec {hoard(lab, profiler)} 16 wait >said")
    load = {"ready": "grep -q holding said", "command": "true"}
    lab.experiment(command="./server", profiler=profiler, analysis="memory-consumption", load=load)
    [run] = lab.do().runs
    assert (megabytes(run["functions"]), run["peak_memory"] > 19e6) == (about(hold=16, leak=4), True)
