import signal
import sys
import time
from pathlib import Path

import pytest

from tests.support.lab import Place, wait_until
from tests.support.needs import need
from tests.support.places import at
from tests.support.repository import commit
from tests.support.servers import openssh_server
from tests.support.slurm import slurm_cluster

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def cluster(commons):
    with slurm_cluster(commons / "slurm") as cluster:
        yield cluster


@pytest.fixture
def login_node(cluster):
    yield Place(environment={"SLURM_CONF": str(cluster.config)}, prefix=cluster.enter)
    cluster.run("scancel", "--partition=short")


@pytest.fixture
def behind_ssh(cluster, commons):
    """Slurm must know the user's id, so that is an existing account's."""
    variables = {"SLURM_CONF": cluster.config}
    with openssh_server(commons / "login", prefix=cluster.enter, variables=variables, account="daemon") as server:
        place = server.place()
        place.prefix = cluster.enter
        yield place


@pytest.fixture
def held(lab, cluster):
    """A controller whose second of three runs waits until the file `go` appears."""
    lab.script("work", 'echo "$1" >>started; [ "$1" != 2 ] || until [ -e go ]; do sleep 0.05; done')
    lab.experiment(command="./work ${{ n }}", matrix={"n": [1, 2, 3]}, slurm={"time": "5m"})
    controller = lab.start()
    wait_until(lambda: "2" in lab.lines("started"))
    return controller


def finishes(lab, started):
    lab.write("go", "")
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, sorted(lab.lines("started"))) == ("001", ["ok"] * 3, started)
    assert lab.scratch_files() == []


@pytest.mark.parametrize(
    ("lab", "launcher"), [("login_node", "srun"), ("behind_ssh", "mpirun.mpich")], indirect=["lab"]
)
def test_a_matrix_with_mpi_under_perf(lab, cluster, launcher):
    need("perf", "mpicc.mpich")
    lab.write("imbalance.c", (Path(__file__).parents[2] / "profiles/imbalance.c").read_text())
    before = set(cluster.run("squeue", "--noheader", "--states=all", "--format=%F").split())
    lab.experiment(
        profiler="perf",
        files=["imbalance.c"],
        build="mpicc.mpich -O2 -g imbalance.c -o app",
        command="./app",
        mpi={"ranks": "${{ ranks }}", "launcher": launcher},
        slurm={},
        matrix={"ranks": [1, 2]},
        repeat=2,
        after="echo ${{ 4 / ranks }} >run.json",
        metrics={"share": {"file": "run.json"}},
        expect="from ${{ ranks }} ranks",
    )
    runs = lab.do().runs
    assert [run["metrics"]["share"] for run in runs] == [4, 4, 2, 2]
    assert [len(run["ranks"]) for run in runs] == [1, 1, 2, 2]
    assert "from 2 ranks" in lab.do("logs").document["002-1"]["stdout"]
    assert runs[3]["imbalance"]["functions"][0]["name"] == "integrate"
    arrays = set(cluster.run("squeue", "--noheader", "--states=all", "--format=%F").split()) - before
    assert len(arrays) == 2
    assert lab.do("resolve", "--redo").runs == runs


@at("login_node")
def test_a_killed_controller_finds_its_job_and_shows_why_it_waits(lab, held):
    held.kill()
    held.wait()
    status = lab.do("status")
    assert (status.statuses, "pending in Slurm" in status.output) == (["ok", "running", "pending"], True)
    assert lab.lines("started") == ["1", "2"]
    again = lab.start()
    assert any("attaching" in line for line in again.stderr)
    lab.write("go", "")
    assert (lab.finish(again).statuses, lab.lines("started")) == (["ok"] * 3, ["1", "2", "3"])


@at("login_node")
def test_a_controller_killed_during_sbatch_never_submits_twice(lab):
    slow = f"case \"$*\" in *--test-only*) ;; *) echo call >>'{lab.folder}/calls'; sleep 2 ;; esac"
    lab.script("bin/sbatch", f'{slow}; exec {need("sbatch")} "$@"')
    lab.environment["PATH"] = f"{lab.folder}/bin:{lab.environment['PATH']}"
    lab.experiment(command="true", slurm={}, repeat=2)
    controller = lab.start()
    wait_until(lambda: lab.lines("calls"))
    controller.kill()
    controller.wait()
    assert (lab.do().statuses, lab.lines("calls")) == (["ok", "ok"], ["call"])


@at("login_node")
def test_scancel(lab, cluster, held):
    cluster.run("scancel", "--partition=short")
    outcome = lab.finish(held, status=1)
    assert (outcome.statuses, outcome.codes) == (["ok", "pending", "pending"], ["cancelled"])
    finishes(lab, ["1", "2", "2", "3"])


@at("login_node")
def test_ctrl_c_cancels(lab, cluster, held):
    held.send_signal(signal.SIGINT)
    lab.finish(held, status=130)
    assert (cluster.jobs(), lab.survivors()) == ([], [])
    finishes(lab, ["1", "2", "2", "3"])


@at("login_node")
def test_a_time_limit(lab, cluster, held):
    [running] = cluster.jobs("--states=running")
    cluster.run("scontrol", "update", f"jobid={running}", "EndTime=now+1")
    outcome = lab.finish(held, status=1)
    assert (outcome.statuses, outcome.codes) == (["ok", "failed", "ok"], ["time-limit"])
    lab.write("trial.yaml", (lab.folder / "trial.yaml").read_text().replace("5m", "10m"))
    finishes(lab, ["1", "2", "2", "3"])


@at("login_node")
def test_a_requeue(lab, cluster, held):
    [running] = cluster.jobs("--states=running")
    cluster.run("scontrol", "requeue", running)
    wait_until(lambda: running in cluster.jobs("--states=pending"))
    lab.write("go", "")
    # Slurm drops a job that starts again in the second in which it was ended.
    time.sleep(2)
    cluster.run("scontrol", "update", f"jobid={running}", "StartTime=now")
    outcome = lab.finish(held)
    assert ([run["attempt"] for run in outcome.runs], "Slurm requeued" in outcome.output) == ([1, 2, 1], True)
    assert "requeued" in (lab.result() / "runs/002-1/1/run.json").read_text()


@at("login_node")
def test_a_node_failure(lab, cluster):
    lab.script("work", "touch up; until [ -e go ]; do sleep 0.05; done")
    lab.experiment(command="./work", slurm={"options": "--no-requeue"})
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    cluster.run("scontrol", "update", f"nodename={cluster.node}", "state=down", "reason=test")
    outcome = lab.finish(controller, status=1)
    cluster.run("scontrol", "update", f"nodename={cluster.node}", "state=resume")
    wait_until(cluster.is_idle)
    assert (outcome.statuses, outcome.codes) == (["pending"], ["node-failure"])
    lab.write("go", "")
    assert lab.do().statuses == ["ok"]


@at("login_node")
@pytest.mark.parametrize(
    "keys",
    [{"slurm": {"partition": "absent"}}, {"slurm": {"time": "2h"}}, {"slurm": {"nodes": 2}, "mpi": {"ranks": 2}}],
)
def test_a_request_that_can_never_start_is_refused(lab, cluster, keys):
    lab.experiment(command="true", **keys)
    assert "Slurm" in lab.do(status=1).output
    assert cluster.jobs() == []


@at("login_node")
def test_runs_that_share_a_folder_go_one_at_a_time_whatever_filters_the_user_has(lab):
    lab.environment["SQUEUE_PARTITION"] = "other"
    lab.experiment(
        init=f"export SLURM_CONF={lab.environment.pop('SLURM_CONF')}",
        before="echo ${{ n }} >size; sleep 0.5",
        command="cat size",
        metrics={"size": "(.+)"},
        matrix={"n": [1, 2, 3]},
        slurm={"exclusive": False},
    )
    assert [run["metrics"]["size"] for run in lab.do().runs] == [1, 2, 3]


@at("login_node")
def test_a_secret_among_the_options_reaches_the_job_and_is_masked(lab):
    lab.experiment(command="printenv API_TOKEN", slurm={"options": ["--export=ALL,API_TOKEN=hunter22"]})
    lab.do()
    holders = [file for file in lab.result().rglob("*") if file.is_file() and b"hunter22" in file.read_bytes()]
    assert holders == [lab.result() / "runs/001-1/1/raw/stdout"]


@at("login_node")
def test_the_profiler_is_checked_on_the_compute_node(lab):
    need("perf")
    lab.compile("split.c")
    lab.script("broken/perf", "echo Error: not on this node >&2; exit 1")
    for where, status in ("-z", 0), ("-n", 1):
        init = f"[ ! {where} \"${{SLURM_JOB_ID-}}\" ] || PATH='{lab.folder}/broken':$PATH"
        lab.experiment(profiler="perf", init=init, command="./app 0.1", slurm={})
        outcome = lab.do(status=status)
    assert ("not on this node" in outcome.output, outcome.statuses) == (True, ["pending"])


@at("login_node")
def test_revisions_are_measured_under_slurm(lab):
    commit(lab.folder, {"app": "#!/bin/sh\necho said 1"})
    lab.script("app", "echo said 2")
    lab.experiment(command="./app", metrics={"said": r"said (\d)"}, repeat=1, slurm={"time": "5m"})
    assert [run["metrics"]["said"] for run in lab.do("run", "--against", "main").runs] == [1, 2]


@at("login_node")
def test_a_region_of_a_server_under_load(lab):
    serve = 'echo begin request >"$PERFPLAN_MARKS"; sleep 0.1; echo end request >"$PERFPLAN_MARKS"; echo >answer'
    lab.script("server", f"mkfifo request answer; while read -r _ <request; do {serve}; done")
    ask = "echo >request; read -r _ <answer"
    load = {"ready": f"test -p answer && {{ {ask}; }}", "command": f"{ask}; sleep 0.1; {ask}"}
    lab.experiment(command="./server", load=load, region="request", slurm={})
    [run] = lab.do().runs
    assert run["regions"] == [{"name": "request", "count": 2, "elapsed": run["elapsed"]}]


@at("login_node")
def test_allocations_of_python_ranks(lab, cluster):
    lab.program("hoard.py")
    keys = {"mpi": {"ranks": 2, "launcher": "srun"}, "slurm": {"time": "5m"}, "analysis": "memory-consumption"}
    lab.experiment(profiler="auto", command=[sys.executable, "hoard.py", "16"], **keys)
    [run] = lab.do().runs
    assert [rank["functions"][0]["self"] for rank in run["ranks"]] == pytest.approx([16e6, 32e6], rel=0.05)
    assert run["peak_memory"] > 40e6
