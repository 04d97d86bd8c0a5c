import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support.lab import PERFPLAN, Place, wait_until
from tests.support.needs import need
from tests.support.places import at, variant
from tests.support.repository import commit
from tests.support.servers import openssh_server
from tests.support.slurm import NODES, slurm_cluster

pytestmark = pytest.mark.xdist_group("slurm")
SETTING = "net.core.somaxconn"
"""Each node's network has its own."""


@pytest.fixture(scope="module")
def cluster(commons):
    with slurm_cluster(commons / "slurm") as cluster:
        yield cluster


@pytest.fixture
def login_node(cluster):
    """The locks are where they are by default: in each node's own /tmp."""
    yield Place(environment={"SLURM_CONF": str(cluster.config), "PERFPLAN_RUNTIME_DIR": ""}, prefix=cluster.enter)
    cluster.run("scancel", "--partition=short")


@pytest.fixture
def behind_ssh(cluster, commons):
    """Slurm must know the user's id, so that is an existing account's."""
    variables = {"SLURM_CONF": cluster.config, "PERFPLAN_RUNTIME_DIR": "/tmp/tester"}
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
    ("lab", "launcher"), [("behind_ssh", "srun"), variant("login_node", "mpirun.mpich")], indirect=["lab"]
)
@pytest.mark.variant
def test_a_matrix_with_mpi_under_perf(lab, cluster, launcher):
    need("perf", "mpicc.mpich")
    source = (Path(__file__).parents[2] / "profiles/imbalance.c").read_text()
    lab.write("imbalance.c", source.replace("10000000L", "2500000L"))
    before = set(cluster.run("squeue", "--noheader", "--states=all", "--format=%F").split())
    lab.experiment(
        profiler="perf",
        files=["imbalance.c"],
        build="mpicc.mpich -O2 -g imbalance.c -o app",
        command="./app",
        mpi={"ranks": "${{ ranks }}", "launcher": launcher},
        slurm={"nodes": "${{ ranks }}"},
        matrix={"ranks": [1, 2]},
        repeat=2,
        after="echo ${{ 4 / ranks }} >run.json",
        metrics={"share": {"file": "run.json"}},
        expect="from ${{ ranks }} ranks",
    )
    runs = lab.do().runs
    assert [run["metrics"]["share"] for run in runs] == [4, 4, 2, 2]
    assert [len({rank["host"] for rank in run["ranks"]}) for run in runs] == [1, 1, 2, 2]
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
@pytest.mark.variant
def test_ctrl_c_cancels(lab, cluster, held):
    held.send_signal(signal.SIGINT)
    lab.finish(held, status=130)
    assert (cluster.jobs(), lab.survivors()) == ([], [])
    finishes(lab, ["1", "2", "2", "3"])


@at("login_node")
@pytest.mark.variant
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
@pytest.mark.parametrize("node", ["n1", variant("n2")])
def test_a_node_that_dies_in_mid_run_costs_that_run_alone(lab, cluster, node):
    lab.script("work", 'echo "$1" >>started; [ "$1" != 2 ] || until [ -e go ]; do sleep 0.05; done')
    keys = {"mpi": {"ranks": 2, "launcher": "srun"}, "slurm": {"nodes": 2, "options": "--no-requeue"}}
    lab.experiment(command="./work ${{ n }}", matrix={"n": [1, 2]}, **keys)
    controller = lab.start()
    wait_until(lambda: lab.lines("started").count("2") == 2)
    cluster.power_off(node)
    try:
        # Slurm would notice by itself after five minutes.
        cluster.run("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        outcome = lab.finish(controller, status=1)
    finally:
        cluster.boot(node)
        cluster.run("scontrol", "update", f"nodename={node}", "state=resume")
    assert (outcome.statuses, outcome.codes) == (["ok", "pending"], ["node-failure"])
    wait_until(cluster.is_idle, pause=0.1)
    lab.write("go", "")
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, outcome.codes) == ("001", ["ok", "ok"], [])
    assert lab.lines("started") == ["1"] * 2 + ["2"] * 4


@at("login_node")
@pytest.mark.parametrize(
    "keys",
    [
        {"slurm": {"partition": "absent"}},
        variant({"slurm": {"time": "2h"}}),
        {"slurm": {"nodes": 3}, "mpi": {"ranks": 3}},
    ],
)
def test_a_request_that_can_never_start_is_refused(lab, cluster, keys):
    lab.experiment(command="true", **keys)
    assert "Slurm" in lab.do(status=1).output
    assert cluster.jobs() == []


@at("login_node")
@pytest.mark.variant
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
@pytest.mark.variant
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
@pytest.mark.variant
def test_allocations_of_python_ranks(lab, cluster):
    lab.program("hoard.py")
    keys = {"mpi": {"ranks": 2, "launcher": "srun"}, "slurm": {"time": "5m"}, "analysis": "memory-consumption"}
    lab.experiment(profiler="auto", command=[sys.executable, "hoard.py", "16"], **keys)
    [run] = lab.do().runs
    assert [rank["functions"][0]["self"] for rank in run["ranks"]] == pytest.approx([16e6, 32e6], rel=0.05)
    assert run["peak_memory"] > 40e6


def wrap(lab, program, lines):
    """A site's own version of one of Slurm's commands. It finds the real one in $real."""
    lab.script(f"bin/{program}", f"real={need(program)}\n{lines}")
    lab.environment["PATH"] = f"{lab.folder}/bin:{lab.environment['PATH']}"


@at("login_node")
def test_small_arrays_and_a_banner_around_sbatch(lab, cluster):
    wrap(lab, "sbatch", 'echo Welcome to Rodeo 3; echo 500; $real "$@" || exit; echo 42')
    lab.experiment(command="mkdir alone", after="sleep 0.1; rmdir alone", slurm={}, repeat=6)
    outcome = lab.do()
    assert ("at most 5 tasks in an array" in outcome.output, outcome.statuses) == (True, ["ok"] * 6)
    assert len({run["job"] for run in outcome.runs}) == 6
    assert {run["host"] for run in outcome.runs} <= {"n1", "n2"}


@at("login_node")
def test_no_arrays_and_two_jobs_at_most_need_no_controller(lab, cluster):
    refusals = """
        case "$*" in *--array*) echo sbatch: error: Invalid job array specification >&2; exit 1 ;; esac
        [ "$(squeue --noheader | wc -l)" -lt 2 ] || { echo sbatch: error: QOSMaxSubmitJobPerUserLimit >&2; exit 1; }"""
    wrap(lab, "sbatch", f'{refusals}\nexec $real "$@"')
    lab.script("work", 'until [ -e go ]; do sleep 0.05; done; echo "$1" >>done')
    lab.experiment(command="./work ${{ n }}", matrix={"n": [1, 2, 3]}, slurm={})
    assert "no arrays" in lab.do("run", "--detach", status=None).output
    assert len(cluster.jobs()) == 2
    # A full queue is no obstacle.
    lab.do("check")
    lab.write("go", "")
    wait_until(lambda: lab.lines("done") == ["1", "2", "3"])
    assert (lab.do().statuses, len(lab.lines("done"))) == (["ok"] * 3, 3)


@at("login_node")
@pytest.mark.variant
def test_stop_ends_what_still_waits_for_room(lab, cluster):
    wrap(lab, "sbatch", 'case "$*" in *--array*) exit 1 ;; esac; [ -z "$(squeue --noheader)" ] && exec $real "$@"')
    lab.experiment(command="sleep 1000", slurm={}, repeat=2)
    lab.do("run", "--detach", status=None)
    assert lab.processes(having="feed.sh")
    lab.do("stop", status=None)
    assert (cluster.jobs(), lab.survivors()) == ([], [])


@at("login_node")
@pytest.mark.variant
def test_stop_reaches_the_node_from_sallocs_shell(lab, cluster):
    lab.place.prefix = [*cluster.enter, "salloc", "--quiet"]
    lab.script("work", "hostname >up; sleep 1000")
    lab.experiment(command="./work", setup={"sysctl": {SETTING: 77}})
    controller = lab.start()
    assert (wait_until(lambda: lab.lines("up")), setting_on_n1(cluster)) == (["n1"], 77)
    lab.place.prefix = cluster.enter
    lab.do("stop", status=None)
    assert ("was stopped" in lab.finish(controller, status=1).output, lab.survivors()) == (True, [])
    assert setting_on_n1(cluster) != 77


def setting_on_n1(cluster):
    return int(subprocess.check_output([*cluster.on("n1"), need("sysctl"), "-n", SETTING]))


@at("login_node")
@pytest.mark.variant
def test_a_recording_in_sallocs_shell_gets_its_input_and_ctrl_c(lab, cluster):
    lab.script("work", 'read -r word; echo "$word $(hostname)" >up; sleep 1000')
    line = shlex.join([PERFPLAN, "record", "--json", "--set", "profiler=none", "--set", f"scratch={lab.scratch}"])
    lab.place.prefix = [*cluster.enter, "salloc", "--quiet", "sh", "-c", f"echo fed | {line} -- ./work"]
    controller = lab.start()
    assert wait_until(lambda: lab.lines("up")) == ["fed n1"]
    [shell] = psutil.Process(controller.pid).children()
    shell.children()[-1].send_signal(signal.SIGINT)
    [run] = lab.finish(controller, status=130).runs
    assert (run["status"], run["cut"], lab.survivors()) == ("ok", True, [])


@at("login_node")
@pytest.mark.variant
def test_cases_that_ask_for_other_nodes_are_submitted_from_an_allocation_or_refused(lab, cluster):
    lab.place.prefix = [*cluster.enter, "salloc", "--quiet"]
    slurm = {"exclusive": False, "options": "--nodelist=${{ node }}"}
    lab.experiment(command="printenv SLURM_JOB_ID", slurm=slurm, matrix={"node": list(NODES)})
    assert "the cases differ in `slurm`" in lab.do(status=1).output
    lab.place.prefix += "env", "-u", "SLURM_JOB_ID"
    runs = lab.do().runs
    assert ([run["host"] for run in runs], len({run["job"] for run in runs})) == (list(NODES), 2)


@at("login_node")
@pytest.mark.variant
def test_a_submission_that_times_out_and_is_accepted_runs_once(lab):
    timeout = f"! mkdir '{lab.root}/late' || {{ echo Socket timed out >&2; exit 1; }}"
    wrap(lab, "sbatch", f'$real "$@" || exit; case "$*" in *--test-only*) ;; *) {timeout} ;; esac')
    lab.experiment(command="sh -c 'echo >>../runs; sleep 1'", slurm={"parallel": 4, "exclusive": False}, repeat=2)
    assert ([(run["status"], run["attempt"]) for run in lab.do().runs], len(lab.lines("../runs"))) == (
        [("ok", 1)] * 2,
        2,
    )


@at("login_node")
def test_ranks_on_two_nodes_have_their_regions_peaks_and_provenance(lab):
    need("perf")
    lab.compile("marked.c")
    lab.script(
        "rank",
        'echo "cpus $SRUN_CPUS_PER_TASK"; [ "$(hostname)" = n1 ] || dd bs=60M count=1 </dev/zero | tail -c 0; ./app',
    )
    mpi, slurm = {"launcher": "srun"}, {"nodes": 2, "options": "--ntasks-per-node=1 --cpus-per-task=2"}
    lab.experiment(profiler="perf", command="./rank", mpi=mpi, slurm=slurm, region="solve", expect="cpus 2")
    outcome = lab.do()
    [run], provenance = outcome.runs, outcome.document["provenance"]
    ranks = run["ranks"]
    assert [(rank["host"], rank["functions"][0]["name"]) for rank in ranks] == [
        (node, "iterate_once") for node in NODES
    ]
    assert run["elapsed"] == max(rank["regions"][1]["elapsed"] for rank in ranks)
    assert ranks[0]["peak_memory"] < 30e6 < 60e6 < ranks[1]["peak_memory"] == run["peak_memory"]
    assert (provenance["machines"]["local"]["facts"]["hostname"], list(provenance["nodes"])) == ("n1, n2", list(NODES))
    assert [place["cpus"] for place in run["placement"]] == [own_cpus()] * 2
    assert (run["job"].isdigit(), run["workers"]) == (True, 2)


def own_cpus():
    return Path("/proc/self/status").read_text().partition("Cpus_allowed_list:")[2].split()[0]


@at("login_node")
def test_in_an_allocation_nothing_is_submitted(lab, cluster):
    lab.place.prefix = [*cluster.enter, "salloc", "--quiet", "--nodes=2", "--ntasks=3"]
    wrap(lab, "sbatch", "exit 1")
    wrap(lab, "srun", f'echo "$*" >>"{lab.root}/words"; exec $real "$@"')
    lab.environment["SLURM_API_TOKEN"] = "hunter22"
    keys = {"before": "hostname >first; printenv SLURM_API_TOKEN", "setup": {"sysctl": {SETTING: 77}}}
    lab.experiment(command="hostname", slurm={}, mpi={"launcher": "srun"}, **keys)
    outcome = lab.do()
    [run] = outcome.runs
    assert (len(run["placement"]), {place["host"] for place in run["placement"]}) == (3, set(NODES))
    assert (lab.lines("first"), "the runs use this allocation" in outcome.output) == (["n1"], True)
    assert ("hunter22" in (lab.root / "words").read_text(), setting_on_n1(cluster) == 77) == (False, False)


@at("login_node")
def test_the_next_allocation_goes_on_where_one_ran_out(lab, cluster):
    lab.script("work", 'echo "$1 $(hostname)" >>started; [ "$1" != 2 ] || until [ -e go ]; do sleep 0.05; done')
    lab.experiment(command="./work ${{ n }}", matrix={"n": [1, 2]})

    def submit(node):
        line = shlex.join([PERFPLAN, "run", "trial.yaml"])
        options = f"--nodelist={node}", f"--output={lab.root}/out", f"--wrap={line}"
        subprocess.run([*cluster.enter, "sbatch", *options], cwd=lab.folder, env=lab.environment, check=True)

    submit("n1")
    wait_until(lambda: len(lab.lines("started")) == 2)
    cluster.run("scancel", "--partition=short")
    wait_until(lambda: not cluster.jobs() and not lab.processes(), pause=0.2)
    lab.write("go", "")
    submit("n2")
    wait_until(lambda: not cluster.jobs(), pause=0.2)
    assert lab.lines("started") == ["1 n1", "2 n1", "2 n2"], (lab.root / "out").read_text()
    summary = json.loads((lab.result() / "summary.json").read_text())
    assert [(run["status"], run["host"]) for run in summary["runs"]] == [("ok", "n1"), ("ok", "n2")]


@at("login_node")
def test_a_rank_that_fails_early_ends_the_launch_of_srun(lab):
    lab.script("rank", '[ "$SLURM_PROCID" = 0 ] || exit 3; sleep 1000')
    lab.experiment(command="./rank", mpi={"ranks": 2, "launcher": "srun"}, slurm={"nodes": 2})
    outcome = lab.do(status=1)
    assert (outcome.codes, "Rank 1 exited with status 3" in outcome.output) == (["program-failed"], True)


@at("login_node")
@pytest.mark.parametrize("plug_in", ["none", variant("pmix")])
def test_ranks_that_srun_starts_alone_are_invalid(lab, plug_in):
    lab.compile("doomed.c", compiler="mpicc.mpich")
    lab.experiment(command="./app fine", mpi={"ranks": 2, "launcher": "srun", "args": f"--mpi={plug_in}"}, slurm={})
    outcome = lab.do(status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid"], ["separate-worlds"])
