"""What the machine makes of stamped marks, and the findings that follow. The program ran from 1000 to 1010."""

import subprocess

import pytest

from pipeline import shell
from pipeline.analysis.judging.assess import assess
from pipeline.experiment.case import Settings
from pipeline.profilers.perf.profiler import Perf
from pipeline.store import record
from tests.support.needs import need


@pytest.fixture(params=["awk", "busybox awk"])
def judge(request, tmp_path):
    need(request.param.split()[0])

    def in_shell(script, text="", **values):
        values = {"dir": str(tmp_path), "run_dir": str(tmp_path), "has_window": "yes", **values}
        parts = [shell.assignments(values), f'awk() {{ command {request.param} "$@"; }}\n', Perf().script()]
        script = "".join([*parts, shell.script("pipeline.jobs", "sh/job/window.sh"), script])
        return subprocess.run(["sh", "-c", script], input=text, text=True, capture_output=True, check=True).stdout

    def judge(marks, facts="", **keys):
        (tmp_path / "raw").mkdir(exist_ok=True)
        stamped = (line.strip().split(" ", 1) for line in marks.split(";"))
        files = {
            "raw/marks": "".join(f"{1000 + float(time):f} {mark}\n" for time, mark in stamped),
            "facts": f"phase program\nstart 1000.0 10.0\n{facts}\nend 1010.0 20.0\nexit 0\nphase done\n",
            "times": "0m0s 0m0s\n0m8.0s 0m0.0s\n",
            "verdict": "ok",
            "profiler.log": "",
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        in_shell("find_windows", region=keys.get("region", ""), load="yes" * ("load" in keys))
        case = record.PlannedCase(
            number=1, params={}, settings=Settings(command=("./app",), **keys), contents={}, work=None
        )
        return assess(tmp_path, record.Attempt.named("001-1/1"), case, "none")[0].summary

    judge.in_shell = in_shell
    return judge


def regions(run):
    return {one.name: (one.count, one.elapsed) for one in run.regions}


@pytest.mark.parametrize(
    ("marks", "expected", "elapsed"),
    [
        ("1 begin a; 2 begin b; 3 end b; 4 begin b; 6 end b; 7 end a", {"a": (1, 6), "b": (2, 3)}, 10),
        ("1 begin a; 2 begin a; 3 end a; 4 end a", {"a": (2, 3)}, 10),
        ("1 begin a; 2 begin b; 3 end a; 5 end b", {"a": (1, 2), "b": (1, 3)}, 10),
        ("1 begin a; 2 pause; 3 pause; 4 begin b; 5 end b; 6 resume; 7 end a", {"a": (1, 2)}, 6),
        ("1 begin a; 2 resume; 5 end a; 6 pause", {"a": (1, 3)}, 4),
        ("1   begin  read $(x) 'mesh'\r; 2 end read $(x) 'mesh'", {"read $(x) 'mesh'": (1, 1)}, 10),
        ("9 @1001.5 begin a; 9 @1002 end a", {"a": (1, 0.5)}, 10),
    ],
    ids=["nested", "recursive", "overlapping", "paused", "started paused", "blanks and quotes", "own times"],
)
def test_regions_have_their_count_and_time(judge, marks, expected, elapsed):
    run = judge(marks)
    assert (regions(run), run.elapsed, run.findings) == (expected, elapsed, [])


@pytest.mark.parametrize(
    ("marks", "code", "words"),
    [
        ("1 begin a", "unbalanced-marks", '"a" began more often than it ended'),
        ("1 begin a; 2 end a; 3 end b", "unbalanced-marks", '"b" ended without having begun'),
        ("1 begin a; 2 end a; 3 start b", "unread-marks", '"start b"'),
        ("1 begin a; 2 end a; 2 #guessed 0.5", "late-marks", "0.500 s"),
        ("1 begin a; 2 end a; 0 #full", "truncated", "data limit"),
        ("1 begin b; 2 end b", "missing-region", '"a" never began'),
        ("1 pause; 2 begin a; 3 end a", "missing-region", '"a" never began'),
        ("".join(f"1 begin {n}; 1 end {n};" for n in range(1001)) + "2 begin a; 3 end a", "unread-marks", "1,000"),
    ],
    ids=range(8),
)
def test_what_is_wrong_with_marks_is_told(judge, marks, code, words):
    [finding] = judge(marks, region="a").findings
    assert (finding.code, words in finding.message) == (code, True)


@pytest.mark.parametrize(
    ("marks", "cpu_time"),
    [
        ("2 begin a; 2 #cpu 2 0 0; 6 end a; 6 #cpu 5 0 0", 3),
        ("2 begin a; 2 #cpu 2 0 0; 10 end a", 6),
        ("2 begin a; 6 end a", None),
        ("".join(f"{n} begin a; {n} #cpu {n} 0 0; {n}.001 end a;" for n in range(9)) + "9 #", None),
    ],
    ids=["read at both ends", "the program ended at once", "not read", "too short"],
)
def test_the_cpu_time_is_the_windows_or_unknown(judge, marks, cpu_time):
    assert judge(marks, region="a").cpu_time == cpu_time


def test_a_load_is_a_window_in_which_regions_count(judge):
    marks = "1 begin a; 2 end a; 3 #; 3 #cpu 1 0 1; 4 begin a; 5 end a; 7 #; 7 #cpu 3 0 1; 8 begin a"
    run = judge(marks, "ready 1003.0 13.0\nloaded 1007.0 17.0\nload-exit 0", load={"ready": "true", "command": "ab"})
    assert (run.elapsed, run.cpu_time, regions(run), run.findings) == (4, 2, {"a": (1, 1)}, [])


def test_perfs_samples_and_waits_are_cut_at_the_marks(judge):
    judge("2 begin a; 3 begin b; 3.5 end b; 4 end a", region="a")
    header = "# reference time: 1970-01-01 00:16:40.000000 = 1000.000000 (TOD) = 50.000000000 (monotonic)\n"
    sample = "app 7/7 {}: 1000 cpu-clock: 1 f+0x1 (/app)\n".format
    switch = "app 7/8 {}: PERF_RECORD_SWITCH {} \n".format
    first = header + switch(51.5, "OUT") + sample(51.9) + sample(53.2) + sample(54.5)
    text = first + header + sample(52.5) + switch(55, "IN")
    folded = judge.in_shell("read_span; fold_samples", text, slot="1").splitlines()
    assert sorted(line.split()[2:6:1] for line in folded if line.startswith("sample")) == [
        ["1000", "0,1,", "1", "cpu-clock:"],
        ["1000", "1,1,2,", "1", "cpu-clock:"],
        ["1000000000", "0,1,", "0", "waiting"],
        ["500000000", "1,1,", "0", "waiting"],
        ["500000000", "1,1,2,", "0", "waiting"],
    ]
