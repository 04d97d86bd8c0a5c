import os
import sys

import pytest

from tests.support.places import alone, variant

pytestmark = alone


def test_auto_takes_py_spy_for_python_and_finds_the_split(lab):
    lab.program("split.py")
    lab.experiment(profiler="auto", command=[sys.executable, "split.py", "2"], knobs={"sampling-interval": 2})
    outcome = lab.do()
    functions = {function["name"]: function for function in outcome.runs[0]["functions"]}
    assert "profiler py-spy" in outcome.output
    assert (next(iter(functions)), functions["leaf"]["module"]) == ("leaf", "split.py")
    assert 2 < functions["heavy"]["total"] / functions["light"]["total"] < 5


@pytest.mark.parametrize("launch", ["sleep 1.5; exec", variant("sleep 1.5;")])
def test_python_that_starts_late_behind_a_shim_is_found(lab, launch):
    lab.program("split.py")
    lab.script("shim", f"{launch} '{sys.executable}' split.py 0.7; true")
    lab.experiment(profiler="py-spy", command="./shim")
    assert lab.do().runs[0]["functions"][0]["name"] == "leaf"


def test_a_script_with_a_python_shebang_is_python(lab):
    lab.write("tool", f"#!{sys.executable}\n{lab.program('split.py').read_text()}", 0o777)
    lab.experiment(profiler="auto", command="./tool 0.5")
    assert lab.do().runs[0]["profiler"] == "py-spy"


def test_an_imported_module_that_was_sampled_is_an_input(lab):
    source = lab.program("split.py")
    lab.experiment(profiler="py-spy", command=[sys.executable, "-m", "split", "0.3"])
    lab.do()
    assert lab.do("run", "--reuse").runs[0]["reused_from"] == "001"
    source.write_text(source.read_text().replace("leaf", "impostor"))
    assert lab.do("run", "--reuse").runs[0]["functions"][0]["name"] == "impostor"


def test_a_program_that_is_not_python_is_invalid(lab):
    lab.experiment(profiler="py-spy", command="sleep 0.3")
    assert lab.do(status=1).codes == ["no-samples", "mostly-waiting"]


THREADS = """import sys, threading, time
held = threading.Lock()
held.acquire()
def idle(): time.sleep(600)
def blocked(): held.acquire()
def work():
    while time.thread_time() < 0.5: sum(range(30000))
for target in [idle] * int(sys.argv[1]) + [blocked]:
    threading.Thread(target=target, name=target.__name__, daemon=True).start()
others = [threading.Thread(target=work, name="work") for _ in range(int(sys.argv[2]))]
for other in others: other.start()
work()
for other in others: other.join()
"""


@pytest.mark.parametrize(("sleepers", "native"), [(32, False), (4, True)])
def test_sleeping_threads_get_nothing(lab, sleepers, native):
    lab.write("app.py", THREADS)
    lab.experiment(profiler="auto", command=[sys.executable, "app.py", str(sleepers), "0"], knobs={"native": native})
    totals = {function["name"]: function["total"] for function in lab.do().runs[0]["functions"]}
    assert totals.get("idle", 0) + totals.get("blocked", 0) < 0.1 * totals["work"]


def test_threading_shows_who_sleeps_and_who_waits_for_the_gil(lab):
    lab.write("app.py", THREADS)
    lab.experiment(profiler="auto", analysis="threading", command=[sys.executable, "app.py", "1", "1"])
    [run] = lab.do().runs
    threads = {thread["name"].split()[0]: thread for thread in run["threads"]}
    totals = {function["name"]: function["total"] for function in run["functions"]}
    assert all(threads[name]["running"] < 0.05 * threads[name]["waiting"] for name in ("idle", "blocked"))
    assert all(0.2 < threads[name]["running"] < 0.8 for name in ("MainThread", "work"))
    assert 0.3 < totals["[waiting for the GIL]"] < totals["work"]
    assert totals["[waiting]"] > 0.9 * (totals["idle"] + totals["blocked"])


def test_each_python_of_a_wrapper_is_profiled(lab):
    lab.write("app.py", "import time\ndef second():\n    while time.process_time() < 0.7: pass\nsecond()")
    python = sys.executable
    lab.script(
        "run", f"set -e\n{python} -c 'import time' \n{python} -m timeit -n 1 >/dev/null\nsleep 0.5\n{python} app.py"
    )
    lab.experiment(profiler="auto", command="timeout 100 ./run")
    outcome = lab.do()
    assert "timeout starts Python" in outcome.output
    assert "second" in [function["name"] for function in outcome.runs[0]["functions"]]
    assert not lab.survivors()


POOL = """import multiprocessing, sys, time
def work():
    while time.process_time() < 1: pass
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    worker = multiprocessing.Process(target=work)
    worker.start()
    worker.join()
"""


def test_a_fork_servers_workers_keep_their_time_and_the_advice_works(lab):
    lab.write("app.py", POOL)
    command = [sys.executable, "app.py", "${{ method }}"]
    lab.experiment(profiler="auto", command=command, matrix={"method": ["forkserver", "spawn"]})
    runs = lab.do().runs
    assert ["inflated-time" in [finding["code"] for finding in run["findings"]] for run in runs] == [True, False]
    assert all(run["functions"][0]["name"] == "work" and run["functions"][0]["self"] > 0.5 for run in runs)


@pytest.mark.parametrize(
    ("keys", "advice"), [({"knobs": {"idle": True}}, "`analysis: threading`"), ({"analysis": "memory"}, "hotspots")]
)
def test_an_unknown_knob_or_analysis_is_not_blamed_on_a_missing_profiler(lab, keys, advice):
    lab.experiment(profiler="auto", command=[sys.executable, "-c", "pass"], **keys)
    output = lab.do("check", status=1).output
    assert (advice in output, "amplxe-cl" in output) == (True, False)


def test_python_behind_uv_run_is_profiled_as_python(lab):
    lab.program("split.py")
    (tools := lab.root / "tools").mkdir()
    (tools / "python").symlink_to(sys.executable)
    # Like uv, this is a native program that starts the words after `run` as its child.
    source = "#include <unistd.h>\n#include <sys/wait.h>\n"
    source += "int main(int n, char **words) { return fork() ? wait(0) < 0 : execvp(words[2], words + 2); }"
    lab.compile(lab.write("uv.c", source), output=tools / "uv")
    lab.environment["PATH"] = f"{tools}:{lab.environment['PATH']}"
    lab.experiment(profiler="auto", command="uv run python split.py 0.7")
    outcome = lab.do()
    [run] = outcome.runs
    assert (run["profiler"], run["functions"][0]["name"], "with -g" in outcome.output) == ("py-spy", "leaf", False)


CORES = """import os, pathlib, time
def spies(pid=os.getpid()):
    while pid > 1:
        stat = pathlib.Path(f"/proc/{pid}/stat").read_text()
        if "(py-spy)" in stat: yield pid
        pid = int(stat.rpartition(")")[2].split()[1])
while len(list(spies())) < 2: time.sleep(0.01)
with open("cores", "w") as file:
    for pid in 0, *spies(): print(len(os.sched_getaffinity(pid)), file=file)
"""


def test_py_spy_leaves_a_core_to_the_program_which_keeps_all_of_them(lab):
    lab.write("app.py", CORES)
    lab.experiment(profiler="py-spy", command=[sys.executable, "app.py"])
    lab.do(status=None)
    cores = len(os.sched_getaffinity(0))
    assert lab.lines("cores") == [str(count) for count in (cores, max(1, cores - 1), max(1, cores - 1))]
