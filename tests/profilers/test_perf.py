import os
import shutil
import signal
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from pipeline.api import load
from pipeline.experiment.case import Settings
from pipeline.profile.model import WAITING, Function
from pipeline.profilers.perf import repair
from pipeline.profilers.registry import PROFILERS
from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import at, variant, with_perf


@pytest.fixture
def app(lab):
    need("perf")
    lab.compile("split.c")


def read(folder, *printed, **settings):
    """What `perf script` printed, through the machine's fold and the controller's reader."""
    script = (
        "pp_slot=0.5 pp_analysis=" + settings.get("analysis", "") + "\n" + PROFILERS["perf"].script() + "fold_samples"
    )
    text = "\n".join([*printed, "status 0\n"])
    (folder / "raw").mkdir()
    (folder / "raw/samples.txt").write_text(subprocess.check_output(["sh", "-c", script], input=text, text=True))
    return PROFILERS["perf"].read(folder, Settings(**settings))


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
    assert run["samples"] == pytest.approx((run["total"] - totals(run).get("[not sampled]", 0)) * 2000, rel=0.05)


def weights(lab, result):
    """The samples' own weights, without the ledger's correction."""
    profile = load(result).profile("001-1")
    stacks = profile.running_stacks()
    return profile.samples, {stack: weight / sum(stacks.values()) for stack, weight in stacks.items()}


@pytest.mark.parametrize("call_graph", [variant("fp"), "dwarf"])
def test_a_large_recording_is_read_in_pieces_to_the_same_profile_even_after_a_rebuild(lab, app, call_graph):
    lab.compile(Path(__file__).parents[2] / "benchmarks/deep.c", "-O1", "-fno-omit-frame-pointer")
    lab.experiment(profiler="perf", command="./app 0.5", knobs={"call-graph": call_graph})
    lab.do("collect")
    [log] = lab.scratch.rglob("runs/*/*/profiler.log")
    log.write_text(log.read_text().replace("(original ", "(original 90"))
    lab.do("import", "--results", "plain", path=str(log.with_name("raw") / "perf.data"), status=None)
    lab.do("resolve")
    lab.compile("split.c", output="new")
    (lab.folder / "new").replace(lab.folder / "app")
    assert "preparing the raw data" in lab.do("fetch", status=None).output
    (samples, stacks), plain = weights(lab, lab.result()), weights(lab, lab.folder / "plain/perf/001")
    assert samples == plain[0]
    assert sorted(stacks.values()) == pytest.approx(sorted(plain[1].values()))
    assert (max(stacks, key=stacks.get)[-1].name, lab.scratch_files()) == ("leaf", [])
    assert not list(lab.result().rglob("piece-*"))


def test_pieces_hold_each_sample_once(lab, app, monkeypatch):
    monkeypatch.setattr(repair, "_FIRST_PIECE", 1 << 20)
    record = "perf record -q -N -z --no-bpf-event -e cpu-clock:u -F 999 --call-graph dwarf --user-callchains"
    subprocess.run([*record.split(), "-o", "perf.data", "./app", "0.5"], cwd=lab.folder, check=True)
    repair.cut_into_pieces(lab.folder / "perf.data")

    def samples(*files):
        script = ["perf", "script", "--no-inline", "--fields", "time,ip,sym", "--input"]
        return sorted(one for file in files for one in subprocess.check_output([*script, file]).split(b"\n\n") if one)

    assert len(pieces := list(lab.folder.glob("piece-*"))) > 1
    assert samples(*pieces) == samples(lab.folder / "perf.data")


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


@pytest.mark.parametrize("first", [variant("collect"), "run"])
@pytest.mark.variant
def test_a_rebuilt_binary_behind_a_wrapper_is_noticed(lab, app, first):
    lab.script("wrapper", "./app 0.2; true")
    lab.experiment(profiler="perf", command="./wrapper")
    lab.do(first)
    lab.compile("split.c", "-DLEAF=impostor")
    if first == "collect":
        lab.do("resolve")
        assert lab.do("fetch", status=1).codes == ["binary-changed"]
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
    [finding] = read(tmp_path, "app 7/7 1.0: 1000 cpu-clock: ", knobs={"event": "cycles"}).findings
    assert (finding.code, finding.effect) == ("wrong-event", "invalid")


def test_lost_samples_make_a_run_invalid(lab, app):
    # While perf is suspended, its small buffer overflows.
    lab.script(
        "rude",
        'perf=$(pgrep -f -- "perf .*record .*--pid[ =]$$( |$)")\n'
        "kill -STOP $perf; ./app 0.3; kill -CONT $perf; ./app 0.2",
    )
    lab.experiment(profiler="perf", command="./rude", profiler_args="-m 8")
    assert lab.do(status=1).codes == ["lost-samples"]


def test_the_data_limit_makes_a_run_invalid(lab, app):
    lab.experiment(profiler="perf", command="./app 1", data_limit="0.02MB", knobs={"sampling-interval": 0.1})
    assert "truncated" in lab.do(status=1).codes


@at(variant("local"), "fabric")
def test_random_stacks_that_perf_cannot_decompress_are_repaired_without_measuring_again(lab, app):
    lab.compile("noise.c")
    lab.experiment(profiler="perf", before="echo ran >>runs", command="./app 0.5")
    outcome = lab.do()
    [run] = outcome.runs
    assert ("preparing the raw data" in outcome.output, run["functions"][0]["name"], lab.lines("runs")) == (
        True,
        "scramble",
        ["ran"],
    )
    assert totals(run)["main"] > 0.6 * run["cpu_time"]
    assert lab.scratch_files() == []
    assert lab.do("fetch", "--redo").runs == [run]


def test_a_controller_killed_before_a_repair_costs_no_run(lab, app):
    lab.compile("noise.c")
    lab.experiment(profiler="perf", before="echo ran >>runs", command="./app 0.3")
    controller = lab.start()
    next(line for line in controller.stderr if "preparing the raw data" in line)
    controller.kill()
    controller.wait()
    assert (lab.do().runs[0]["functions"][0]["name"], lab.lines("runs")) == ("scramble", ["ran"])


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
@pytest.mark.variant
def test_machines_resolve_again_side_by_side(lab, app):
    lab.experiment(profiler="perf", machine="${{ node }}", command="./app 0.2", matrix={"node": ["local", "bench"]})
    runs = lab.do().runs
    assert lab.do("resolve", "--redo").runs == runs


def test_half_a_file_is_no_profile(lab, app):
    lab.experiment(profiler="perf", command="./app")
    lab.do("collect")
    [data] = lab.scratch.rglob("runs/*/*/raw/perf.data")
    os.truncate(data, data.stat().st_size // 2)
    assert lab.do(status=1).codes == ["unreadable"]


@at("unprivileged")
def test_a_program_that_only_waits_is_invalid(lab, app):
    lab.experiment(profiler="perf", command="sleep 0.5", delay=0.2)
    assert lab.do(status=1).codes == ["no-samples", "mostly-waiting"]


def test_the_addresses_of_a_newer_perf_become_offsets(tmp_path):
    frames = [
        "\tffffffffc0a01234 read+0x4 (/lib/modules/xfs.ko+0x1234)",
        "\t    55c272c8c20d leaf+0xd (/my+0x1/app+0x120d)",
        "\t    7ffd1c5f2a10 [unknown] ([unknown])",
    ]
    read(tmp_path, "app 7/7 1.0: 1000 cpu-clock: ", *frames)
    assert [
        line.split("\t")[1:] for line in (tmp_path / "raw/samples.txt").read_text().splitlines() if "\t" in line
    ] == [
        ["ffffffffc0a01234", "read", "0x4", "/lib/modules/xfs.ko"],
        ["120d", "leaf", "0xd", "/my+0x1/app"],
        ["7ffd1c5f2a10", "[unknown]", "", "[unknown]"],
    ]


@pytest.mark.parametrize(
    ("path", "module"), [("/tmp/perf-vdso.so-JcInEV", "[vdso]"), ("/tmp/perf-4711.map", "[generated code]")]
)
def test_a_module_has_the_same_name_in_every_run(tmp_path, path, module):
    profile = read(tmp_path, "app 7/7 1.0: 1000 cpu-clock: ", f"\t  1a now+0x1 ({path})").profile
    assert profile.all_functions() == {Function("now", module)}


def test_names_with_spaces_and_brackets_are_read_whole(tmp_path):
    frames = "\t  1a main.(*T).at [x y]+0x1 (/opt/my (old) tools/lib.so (deleted))", "\t  2b main+0x2 (/a)"
    profile = read(tmp_path, "Web Content 7/8 1.0: 2000000 cpu-clock:u: ", *frames).profile
    assert profile.threads == {
        "Web Content (8)": {(Function("main", "a"), Function("main.(*T).at [x y]", "lib.so")): 0.002}
    }


def test_samples_and_waits_fall_into_their_slots(tmp_path):
    printed = [
        *("app 7/8 10.1: 1000000 cpu-clock: ", "\t 1a work+0x1 (/a)"),
        *(
            "app 7/8 10.25: 1 context-switches: ",
            "\tffffffff81000000 schedule+0x1 ([kernel.kallsyms])",
            "\t 2a nap+0x1 (/a)",
        ),
        *("app 7/8 10.25: PERF_RECORD_SWITCH OUT", "app 7/8 11.125: PERF_RECORD_SWITCH IN"),
    ]
    profile = read(tmp_path, *printed, analysis="threading").profile
    by_slot = profile.stacks_by(lambda sample: sample.slot)
    work, nap = (Function("work", "a"),), (Function("nap", "a"), WAITING)
    assert by_slot == {0: {work: 0.001, nap: 0.25}, 1: {nap: 0.5}, 2: {nap: 0.125}}


def test_the_cpu_time_of_a_perf_that_ends_before_the_program_is_reaped_is_not_the_programs(lab):
    lab.script("late", "kill -STOP $PPID; echo $PPID >parent")
    lab.experiment(profiler="perf", command="./late")
    controller = lab.start()
    wait_until(lambda: lab.lines("parent") and not lab.processes(having="perf record"))
    os.kill(int(lab.lines("parent")[0]), signal.SIGCONT)
    assert lab.finish(controller, status=None).runs[0]["cpu_time"] < 0.015


def test_no_piece_and_no_buffer_grows_with_the_recording(lab, app, monkeypatch):
    """perf holds all that it reads, so the largest piece bounds its memory. The limits are scaled down here."""
    limit = 1 << 18
    for name in "_FIRST_FOLDED_PIECE", "_FIRST_PIECE", "_LARGEST_PIECE", "_MOST_FOLDED_BYTES":
        monkeypatch.setattr(repair, name, limit)
    record = "perf record -q -N --no-bpf-event -e cpu-clock:u -F 1999 --call-graph dwarf -o perf.data ./app 0.6"
    subprocess.run(record.split(), cwd=lab.folder, check=True)
    assert (lab.folder / "perf.data").stat().st_size > 16 * limit
    tracemalloc.start()
    try:
        repair.cut_into_pieces(lab.folder / "perf.data")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6 * limit
    assert max(piece.stat().st_size for piece in lab.folder.glob("piece-*")) < 2 * limit
