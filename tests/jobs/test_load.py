"""Servers under load. Each listens on loopback."""

import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import alone, at, variant


@pytest.fixture
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def totals(run):
    return {function["name"]: function["total"] for function in run["functions"]}


APP = """import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def warm_up(): spin(0.4)
def app(environment, start):
    spin(0.02)
    start("200 OK", [])
    return [b"."]
warm_up()
"""


@alone
def test_gunicorns_workers_are_profiled_only_under_the_load(lab, port):
    lab.write("site_.py", APP)
    get, gunicorn = f"{need('curl')} -sf http://127.0.0.1:{port}/", Path(sys.executable).with_name("gunicorn")
    load = {"ready": get, "command": f"{get}?[1-20] & {get}?[1-20]; wait; echo requests: 40"}
    command = f"{gunicorn} --workers 2 --preload --bind 127.0.0.1:{port} site_:app"
    lab.experiment(profiler="auto", command=command, load=load, metrics={"requests": r"requests: (\d+)"})
    [run] = lab.do().runs
    assert (run["profiler"], run["metrics"], run["exit_code"]) == ("py-spy", {"requests": 40}, 0)
    assert totals(run).get("warm_up", 0) < 0.05 < 0.5 < totals(run)["app"] <= run["cpu_time"] < 1.1
    assert sum(thread["running"] > 0.1 for thread in run["threads"]) == 2
    assert "Shutting down" in lab.do("logs").document["001-1"]["stderr"]
    assert not lab.survivors()


@at("local", "fabric")
def test_a_native_server_is_profiled_and_stopped_cleanly(lab, port):
    need("perf", "redis-server", "redis-benchmark")
    load = {"ready": f"redis-cli -p {port} ping", "command": f"redis-benchmark -p {port} -n 300 -t lrange_600 --csv"}
    command = f"redis-server --bind 127.0.0.1 --port {port} --save ''"
    lab.experiment(profiler="perf", command=command, load=load, metrics={"rate": r'LRANGE_600[^,]*,"([\d.]+)'})
    [run] = lab.do().runs
    assert run["elapsed"] > 300 / run["metrics"]["rate"] - 0.005
    assert not any("benchmark" in thread["name"] for thread in run["threads"])
    assert "ready to exit" in lab.do("logs").document["001-1"]["stdout"]


@pytest.mark.parametrize("keys", [{"profiler": "perf", "region": "serve"}, variant({"analysis": "memory-consumption"})])
@pytest.mark.variant
def test_ctrl_c_under_the_load_ends_the_server_and_costs_only_that_run(lab, port, keys):
    need("perf", "heaptrack", "redis-server", "redis-benchmark")
    lab.script("serve", f'echo begin serve >"$PERFPLAN_MARKS"; exec redis-server --bind 127.0.0.1 --port {port}')
    wait = f"echo ${{{{ n }}}} >>loads; [ ${{{{ n }}}} = 1 ] || [ -e '{lab.root}/go' ] || sleep 60"
    load = {"ready": f"redis-cli -p {port} ping", "command": f"{wait}; redis-benchmark -p {port} -n 3000 -t ping"}
    lab.experiment(**{"profiler": "heaptrack", **keys}, command="./serve", load=load, matrix={"n": [1, 2]})
    controller = lab.start()
    wait_until(lambda: "2" in lab.lines("loads"))
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, status=130)
    assert not lab.survivors()
    (lab.root / "go").touch()
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, lab.lines("loads")) == ("001", ["ok", "ok"], ["1", "2", "2"])


FAULTS = {
    "echo no database >&2; exit 3": ("server-died", "before it was ready, with status 3. Its last words: no database"),
    "echo still warming; exec sleep 60": ("server-not-ready", "last words: still warming `ready` said: refused"),
    "touch up; until [ -e loading ]; do sleep 0.02; done; echo broke >&2": ("server-died", "under the load"),
    "touch up refuse; exec sleep 60": ("load-failed", "status 7. Its last words: 502"),
}


@pytest.mark.parametrize("server", FAULTS)
def test_a_fault_of_the_server_or_the_load_fails_the_run_in_its_own_words(lab, server):
    lab.script("server", server)
    command = "touch loading\nif [ -e refuse ]; then echo 502; exit 7; fi\nwhile :; do sleep 1 || :; done"
    load = {"ready": "[ -e up ] || { echo refused >&2; false; }", "command": command}
    lab.experiment(command="./server", load=load, after="touch tidied", timeout=2 if "warming" in server else 60)
    [finding] = lab.do(status=1).runs[0]["findings"]
    assert (finding["code"], FAULTS[server][1] in finding["message"]) == (FAULTS[server][0], True)
    assert (lab.folder / "tidied").exists()
    assert not lab.survivors()


@at("local", "busybox")
def test_each_line_of_ready_counts_and_its_secrets_are_masked(lab):
    lab.script("server", "sleep 0.3; touch warm; exec sleep 60")
    ready = ["API_TOKEN=$(echo xq7 | sed 's/.*/&&&&/')", "echo $API_TOKEN >&2", "test -e warm", "true"]
    lab.experiment(command="./server", load={"ready": ready, "command": "test -e warm"})
    assert lab.do().statuses == ["ok"]
    assert set(lab.lines(lab.result() / "runs/001-1/1/ready-stderr.log")) == {"*" * 12}


@at("busybox")
def test_the_load_has_what_init_defines_and_its_output_comes_last(lab):
    lab.script("server", "trap 'printf \"rate 0\"; exit 9' TERM; touch up; while :; do sleep 0.05; done")
    load = {"ready": "test -e up", "command": "sleep 0.2; tell"}
    keys = {
        "init": "tell() { echo rate $RATE; }",
        "environment": {"RATE": 5},
        "expect": "rate 5",
        "metrics": {"rate": r"^rate (\d+)"},
    }
    lab.experiment(command="./server", load=load, **keys)
    [run] = lab.do().runs
    assert (run["metrics"], run["elapsed"] > 0.18) == ({"rate": 5}, True)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"delay": 1}, "Remove `delay`"),
        ({"duration": 1}, "the load's end stops the server"),
        ({"profiler": "perf", "analysis": "counters"}, "can't be cut to a part of the run"),
    ],
)
def test_what_contradicts_a_load_is_refused(lab, keys, words):
    lab.experiment(command="./server", load={"ready": "true", "command": "true"}, **keys)
    assert words in lab.call("check", "trial.yaml").stderr
