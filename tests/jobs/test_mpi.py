import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.experiment.launchers import split_launch
from tests.standins.installation import Installation
from tests.support.lab import Place
from tests.support.needs import need
from tests.support.network import private_network
from tests.support.places import alone, at, variant
from tests.support.servers import openssh_server

IMBALANCE = Path(__file__).parents[2] / "profiles/imbalance.c"


@pytest.fixture(scope="module")
def network():
    with private_network() as enter:
        yield enter


@pytest.fixture
def local(network):
    return Place(prefix=network)


@pytest.fixture(scope="module")
def fabric(network, commons):
    with openssh_server(commons / "mpi-sshd", prefix=network) as server:
        yield replace(server.place(), prefix=network)


@pytest.fixture(params=["mpich", "openmpi"])
def mpi(request, lab):
    need("perf", f"mpirun.{request.param}")
    for source, output in (IMBALANCE, "imbalance"), ("doomed.c", "doomed"):
        lab.compile(source, output=output, compiler=f"mpicc.{request.param}")
    args = (
        ["--oversubscribe", "--allow-run-as-root", "--mca", "btl", "self,vader"] if request.param == "openmpi" else []
    )
    args += ["--mca", "oob_tcp_if_include", "lo"] if args else []
    return {"ranks": 2, "launcher": f"mpirun.{request.param}", "args": args}


def hottest(rank):
    return rank["functions"][0]["name"]


@at(variant("local"), "fabric")
@pytest.mark.parametrize("mpi", ["mpich", variant("openmpi")], indirect=True)
def test_four_times_the_work_shows_as_four_to_one_and_the_waiting_as_mpi(lab, mpi):
    lab.experiment(profiler="perf", command="./imbalance", mpi=mpi)
    outcome = lab.do()
    [run] = outcome.runs
    busy, idle = run["ranks"]
    assert {path.stat().st_mode & 0o077 for path in lab.result().glob("runs/*/*/ranks/*/raw/**/*")} == {0}
    assert "from 2 ranks" in lab.do("logs").document["001-1"]["stdout"]
    assert busy["own"] / idle["own"] == pytest.approx(4, rel=0.25)
    assert idle["mpi"] > busy["mpi"]
    assert (run["imbalance"]["slowest_rank"], run["imbalance"]["functions"][0]["name"]) == (0, "integrate")
    split = run["parallel"]
    assert run["total"] == pytest.approx(split["work"] + split["mpi"] + split["not_sampled"], abs=1e-4)
    assert "rank 0 in integrate" in outcome.output


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
@pytest.mark.variant
def test_threads_that_spin_in_openmp_do_no_work(lab, mpi):
    lab.compile("workers.c", "-fopenmp", "-DWITH_MPI", compiler="mpicc.mpich")
    environment = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "active"}
    lab.experiment(profiler="perf", command="./app", mpi=mpi, environment=environment)
    outcome = lab.do()
    [run] = outcome.runs
    assert (run["workers"], run["imbalance"]["ratio"]) == (4, pytest.approx(1.6, abs=0.1))
    assert run["ranks"][1]["spinning"] > 0.1
    assert "unresolved-symbols" not in outcome.codes


@pytest.mark.parametrize("mpi", ["mpich", variant("openmpi")], indirect=True)
@pytest.mark.variant
def test_profiles_survive_an_abort_and_a_crash(lab, mpi):
    lab.experiment(profiler="perf", command="./doomed ${{ end }}", mpi=mpi, matrix={"end": ["abort", "crash"]})
    outcome = lab.do(status=1)
    assert outcome.statuses == ["failed", "failed"]
    for run in outcome.runs:
        assert [any(function["name"] == "work" for function in rank["functions"]) for rank in run["ranks"]] == [
            True
        ] * 2
    assert "Rank 1 died of SIGSEGV" in outcome.output
    assert lab.survivors() == []


@pytest.mark.parametrize("mpi", ["mpich", variant("openmpi")], indirect=True)
@pytest.mark.variant
def test_a_subset_of_ranks_for_a_duration(lab, mpi):
    lab.experiment(
        profiler="perf", command="./doomed endless", mpi=mpi | {"ranks": 3, "profile": [0, "2-9"]}, duration=2
    )
    [run] = lab.do().runs
    assert ([(rank["rank"], hottest(rank)) for rank in run["ranks"]], run["cut"]) == ([(0, "work"), (2, "work")], True)
    assert lab.survivors() == []


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
@pytest.mark.variant
def test_a_missing_rank_makes_the_profile_invalid(lab, mpi):
    lab.experiment(profiler="perf", command="./doomed fine", mpi=mpi)
    lab.do("collect")
    [data] = lab.scratch.rglob("ranks/1/raw/perf.data")
    data.unlink()
    outcome = lab.do(status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid"], ["missing-rank"])


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_the_launcher_of_another_mpi_is_refused(lab, mpi):
    lab.experiment(command="./doomed fine", mpi={"ranks": 2, "launcher": need("mpirun.openmpi")})
    assert "built with MPICH" in lab.do(status=1).output


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_a_launcher_that_refuses_is_explained(lab, mpi):
    lab.experiment(command="./doomed fine", mpi=mpi | {"ranks": os.cpu_count() + 1, "args": mpi["args"][1:]})
    outcome = lab.do(status=1)
    assert (outcome.codes, "--oversubscribe" in outcome.output) == (["launcher-failed"], True)


@pytest.mark.parametrize("passing", ["", 'env -i PATH="$PATH"'], ids=["with the environment", "without"])
@pytest.mark.variant
def test_itt_can_be_switched_off_in_the_ranks(lab, passing):
    lab.script("launch", f'shift 2; for rank in 0 1; do {passing} env PMIX_RANK=$rank "$@"; done')
    lab.script("app", 'echo "[${INTEL_LIBITTNOTIFY64-unset}]" >>collectors')
    lab.experiment(environment={"INTEL_LIBITTNOTIFY64": ""}, command="./app", mpi={"ranks": 2, "launcher": "./launch"})
    lab.do()
    assert lab.lines("collectors") == ["[]", "[]"]


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_ranks_that_never_call_their_launcher_are_invalid(lab, mpi):
    lab.script("deaf", "unset PMI_FD PMI_RANK PMI_SIZE; exec ./doomed fine")
    lab.experiment(profiler="perf", command="./deaf", mpi=mpi)
    outcome = lab.do(status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid"], ["separate-worlds"])


def test_a_rank_that_fails_early_ends_the_launch_of_mpich(lab):
    lab.script("rank", '[ "$PMI_RANK" = 0 ] || exit 3; sleep 1000')
    lab.experiment(command="./rank", mpi={"ranks": 2, "launcher": need("mpirun.mpich")})
    outcome = lab.do(status=1)
    assert (outcome.codes, "Rank 1 exited with status 3" in outcome.output) == (["program-failed"], True)
    assert lab.survivors() == []


@at("fabric")
@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_each_perf_gets_a_buffer_under_little_locked_memory(lab, mpi):
    """One of the usual size, for every core, would not fit."""
    lab.experiment(profiler="perf", init=f"ulimit -l {256 * os.cpu_count()}", command="./doomed fine", mpi=mpi)
    # A busy machine may overrun a small buffer.
    outcome = lab.do(status=None)
    [run] = outcome.runs
    assert set(outcome.codes).isdisjoint(["profiler-failed", "missing-rank"])
    assert "a buffer of 128 KB, so it takes 499 samples a second" in outcome.output
    assert [any(function["name"] == "work" for function in rank["functions"]) for rank in run["ranks"]] == [True] * 2


@pytest.mark.variant
def test_a_node_that_gets_no_environment_runs_init_itself(lab):
    lab.script("forgetful", 'shift 2; for rank in 0 1; do (cd /; env -i PATH="$PATH" PMIX_RANK=$rank "$@"); done')
    lab.experiment(
        init="FROM_INIT=init",
        environment={"A": "$FROM_INIT:$A"},
        command="printenv A",
        mpi={"ranks": 2, "launcher": "./forgetful"},
    )
    lab.do()
    assert lab.do("logs").document["001-1"]["stdout"] == "init\ninit\n"


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
@alone
def test_py_spy_profiles_each_rank_of_mpi4py(lab, mpi):
    lines = ["from mpi4py import MPI", "def work(n): [x * x for x in range(n) if x < 0]", "world = MPI.COMM_WORLD"]
    lines += ["assert world.size == 2", "work(10**7 * (1 if world.rank else 4))", "world.Barrier()"]
    lab.write("app.py", "\n".join(lines))
    # mpi4py's wheels know MPICH's library by the name that it has outside Debian.
    (lab.folder / "libmpi.so.12").symlink_to(next(Path("/usr/lib").glob("*/libmpich.so.12")))
    environment = {"MPI4PY_MPIABI": "mpich", "LD_LIBRARY_PATH": str(lab.folder)}
    lab.experiment(profiler="auto", command=[sys.executable, "app.py"], mpi=mpi, environment=environment)
    [run] = lab.do().runs
    busy, idle = run["ranks"]
    assert (run["profiler"], run["imbalance"]["slowest_rank"], idle["mpi"] > busy["mpi"]) == ("py-spy", 0, True)


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
@pytest.mark.variant
def test_vtune_goes_inside_the_launcher_with_a_result_for_each_host(lab, mpi):
    vtune = Installation(lab.root / "intel", 2024)
    lab.experiment(profiler="vtune", init=vtune.init, command="sleep 0.3", mpi=mpi)
    [run] = lab.do().runs
    assert [hottest(rank) for rank in run["ranks"]] == ["multiply", "multiply"]
    assert len([call for call in vtune.calls("vtune -collect") if "-trace-mpi" in call]) == 2
    assert (lab.result() / f"runs/001-1/1/raw/vtune.{os.uname().nodename}").is_dir()


def test_for_a_card_vtune_goes_outside(lab):
    lab.experiment(
        profiler="auto", target="mic-host-launch:1", analysis="advanced-hotspots", command="./a", mpi={"ranks": 8}
    )
    script = lab.do("plan", "--scripts").document["scripts"][-1]
    assert ("-- mpirun -n 8 -host mic1 ./a" in script, "I_MPI_MIC=enable" in script) == (True, True)


def test_a_command_that_begins_with_a_launcher_gets_the_lines_to_write(lab):
    lab.experiment(profiler="perf", command="mpirun -np 4 --bind-to core ./app 10")
    lines = "    command: ./app 10\n    mpi:\n      ranks: 4\n      launcher: mpirun\n      args: --bind-to core"
    assert lines in lab.do("validate", status=2).output


@pytest.mark.parametrize(
    ("line", "ranks", "args"),
    [
        ("srun --ntasks=8 -c 2 ./app", "8", "-c 2"),
        ("mpiexec -n4 -genv A 1 -- ./app", "4", "-genv A 1"),
        ("mpirun --oversubscribe ./app", None, "--oversubscribe"),
    ],
)
def test_launch_lines_are_taken_apart(line, ranks, args):
    assert split_launch(line.split())[1:] == (ranks, args.split(), ["./app"])


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_each_rank_has_its_regions_and_one_without_marks_follows_the_first(lab, mpi):
    lab.compile("marked.c")
    follow, mark = ": >up; until [ -e done0 ]; do :; done", "until [ -e up ]; do sleep 0.02; done; ./app; : >done$rank"
    lab.script("rank", f"rank=${{PMI_RANK-$OMPI_COMM_WORLD_RANK}}; case $rank in 2) {follow} ;; *) {mark} ;; esac")
    lab.experiment(profiler="perf", command="./rank", mpi=mpi | {"ranks": 3}, region="solve")
    [run] = lab.do().runs
    own = [rank["regions"][1]["elapsed"] for rank in run["ranks"]]
    assert [hottest(rank) for rank in run["ranks"][:2]] == ["iterate_once"] * 2
    assert (run["elapsed"], run["regions"][1]["elapsed"], run["regions"][2]["count"]) == (max(own), max(own), 3)
    assert own[2] == own[0]


@pytest.mark.parametrize("mpi", ["mpich", variant("openmpi")], indirect=True)
def test_ranks_serve_a_load_and_are_stopped_cleanly(lab, mpi):
    lab.script("rank", "trap 'echo $$ >>stopped; exit' TERM; echo $$ >>up; while :; do sleep 0.05; done")
    load = {"ready": '[ "$(wc -l <up)" = 2 ]', "command": "sleep 0.2; echo rate 5"}
    lab.experiment(command="./rank", mpi=mpi, load=load, metrics={"rate": r"rate (\d+)"})
    outcome = lab.do()
    assert (outcome.runs[0]["metrics"], outcome.codes, len(lab.lines("stopped"))) == ({"rate": 5}, [], 2)


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_each_rank_has_its_allocations_and_its_peak(lab, mpi):
    need("heaptrack")
    lab.compile("hoard.c")
    lab.experiment(profiler="heaptrack", analysis="memory-consumption", command="./app 40", mpi=mpi)
    [run] = lab.do().runs
    assert [rank["functions"][0]["self"] for rank in run["ranks"]] == [40e6, 80e6]
    assert [rank["peak_memory"] for rank in run["ranks"]] == pytest.approx([51e6, 101e6], rel=0.05)
    assert (run["peak_memory"], run["total"]) == pytest.approx((101e6, 150e6), rel=0.05)
