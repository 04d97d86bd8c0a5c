import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.formats.readers.files import read_file
from pipeline.profile.model import KERNEL, Function
from pipeline.profilers.py_spy.profiler import PySpy
from tests.support.needs import need
from tests.support.places import alone

FOLDED = "main;heavy;Vec<T, 3>::é(int) const 60\nmain;light 30\nmain;read_[k] 10\n"


def record(lab, *options, output="perf.data", seconds="0.2"):
    command = [
        need("perf"),
        "record",
        "--no-bpf-event",
        "--no-buildid-cache",
        "-o",
        "-" if output == "piped" else output,
    ]
    done = subprocess.run([*command, *options, "./app", seconds], cwd=lab.folder, stdout=subprocess.PIPE, check=True)
    if output == "piped":
        (lab.folder / output).write_bytes(done.stdout)
    return lab.folder / output


def totals(run):
    return {function["name"]: function["total"] / run["total"] for function in run["functions"]}


def profile_in(text):
    [(_, profile)] = read_file(text.encode() if isinstance(text, str) else text).cases
    return profile


def test_perf_data_with_call_graphs_gives_callers_seconds_and_lines(lab):
    lab.compile("split.c")
    file = record(lab, "-e", "cpu-clock:u", "-F", "999", "--call-graph", "dwarf", "--user-callchains")
    [run] = lab.do("import", path=file).runs
    assert (run["profiler"], run["unit"], run["status"]) == ("perf", "seconds", "ok")
    assert run["total"] == pytest.approx(run["samples"] / 999, rel=0.01)
    assert totals(run)["heavy"] == pytest.approx(0.75, abs=0.15)
    assert run["lines"][0]["file"].endswith("split.c")


def test_each_event_of_a_recording_without_call_graphs_is_a_case(lab):
    lab.compile("split.c")
    file = record(lab, "-e", "cpu-clock/freq=999/u,page-faults:u", output="piped")
    clock, faults = lab.do("import", path=file).runs
    assert (clock["params"], clock["unit"], faults["unit"]) == ({"event": "cpu-clock"}, "seconds", "page-faults")
    assert totals(clock)["leaf"] > 0.8
    assert clock["findings"] == []


def test_context_switches_are_an_event_like_any_other(lab):
    lab.script("app", "sleep 0.01; sleep 0.01")
    if subprocess.run([need("perf"), "stat", "-e", "context-switches:k", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to sample the kernel")
    [run] = lab.do("import", path=record(lab, "-e", "context-switches", "-c", "1", "-g")).runs
    assert run["unit"] == "context-switches"
    assert run["total"] >= 2


@pytest.mark.parametrize("output", ["perf.data", "piped"])
def test_a_cut_recording_is_refused(lab, output):
    lab.compile("split.c")
    file = record(lab, "-e", "cpu-clock:u", output=output, seconds="0.05")
    whole = file.read_bytes()
    for size in 12, len(whole) // 2 | 1, len(whole) - 3:
        file.write_bytes(whole[:size])
        assert "is cut" in lab.do("import", path=file, status=2).output
    assert not (lab.folder / "results").exists()


def test_a_recording_of_a_rebuilt_program_has_no_names_and_needs_perf(lab):
    lab.compile("split.c")
    file = record(lab, "-e", "cpu-clock:u", "-F", "999")
    lab.compile("split.c", "-DLEAF=other")
    outcome = lab.do("import", path=file)
    assert outcome.codes == ["unresolved-symbols"]
    assert not [line for line in outcome.runs[0]["lines"] if line["module"] == "app"]
    lab.environment["PATH"] = str(lab.scratch)
    assert "linux-perf" in lab.do("import", path=file, status=1).output


@pytest.mark.parametrize("afterwards", ['"$@"', ":"], ids=["in the middle", "at the end"])
def test_lost_samples_make_a_recording_invalid(lab, afterwards):
    lab.compile("split.c")
    holding_perf_up = ["sh", "-c", f'"$@"; kill -STOP "$PPID"; "$@"; kill -CONT "$PPID"; {afterwards}', "sh"]
    file = record(lab, "-e", "cpu-clock:u", "-F", "999", "-m", "1", *holding_perf_up)
    assert lab.do("import", path=file, status=1).codes == ["lost-samples"]


@alone
@pytest.mark.parametrize(("kind", "unit"), [("raw", "samples"), ("speedscope", "seconds")])
def test_py_spys_output_is_known_by_its_content(lab, kind, unit):
    program = [sys.executable, lab.program("split.py"), "0.5", "0", 'secret";x\ny']
    options = ["--subprocesses", "--threads", "--rate", "200", "--format", kind, "--output", "out.dat"]
    subprocess.run([PySpy().tool_to_lend(), "record", *options, "--", *program], cwd=lab.folder, check=False)
    outcome = lab.do("import", path="out.dat")
    [run] = outcome.runs
    assert run["unit"] == unit
    assert (run["functions"][0]["name"], run["functions"][0]["module"], run["lines"][0]["line"]) == (
        "leaf",
        "split.py",
        10,
    )
    assert totals(run)["heavy"] > totals(run)["light"]
    assert "secret" not in json.dumps(outcome.document)


@pytest.mark.parametrize("kind", ["flamegraph", "chrometrace"])
def test_py_spys_other_formats_are_refused_with_the_one_to_use(lab, kind):
    program = [sys.executable, lab.program("split.py"), "0.3"]
    subprocess.run([PySpy().tool_to_lend(), "record", "-f", kind, "-o", "out", "--", *program], cwd=lab.folder)
    assert "--format speedscope" in lab.do("import", path="out", status=2).output


@pytest.mark.parametrize(
    "data",
    [
        FOLDED.encode(),
        FOLDED.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        FOLDED.encode("utf-16"),
        f"# by hand\n{FOLDED}".replace(" 30", "\t30.0").rstrip().encode(),
    ],
)
def test_folded_stacks_are_the_same_however_they_were_saved(data):
    profile = profile_in(data)
    assert (profile.unit, profile.samples) == ("samples", 100)
    assert {stack[-1]: weight for stack, weight in profile.stacks().items()} == {
        Function("Vec<T, 3>::é(int) const", ""): 60,
        Function("light", ""): 30,
        Function("read", KERNEL): 10,
    }


def speedscope(**profile):
    defaults = {"type": "sampled", "name": "t", "unit": "milliseconds", "samples": [[0]], "weights": [250]}
    return json.dumps({"shared": {"frames": [{"name": "f"}]}, "profiles": [defaults | profile]})


def test_another_tools_speedscope_file_keeps_its_unit_and_its_frames_without_a_file():
    profile = profile_in(speedscope())
    assert (profile.unit, profile.stacks()) == ("seconds", {(Function("f", ""),): 0.25})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (f"{FOLDED}main;hea", "line 4 does not end in a count"),
        (f"{FOLDED}main;x 1,234", "line 4"),
        (f"{FOLDED}main;x -5", "line 4"),
        ("a;b 1 2\na;c 3 4\n", "two counts"),
        ("# Samples: 2K of event 'cpu-clock'\n  90% app [.] leaf\n", "Import the perf.data"),
        ('{"nodes": []}', "not in speedscope's format"),
        (speedscope()[:-9], "cut or damaged"),
        (speedscope(samples=[[-1]]), "damaged"),
        (speedscope(weights=[-1]), "weight -1"),
        (speedscope(unit="furlongs"), "furlongs"),
        (speedscope(type="evented", events=[{"type": "O", "frame": 0, "at": 0}]), "never closes"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        profile_in(text)


CALLGRIND = "version: 1\ncmd: ./app\nevents: Ir\n\nfn=main\n1 100\ncfn=work\ncalls=1 5\n2 300\n\nfn=work\n5 300\n"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Dear reader,\nhello.\n", "`import` reads"),
        (f"# callgrind format\n{CALLGRIND}", "Open it in speedscope"),
        (CALLGRIND, "Open it in speedscope"),
        ("CPU ID FUNCTION:NAME\n 0 1 :tick-1s\n\n  libc.so.1`read+0x7\n  app`main+0x1a\n  12\n", "stackcollapse.pl"),
        ("\n\n      app`main+0x1a\n       12\n", "stackcollapse.pl"),
        ("Attaching 1 probe...\n\n@[\n    work+12\n    main+40\n]: 7\n", "stackcollapse-bpftrace.pl"),
        ("2020-01-01 10:00:00\nFull thread dump OpenJDK 64-Bit Server VM:\n", "stackcollapse-jstack.pl"),
        ("Flat profile:\n\nEach sample counts as 0.01 seconds.\n", "with perf"),
    ],
)
def test_another_tools_text_gets_advice_for_that_tool(lab, text, advice):
    output = lab.do("import", path=lab.write("profile.txt", text), status=2).output
    assert (advice in output, "vtune -report" in output) == (True, False)


@pytest.mark.variant
def test_what_speedscope_exports_of_a_callgrind_file_is_read(lab):
    file, driver = lab.write("callgrind.out.1", CALLGRIND), Path(__file__).with_name("through_speedscope.py")
    subprocess.run([sys.executable, driver, need("chromium"), need("speedscope"), file], check=True)
    [run] = lab.do("import", path=f"{file}.saved").runs
    assert totals(run) == {"work": 0.75, "main": 1}


def test_dtraces_stacks_are_read_once_they_are_folded():
    assert profile_in("app`main;libc.so.1`read 12\napp`main 3\n").total == 15


@pytest.mark.parametrize(
    ("text", "code", "status"),
    [("a;b 0\n", "no-samples", 1), ("a;b 5\n", "few-samples", 0), ("a;[unknown] 20\na 80\n", "unresolved-symbols", 0)],
)
def test_an_import_is_judged(lab, text, code, status):
    assert lab.do("import", path=lab.write("stacks.txt", text), status=status).codes == [code]


def test_an_import_opens_again_and_is_no_result_of_the_experiment_of_its_name(lab):
    lab.experiment(command="true")
    path = lab.do("import", path=lab.write("trial.folded", FOLDED)).document["path"]
    assert path == "results/trial-imported/001"
    shutil.move(lab.folder / path, lab.folder / "moved")
    assert lab.do("report", "--redo", path="moved").runs[0]["total"] == 100
