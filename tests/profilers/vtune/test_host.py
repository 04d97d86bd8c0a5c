"""VTune on the host, against its stand-in."""

import shutil
import signal
import subprocess

import pytest

from pipeline.api import load
from tests.standins.installation import Installation
from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import at, variant


@pytest.fixture
def year():
    return 2024


@pytest.fixture
def vtune(lab, year):
    lab.script("matrix", 'echo "$1 $THREADS $(cat)"; echo complaint >&2; sleep 0.2; exit "${2:-0}"')
    return Installation(lab.root / "intel", year)


def measure(lab, vtune, *options, task="run", status=0, **keys):
    lab.experiment(**{"profiler": "vtune", "init": vtune.init, "command": "./matrix 800"} | keys)
    return lab.do(task, *options, status=status)


@at("local", variant("fabric"))
@pytest.mark.parametrize("year", [2015, 2019, 2024])
def test_a_collection_gives_stacks_metrics_and_a_whole_result_directory(lab, vtune, year):
    lab.write("input", "fed")
    [run] = measure(lab, vtune, profiler="auto", environment={"THREADS": 4}, stdin="input", symbols=["lib"]).runs
    assert (run["profiler"], run["exit_code"], run["findings"]) == ("vtune", 0, [])
    assert [function["name"] for function in run["functions"]] == ["multiply", "prepare", "main"]
    assert run["functions"][2]["total"] == pytest.approx(run["elapsed"], abs=1e-4)
    assert run["profiler_metrics"]["CPI Rate"] == 0.8
    assert lab.do("logs").document["001-1"] == {"stdout": "800 4 fed\n", "stderr": "complaint\n"}
    fetched = lab.result() / "runs/001-1/1/raw/vtune"
    assert (fetched / f"vtune.{'vtune' if year >= 2020 else 'amplxe'}").exists()
    assert (fetched / "empty").is_dir()
    assert (fetched / "sqlite-db/dicer.db").read_text() == "lib"
    assert vtune.as_root() == []


def test_no_shell_stands_between_vtune_and_the_program(lab, vtune):
    measure(lab, vtune, analysis="threading", knobs={"sampling-and-waits": "SW"}, data_limit="300MB")
    [collect] = [call for call in vtune.calls("vtune -collect") if "matrix" in call]
    assert collect.startswith("vtune -collect threading -knob sampling-and-waits=sw -result-dir ")
    assert collect.endswith(
        " -data-limit 300 -no-summary -finalization-mode=deferred -follow-child -return-app-exitcode -- ./matrix 800"
    )


def test_the_programs_own_failure_shows(lab, vtune):
    outcome = measure(lab, vtune, command="./matrix 800 7", status=1)
    assert (outcome.codes, outcome.runs[0]["exit_code"]) == (["program-failed"], 7)
    assert "complaint" in outcome.output


@pytest.mark.parametrize("habits", ["pauses-are-free", variant("says-started leaves-program")])
def test_delay_resumes_a_paused_collection_and_duration_is_a_success(lab, vtune, habits):
    vtune.set(habits=habits)
    [run] = measure(lab, vtune, command="sleep 600", delay=2.3, duration=2.7).runs
    assert (run["status"], run["cut"], run["exit_code"]) == ("ok", True, None)
    assert run["profiler_metrics"]["Paused Time"] > 2
    assert "-duration 5 -start-paused" in vtune.calls("vtune -collect")[-1]
    assert len(vtune.calls("vtune -command resume")) == 1
    assert lab.survivors() == []


@pytest.mark.parametrize("habits", ["", variant("says-nothing")])
def test_delay_does_not_wait_for_a_line_that_never_comes(lab, vtune, habits):
    vtune.set(habits=habits)
    lab.script("matrix", f'until [ -e "{vtune.state}/resumed" ]; do sleep 0.2; done')
    assert measure(lab, vtune, delay=0.1, timeout=60, profiler_args=["-quiet"]).statuses == ["ok"]
    assert "-quiet" not in vtune.calls("vtune -collect")[-1]


def test_no_report_depends_on_report_output(lab, vtune):
    vtune.set(habits="fills-no-file lacks-inline-mode lacks-task")
    [run] = measure(lab, vtune).runs
    assert ([one["name"] for one in run["functions"]], run["findings"]) == (["multiply", "prepare", "main"], [])


def test_a_result_that_only_counts_is_ok_with_its_metrics(lab, vtune):
    vtune.set(loaded="yes", habits="bare-tables")
    outcome = measure(lab, vtune, analysis="uarch-exploration", knobs={"pmu-collection-mode": "summary"})
    [run] = outcome.runs
    assert (run["status"], run["findings"], run["functions"]) == ("ok", [], [])
    assert run["profiler_metrics"]["CPI Rate"] == 0.8


def test_a_knob_that_is_nearly_a_listed_one_reaches_vtune(lab, vtune):
    vtune.set(loaded="yes")
    outcome = measure(lab, vtune, analysis="gpu-hotspots", knobs={"gpu-profiling-mode": "source-analysis"})
    assert outcome.statuses == ["ok"]
    assert "-knob gpu-profiling-mode=source-analysis" in vtune.calls("vtune -collect")[-1]


@pytest.mark.parametrize(
    ("habits", "outer", "file"), [("nests-tasks", 0.9, "src/tasks.c"), ("lacks-source-file-path", 0.6, "tasks.c")]
)
def test_a_profile_has_inlined_frames_source_lines_and_tasks(lab, vtune, habits, outer, file):
    lab.write("src/tasks.c", "// The copy.\n// The step.\n")
    lab.script("tasks", "sleep 0.3")
    vtune.set(habits=habits)
    [run] = measure(lab, vtune, command="./tasks").runs
    result, whole = load(lab.result()), run["total"]
    regions = {one["name"]: (one["count"], round(one["elapsed"] / whole, 2)) for one in run["regions"]}
    assert regions == {"outer": (2, 0.9), 'in,"ner': (2, 0.3)}
    inner = {row["function"]: round(row["total"] / whole, 2) for row in result.functions('in,"ner')}
    assert inner == {"main": 0.3, "solve": 0.3, "copy": 0.3}
    assert result.profile("001-1").within("outer").total == pytest.approx(outer * whole, rel=0.01)
    assert [one.function.name for one in result.profile("001-1").frames if one.inlined] == ["step"]
    [listing] = result.source("step").listings
    texts = [(line.number, line.text) for line in listing.lines if line.self]
    assert (listing.file, texts) == (file, [(2, "// The step." if "/" in file else None)])


def test_ctrl_c_asks_vtune_to_stop_first(lab, vtune):
    lab.experiment(profiler="vtune", init=vtune.init, command=["sh", "-c", "touch up; sleep 600"])
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, status=130)
    assert (len(vtune.calls("vtune -command stop")), lab.survivors()) == (1, [])


def test_attach_by_name_leaves_the_process_alone(lab, vtune):
    with subprocess.Popen([shutil.copy(need("sleep"), lab.root / lab.root.name[-8:]), "600"], cwd="/") as server:
        try:
            lab.experiment(profiler="vtune", init=vtune.init, attach=lab.root.name[-8:], duration=1)
            assert lab.do().statuses == ["ok"]
            assert vtune.calls("vtune -collect")[-1].endswith(f"-target-pid {server.pid}")
            assert server.poll() is None
        finally:
            server.kill()


def test_the_installed_version_judges_the_analysis_and_unlisted_knobs(lab, vtune):
    assert "uarch-exploration" in measure(lab, vtune, analysis="general-exploration", status=1).output
    outcome = measure(lab, vtune, knobs={"bogus-depth": 3}, status=1)
    assert ("note:" in outcome.output, "Cannot find knob bogus-depth" in outcome.output) == (True, True)
    assert not [call for call in vtune.calls() if "matrix" in call]


@pytest.mark.variant
def test_auto_passes_over_a_vtune_that_does_not_work_and_says_so(lab, vtune):
    need("perf")
    lab.compile("split.c")
    vtune.set(always_fails="Error: Cannot start data collection because the scope of ptrace system call is limited.")
    outcome = measure(lab, vtune, profiler="auto", command="./app 0.1")
    assert (outcome.runs[0]["profiler"], "not vtune, since" in outcome.output) == ("perf", True)
    vtune.set(always_fails="")
    assert lab.do().runs[0]["profiler"] == "perf"


def test_without_setup_nothing_runs_as_root_and_the_lines_to_add_are_given(lab, vtune):
    outcome = measure(lab, vtune, analysis="uarch-exploration", status=1)
    assert ("driver: if-needed" in outcome.output, outcome.statuses, vtune.as_root()) == (True, ["pending"], [])


@pytest.mark.variant
def test_if_needed_loads_the_driver_once_and_leaves_a_healthy_system_alone(lab, vtune):
    for _ in range(2):
        measure(lab, vtune, analysis="runsa", knobs={"event-config": "INST_RETIRED.ANY"}, setup={"driver": "if-needed"})
    assert [call.split()[0] for call in vtune.as_root()] == ["build-driver", "insmod-sep"]
    assert vtune.calls("vtune -collect-with runsa -knob event-config=INST_RETIRED.ANY ")


@pytest.mark.variant
def test_always_means_once_for_a_result(lab, vtune):
    measure(lab, vtune, task="driver", setup={"driver": "always"})
    assert "up to date" in lab.do("driver").output
    lab.do()
    assert len(vtune.as_root()) == 2
    lab.do("driver", "--redo")
    assert len(vtune.as_root()) == 4


@pytest.mark.parametrize(
    ("state", "code", "words"),
    [
        ({"elapsed": "707936109.048"}, "implausible-elapsed", "707936109.048"),
        ({"idle": "yes"}, "no-samples", "no sample"),
        (
            {"warning": "Warning: The specified data limit of 500 MB is reached. Data collection is stopped."},
            "truncated",
            "data-limit",
        ),
        (
            {"fails": "Error: Injector: caught unexpected signal 11 while running miniloader"},
            "profiler-failed",
            "-strategy",
        ),
    ],
    ids=["nonsense elapsed time", "no functions", "data limit", "crash on a shell"],
)
def test_a_collection_that_would_mislead(lab, vtune, state, code, words):
    vtune.set(**state)
    outcome = measure(lab, vtune, status=1)
    assert (outcome.codes[0], words in outcome.output) == (code, True)
    assert "Invalid result directory" not in outcome.output


def test_import_of_a_result_directory_and_of_a_report(lab, vtune):
    measure(lab, vtune)
    raw = "results/trial/001/runs/001-1/1/raw"
    assert "neither vtune nor amplxe-cl" in lab.do("import", path=f"{raw}/vtune", status=1).output
    lab.environment["PATH"] = f"{vtune.folder}/bin64:{lab.environment['PATH']}"
    for path, name in ("vtune", "vtune"), ("exported/vtune/hotspots.csv", "hotspots"):
        outcome = lab.do("import", path=f"{raw}/{path}")
        assert (outcome.document["path"], outcome.runs[0]["functions"][0]["name"]) == (
            f"results/{name}/001",
            "multiply",
        )
        assert lab.do("status", path=outcome.document["path"]).statuses == ["ok"]
    lab.do("import", path="matrix", status=2)


def test_memory_is_in_bytes_and_the_peak_is_never_vtunes_own(lab, vtune):
    lab.compile("hoard.c")
    small, large = measure(
        lab, vtune, command="./app ${{ n }}", matrix={"n": [1, 80]}, analysis="memory-consumption"
    ).runs
    assert (small["peak_memory"], large["peak_memory"]) == (None, pytest.approx(101e6, rel=0.05))
    assert {kind: part["total"] for kind, part in large["memory"].items()} == {"allocated": 4e6, "leaked": 1e6}
    assert (large["unit"], large["functions"][0]["self"]) == ("bytes", 3e6)
