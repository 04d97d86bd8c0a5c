"""Programs that mark their regions."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pipeline.api import load
from tests.standins.installation import Installation
from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import alone, at


def counts(run):
    return {region["name"]: region["count"] for region in run["regions"]}


def totals(run):
    return {function["name"]: function["total"] for function in run["functions"]}


def own_clock(lab, start, end):
    """The least and the most that can lie between two marks."""
    said = dict(line.split(": ") for line in lab.lines(lab.result() / "runs/001-1/1/stdout"))
    (start_early, start_late), (end_early, end_late) = (map(float, said[mark].split()) for mark in (start, end))
    return end_early - start_late, end_late - start_early


@at("local", "unprivileged", "fabric")
def test_a_region_has_the_programs_own_time_and_only_its_own_functions(lab):
    need("perf")
    lab.compile("marked.c")
    lab.experiment(profiler="perf", command="./app", region="solve")
    outcome = lab.do()
    [run] = outcome.runs
    (least, most), (least_paused, most_paused) = (
        own_clock(lab, "begin solve", "end solve"),
        own_clock(lab, "pause", "resume"),
    )
    assert least - most_paused - 0.005 < run["elapsed"] < most - least_paused + 0.005
    assert counts(run) == {"set-up": 1, "solve": 1, "step": 3}
    assert run["regions"][1]["elapsed"] == run["elapsed"]
    assert run["total"] == pytest.approx(run["cpu_time"], abs=0.002)
    assert run["cpu_time"] == pytest.approx(0.24, abs=0.03)
    assert totals(run).get("prepare", 0) + totals(run).get("write_checkpoint", 0) < 0.005
    assert outcome.codes == []


def test_each_region_has_a_profile_and_a_place_in_time(lab):
    need("perf")
    lab.compile("marked.c")
    lab.experiment(profiler="perf", command="./app")
    assert "set-up  1" in lab.do().output
    result = load(lab.result())
    assert [row["region"] for row in result.regions()] == ["set-up", "solve", "step"]
    assert [result.functions(name)[0]["function"] for name in ("set-up", "step")] == ["prepare", "iterate_once"]
    lab.do("export", "--output", "out.trace.json")
    events = json.loads((lab.folder / "out.trace.json").read_text())["traceEvents"]
    [solve] = (event for event in events if event["name"] == "solve")
    slot = 1e6 * result.profile("001-1").slot_seconds
    assert all(event["ts"] < solve["ts"] + slot for event in events if event["name"] == "prepare")
    assert min(event["ts"] for event in events if event["name"] == "iterate_once") > solve["ts"] - slot


WRITERS = {
    "threads.py": """import os, threading
def work():
    for _ in range(50):
        for verb in "begin", "end":
            with open(os.environ["PERFPLAN_MARKS"], "w") as marks: print(verb, "python", file=marks)
for _ in range(4): threading.Thread(target=work).start()
""",
    "unit.f90": """character(4096) :: path
call get_environment_variable("PERFPLAN_MARKS", path)
open(10, file=path, action="write")
write(10, *) "begin fortran"; flush(10)
write(10, *) "end fortran"; flush(10)
end
""",
}


def test_any_language_and_any_number_of_writers_can_mark(lab):
    for name, text in WRITERS.items():
        lab.write(name, text)
    lab.compile(lab.folder / "unit.f90", output="unit", compiler="gfortran")
    lab.compile("marked.c")
    lab.script("all", f"./unit & ./app 20000 & ./app 20000 & {sys.executable} threads.py; wait")
    lab.experiment(command="./all")
    outcome = lab.do()
    assert counts(outcome.runs[0]) == {"fortran": 1, "tiny": 40000, "python": 200}
    assert set(outcome.codes) <= {"late-marks"}


@at("local", "busybox")
def test_a_shell_can_mark_and_a_region_that_never_began_is_invalid(lab):
    lab.script("app", 'sleep 0.2; echo begin nap >"$PERFPLAN_MARKS"; sleep 0.1; echo end nap >>"$PERFPLAN_MARKS"')
    lab.experiment(command="./app", region="${{ name }}", matrix={"name": ["nap", "solve"]})
    outcome = lab.do(status=1)
    assert (outcome.statuses, outcome.codes) == (["ok", "invalid"], ["missing-region"])
    assert outcome.runs[0]["elapsed"] == outcome.runs[0]["regions"][0]["elapsed"] > 0.08
    assert 'The program marked "nap".' in outcome.output


def test_a_stamper_that_wakes_late_has_the_time_from_the_kernel(lab):
    lab.compile(Path(__file__).parents[2] / "pipeline/jobs/c/stamp.c", output="stamp")
    os.mkfifo(path := lab.folder / "marks.fifo")
    with path.open("r+b", buffering=0) as fifo:
        command = [lab.folder / "stamp", "0", lab.folder / "marks", "1000", ""]
        stamper = subprocess.Popen(command, stdin=fifo, stdout=subprocess.PIPE)
        stamper.stdout.read()
        # At the lowest priority, it has to wait for the core on which this test spins.
        cores = os.sched_getaffinity(0)
        os.sched_setscheduler(stamper.pid, os.SCHED_IDLE, os.sched_param(0))
        for process in stamper.pid, 0:
            os.sched_setaffinity(process, [min(cores)])
        time.sleep(0.05)
        before = time.time()
        fifo.write(b"begin a\nend")
        after = time.time()
        while time.time() < after + 0.05:
            pass
        os.sched_setaffinity(0, cores)
        wait_until(lambda: (lab.folder / "marks").exists())
        fifo.write(b" a\n#stop\n")
        assert stamper.wait() == 0
    stamps, marks = zip(*(line.split(" ", 1) for line in lab.lines("marks") if "#" not in line), strict=True)
    assert marks == ("begin a", "end a")
    assert before - 0.005 < float(stamps[0]) < after + 0.005


def test_under_vtune_itt_is_left_to_vtune(lab):
    vtune = Installation(lab.root / "intel", 2024)
    lab.environment["INTEL_LIBITTNOTIFY64"] = "/opt/collector.so"
    lab.script("app", 'echo "$INTEL_LIBITTNOTIFY64" >collector; printf "begin a\\npause\\nend a\\n" >"$PERFPLAN_MARKS"')
    lab.experiment(profiler="vtune", command="./app", init=vtune.init)
    outcome = lab.do(status=None)
    assert (lab.lines("collector"), counts(outcome.runs[0])) == (["/opt/collector.so"], {"a": 1})
    assert "unread-marks" in outcome.codes


def test_c_that_is_annotated_for_vtune_works_unchanged(lab):
    need("perf")
    prefix = Path(__file__).parents[2] / ".venv-tools"
    if not (libraries := list(prefix.glob("lib*/libittnotify.a"))):
        pytest.skip("needs conda-forge's ittapi in .venv-tools")
    lab.compile("annotated.c", f"-I{prefix}/include", libraries[0], "-ldl")
    lab.experiment(profiler="perf", command="./app")
    [run] = lab.do().runs
    assert counts(run) == {"solve": 1, "exchange": 2, "step": 2}
    assert totals(run).get("prepare", 0) < 0.005 < 0.15 < totals(run)["iterate_once"]


ANNOTATED = """import time, ittapi
def prepare(end):
    while time.process_time() < end: pass
@ittapi.task("step")
def iterate(end):
    while time.process_time() < end: pass
prepare(0.6)
time.sleep(0.2)
before = time.monotonic()
with ittapi.task("solve"):
    began = time.monotonic()
    for step in range(3): iterate(time.process_time() + 0.2)
    ended = time.monotonic()
print(f"begin: {before} {began}\\nend: {ended} {time.monotonic()}")
"""


@alone
def test_python_that_is_annotated_for_vtune_works_unchanged(lab):
    lab.write("app.py", ANNOTATED)
    lab.experiment(profiler="py-spy", command=[sys.executable, "app.py"], region="solve")
    [run] = lab.do().runs
    least, most = own_clock(lab, "begin", "end")
    assert least - 0.005 < run["elapsed"] < most + 0.005
    assert counts(run) == {"solve": 1, "step": 3}
    assert totals(run).get("prepare", 0) < 0.05 < 0.4 < totals(run)["iterate"]
    assert len({sample.slot for sample in load(lab.result()).profile("001-1").values["running"]}) > 10
