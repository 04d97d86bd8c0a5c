import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pipeline.experiment.case import Settings
from pipeline.profilers.perf.output import parse_stacks
from pipeline.profilers.registry import PROFILERS
from tests.support.needs import need
from tests.support.places import alone, at, with_perf


@pytest.fixture
def app(lab):
    need("perf")
    lab.compile("split.c")


def totals(run):
    return {function["name"]: function["total"] for function in run["functions"]}


@with_perf
def test_one_leaf_shows_three_to_one_between_its_callers(lab, app):
    lab.experiment(profiler="perf", command="./app 2")
    outcome = lab.do()
    [run] = outcome.runs
    assert (run["functions"][0]["name"], run["functions"][0]["module"], outcome.codes) == ("leaf", "app", [])
    assert totals(run)["heavy"] / totals(run)["light"] == pytest.approx(3, rel=0.25)
    assert (lab.result() / "runs/001-1/1/raw").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("call_graph", ["fp", "none"])
def test_the_other_kinds_of_stack_still_find_the_leaf(lab, app, call_graph):
    lab.experiment(profiler="perf", command="./app", knobs={"call-graph": call_graph, "sampling-interval": 0.5})
    [run] = lab.do().runs
    assert run["functions"][0]["name"] == "leaf"
    assert run["samples"] == pytest.approx(run["total"] * 2000, rel=0.05)


@alone
def test_a_large_recording_is_added_up_by_perf_to_the_same_profile(lab, app):
    lab.compile(Path(__file__).parents[2] / "benchmarks/deep.c", "-O1", "-fno-omit-frame-pointer")
    lab.experiment(profiler="perf", command="./app 2", knobs={"call-graph": "fp", "sampling-interval": 0.1})
    # Samples may be lost at this rate, which is all the same here.
    [quick] = lab.do(status=None).runs
    raw = lab.result() / "runs/001-1/1/raw"
    assert (raw / "callers.txt").exists()
    [plain] = lab.do("import", path=str(raw / "perf.data"), status=None).runs
    assert (quick["samples"], quick["lines"]) == (plain["samples"], plain["lines"])
    assert [one for one in quick["functions"] if one["total"] > 0.01] == [
        one for one in plain["functions"] if one["total"] > 0.01
    ]


@alone
def test_a_long_dwarf_recording_is_unwound_in_slices_to_the_same_profile(lab, app):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    lab.script("bin/perf", f'echo "$*" >>\'{lab.folder}/calls\'; exec {need("perf")} "$@"')
    lab.environment["PATH"] = f"{lab.folder}/bin:{lab.environment['PATH']}"
    lab.experiment(profiler="perf", command="./app 3", knobs={"sampling-interval": 0.25})
    [quick] = lab.do(status=None).runs
    exports = [call for call in lab.lines("calls") if "--show-lost-events" in call]
    assert len(exports) > 1
    assert all(" --time " in call for call in exports)
    [plain] = lab.do("import", path=str(lab.result() / "runs/001-1/1/raw/perf.data"), status=None).runs
    assert [quick[key] for key in ("samples", "functions", "lines")] == [
        plain[key] for key in ("samples", "functions", "lines")
    ]


@with_perf
def test_interleaved_builds_each_get_their_own_symbols(lab, app):
    lab.program("split.c")
    lab.experiment(
        profiler="perf",
        files=["split.c"],
        build="cc -O2 -g -DLEAF=${{ leaf }} split.c -o app",
        command="./app 0.1",
        matrix={"leaf": ["oak", "elm"]},
        repeat=2,
    )
    assert [run["functions"][0]["name"] for run in lab.do().runs] == ["oak", "oak", "elm", "elm"]


def test_a_program_that_before_rebuilds_is_resolved_in_time(lab, app):
    for leaf in "oak", "elm":
        lab.compile("split.c", f"-DLEAF={leaf}", output=leaf)
    lab.experiment(profiler="perf", before="cp ${{ leaf }} app", command="./app 0.1", matrix={"leaf": ["oak", "elm"]})
    assert [run["functions"][0]["name"] for run in lab.do().runs] == ["oak", "elm"]


def test_a_binary_that_changed_before_resolve_gives_no_profile(lab, app):
    lab.experiment(profiler="perf", command="./app 0.1")
    lab.do("collect")
    lab.compile("split.c", "-DLEAF=impostor", output="new")
    shutil.copyfile(lab.folder / "new", lab.folder / "app")
    lab.do("resolve")
    outcome = lab.do("fetch", status=1)
    assert (outcome.statuses, outcome.codes, outcome.runs[0]["functions"]) == (["invalid"], ["binary-changed"], [])


@with_perf
def test_resolving_again_with_symbols_needs_no_new_measurement(lab, app):
    (lab.folder / "debug").mkdir()
    shutil.copy(lab.folder / "app", lab.folder / "debug")
    subprocess.run([need("strip"), lab.folder / "app"], check=True)
    lab.experiment(profiler="perf", command="./app")
    [stripped] = lab.do().runs
    assert "leaf" not in totals(stripped)

    lab.experiment(profiler="perf", command="./app", symbols=["debug"])
    [named] = lab.do("resolve", "--redo").runs
    assert (named["functions"][0]["name"], named["started"]) == ("leaf", stripped["started"])
    assert "leaf" in (lab.result() / "report.html").read_text()
    lab.do("fetch", "--redo")

    lab.compile("split.c", "-DLEAF=impostor")
    assert "has changed" in lab.do("resolve", "--redo", status=1).output
    assert lab.do("status").runs == [named]
    assert lab.scratch_files() == []


@pytest.mark.parametrize("first", ["collect", "run"])
def test_a_rebuilt_binary_behind_a_wrapper_is_noticed(lab, app, first):
    lab.script("wrapper", "./app 0.2; true")
    lab.experiment(profiler="perf", command="./wrapper")
    lab.do(first)
    lab.compile("split.c", "-DLEAF=impostor")
    if first == "collect":
        assert lab.do(status=1).codes == ["binary-changed"]
    else:
        assert "has changed" in lab.do("resolve", "--redo", status=1).output
    assert lab.do("run", "--reuse").runs[0]["functions"][0]["name"] == "impostor"


def test_a_binary_behind_a_wrapper_that_is_gone_leaves_the_profile_as_it_was(lab, app):
    lab.script("wrapper", "./app 0.2; true")
    lab.experiment(profiler="perf", command="./wrapper")
    runs = lab.do().runs
    (lab.folder / "app").unlink()
    outcome = lab.do("resolve", "--redo", status=1)
    assert ("app has changed or gone" in outcome.output, lab.do("status").runs) == (True, runs)


def test_an_event_that_perf_replaces_silently_is_never_passed_off(lab, app):
    lab.experiment(profiler="perf", command="./app", knobs={"event": "cycles"})
    outcome = lab.do(status=None)
    # Which of the two depends on whether this machine has counters.
    assert (outcome.runs[0]["unit"], "does not count cycles" in outcome.output) in [("cycles", False), (None, True)]


def test_a_recording_of_another_event_is_invalid(tmp_path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/stacks.txt").write_text("1 1000 cpu-clock: 7/7 app\nlost 0\nstatus 0\n")
    [finding] = PROFILERS["perf"].read(tmp_path, Settings(knobs={"event": "cycles"})).findings
    assert (finding.code, finding.effect) == ("wrong-event", "invalid")


def test_lost_samples_make_a_run_invalid(lab, app):
    # While perf is suspended, its small buffer overflows.
    lab.script(
        "rude",
        "perf=$(cat /proc/$PPID/task/*/children | xargs -n1 | xargs -I. grep -l perf /proc/./comm | cut -d/ -f3)\n"
        "kill -STOP $perf; ./app 0.3; kill -CONT $perf; ./app 0.2",
    )
    lab.experiment(profiler="perf", command="./rude", profiler_args="-m 8")
    assert lab.do(status=1).codes == ["lost-samples"]


def test_the_data_limit_makes_a_run_invalid(lab, app):
    lab.experiment(profiler="perf", command="./app 1", data_limit="0.02MB", knobs={"sampling-interval": 0.1})
    assert "truncated" in lab.do(status=1).codes


@at("local", "fabric")
def test_random_stacks_that_perf_cannot_decompress_are_repaired_without_measuring_again(lab, app):
    lab.compile("noise.c")
    lab.experiment(profiler="perf", before="echo ran >>runs", command="./app 0.5")
    outcome = lab.do()
    [run] = outcome.runs
    assert ("repairing" in outcome.output, run["functions"][0]["name"], lab.lines("runs")) == (
        True,
        "scramble",
        ["ran"],
    )
    assert run["total"] > 0.6 * run["cpu_time"]
    assert lab.scratch_files() == []
    assert lab.do("fetch", "--redo").runs == [run]


@pytest.mark.parametrize("output", ["perf.data", "- >perf.data"], ids=["file", "pipe"])
def test_import_repairs_a_copy_of_such_a_recording(lab, app, output):
    lab.compile("noise.c")
    options = "-q -N -z --no-bpf-event -e cpu-clock:u -F 999 --call-graph dwarf --user-callchains"
    record = f"perf record {options} -o {output} ./app 0.5"
    subprocess.run(record, shell=True, cwd=lab.folder, check=True)
    recorded = (lab.folder / "perf.data").read_bytes()
    assert subprocess.run(["perf", "script"], cwd=lab.folder, stdin=subprocess.DEVNULL, capture_output=True).stderr
    assert lab.do("import", path="perf.data", status=None).runs[0]["functions"][0]["name"] == "scramble"
    assert (lab.folder / "perf.data").read_bytes() == recorded


@at("fabric")
def test_machines_resolve_again_side_by_side(lab, app):
    lab.experiment(profiler="perf", machine="${{ node }}", command="./app 0.2", matrix={"node": ["local", "bench"]})
    runs = lab.do().runs
    assert lab.do("resolve", "--redo").runs == runs


def test_a_recording_that_would_exhaust_the_memory_is_refused_and_kept(lab, app):
    lab.experiment(profiler="perf", command="./app 0.1")
    lab.do("collect")
    [log] = lab.scratch.rglob("runs/*/*/profiler.log")
    log.write_text(log.read_text().replace("(original ", "(original 90000000"))
    outcome = lab.do(status=1)
    assert (outcome.codes, "need 900000000 MB of memory" in outcome.output) == (["unreadable"], True)
    assert (lab.result() / "runs/001-1/1/raw/perf.data").stat().st_size


def test_half_a_file_is_no_profile(lab, app):
    lab.experiment(profiler="perf", command="./app")
    lab.do("collect")
    [data] = lab.scratch.rglob("runs/*/*/raw/perf.data")
    os.truncate(data, data.stat().st_size // 2)
    assert lab.do(status=1).codes == ["unreadable"]


@at("unprivileged")
def test_a_program_that_only_waits_is_invalid(lab, app):
    lab.experiment(profiler="perf", command="sleep 0.5", delay=0.2)
    assert lab.do(status=1).codes == ["no-samples"]


def test_the_addresses_of_a_newer_perf_become_offsets():
    printed = [
        "app 7/7 1000 cpu-clock: ",
        "\tffffffffc0a01234 read (/lib/modules/xfs.ko+0x1234)",
        "\t    55c272c8c20d leaf (/my+0x1/app+0x120d)",
        "\t    7ffd1c5f2a10 [unknown] ([unknown])",
        "status 0\n",
    ]
    script = PROFILERS["perf"].script() + "fold_samples"
    folded = subprocess.run(["sh", "-c", script], input="\n".join(printed), capture_output=True, text=True).stdout
    assert [frame.strip() for frame in folded.splitlines()[0].split("\t")[1:]] == [
        "ffffffffc0a01234 read (/lib/modules/xfs.ko)",
        "120d leaf (/my+0x1/app)",
        "7ffd1c5f2a10 [unknown] ([unknown])",
    ]


@pytest.mark.parametrize(
    ("path", "module"), [("/tmp/perf-vdso.so-JcInEV", "[vdso]"), ("/tmp/perf-4711.map", "[generated code]")]
)
def test_a_module_has_the_same_name_in_every_run(path, module):
    profile = parse_stacks(f"1 1000 cpu-clock: 7/7 app\t  1a now ({path})\nlost 0\nstatus 0\n").profile
    assert profile.all_functions() == {("now", module)}


def test_names_with_spaces_and_brackets_are_read_whole():
    frames = "\t  1a std::map<int, (anonymous namespace)::T>::at (/opt/my (old) tools/lib.so (deleted))\t  2b main (/a)"
    profile = parse_stacks(f"2 2000000 cpu-clock:u: 7/8 Web Content{frames}\nlost 0\nstatus 0\n").profile
    [(stack, weight)] = profile.threads["Web Content (8)"].items()
    assert (stack, weight) == ((("main", "a"), ("std::map<int, (anonymous namespace)::T>::at", "lib.so")), 0.002)
