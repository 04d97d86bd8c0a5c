"""scale.py [JOB...]: every task on a small input and on a large one."""

import os
import shutil
import sys

from harness import PERFPLAN, ROOT, Workshop

STEPS = "validate", "plan", "check", "stage", "collect", "resolve", "fetch", "report", "status", "logs"


def through_the_tasks(shop):
    costs = {step: shop.perfplan(step) for step in STEPS}
    costs["run --reuse"] = shop.perfplan("run", "--reuse")
    costs["compare"] = shop.time(PERFPLAN, "compare", shop.result, shop.result.with_name("002"))
    costs["export"] = shop.perfplan("export", "--format", "pprof")
    costs["import"] = shop.perfplan("import", path=next(shop.result.rglob("perf.data")))
    return costs | {"clean": shop.perfplan("clean")}


def runs(shop, count):
    """count measured runs."""
    matrix = {"n": list(range(count // 10))}
    shop.experiment(profiler="perf", command="./app 1 ${{ n }}", matrix=matrix, repeat=10)
    return through_the_tasks(shop)


def raw(shop, megabytes):
    """count MB of raw data: random stacks, which perf can't compress."""
    shop.time("cc", "-O1", "-g", ROOT / "tests/programs/noise.c", "-o", "noise")
    keys = {"knobs": {"sampling-interval": 0.5}, "profiler-args": "--no-compression-level"}
    shop.experiment(profiler="perf", command=f"./noise {megabytes / 16}", **keys)
    return through_the_tasks(shop)


def output(shop, megabytes):
    """count MB of program output."""
    command = ["sh", "-c", f"./app 1; yes 'step 1 residual 0.5' | head -c {megabytes}000000"]
    shop.experiment(profiler="perf", command=command, metrics={"residual": r"residual (\S+)"})
    return through_the_tasks(shop)


def files(shop, count):
    """count experiment files, all changed by the file that they extend."""
    shop.write("machine.yaml", "machine: one")
    for number in range(count):
        shop.write(f"all/{number}.yaml", "extends: ../machine.yaml\ncommand: ./a ${{ n }}\nmatrix: {n: [1, 2, 3, 4]}")
    shop.time("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@a.invalid commit -qm all")
    shop.write("machine.yaml", "machine: two")
    return {"validate": shop.perfplan("validate", path="."), "review": shop.time(PERFPLAN, "review", "--base", "HEAD")}


def through_the_api(shop, path, calls):
    return shop.time(sys.executable, "-c", f"from pipeline.api import load; result = load({str(path)!r}); {calls}")


def imports(shop, megabytes):
    """`import` of count MB in each format, and then its functions through the API."""
    costs = {}
    for name in "folded", "perf_script", "speedscope", "cpuprofile", "pprof":
        shop.time(sys.executable, ROOT / "benchmarks/inputs.py", name, str(megabytes), name)
        costs[name] = shop.perfplan("import", path=name)
        costs[f"  api {name}"] = through_the_api(shop, f"results/{name}/001", "assert result.functions()")
    shop.time("cc", "-O1", "-g", ROOT / "tests/programs/noise.c", "-o", "noise")
    options = "--no-bpf-event", "-N", "-e", "cpu-clock:u", "-F", "2000", "--call-graph", "dwarf", "-o", "perf.data"
    shop.time("perf", "record", *options, "./noise", str(megabytes / 16))
    return costs | {"perf.data": shop.perfplan("import", path="perf.data")}


def limits(shop, times):
    """Refusing count times a stated limit."""
    levels = 20 * times
    texts = {
        "values": f"a: &a [{'1,' * 1000}]\nb: [{'*a,' * 150 * times}]",
        "characters": f"a: &a {'x' * 100_000}\nb: [{'*a,' * 50 * times}]",
        "nesting": f"a: {'[' * levels}{']' * levels}",
        "runs": f"repeat: {250_000 * times}",
        "cases": f"matrix: {{a: {list(range(500))}, b: {list(range(500 * times))}}}",
    }
    costs = {}
    for name, text in texts.items():
        shop.write("bench.yaml", f"command: a\n{text}")
        costs[name] = shop.time(PERFPLAN, "validate", "bench.yaml", expected=2)
    os.truncate(shop.write("huge", "a;b 1\n"), 10**9 * times)
    costs["bytes"] = shop.time(PERFPLAN, "validate", "huge", expected=2)
    return costs | {"import": shop.time(PERFPLAN, "import", "huge", expected=2)}


def marks(shop, count):
    """count marks, half of which begin a region."""
    command = ["sh", "-c", f"yes 'begin step\nend step' | head -n {count} >\"$$PERFPLAN_MARKS\"; ./app 1"]
    shop.experiment(profiler="perf", command=command)
    costs = {step: shop.perfplan(step) for step in ("stage", "collect", "resolve", "fetch", "report")}
    costs["show"] = shop.perfplan("show")
    # The job does this during `resolve`, but it is no child of the command.
    script = '. "$0"; pp_dir=$1 pp_run_dir=$1 pp_has_window=yes; find_windows'
    costs["window.sh"] = shop.time(
        "sh", "-c", script, ROOT / "pipeline/jobs/sh/job/window.sh", shop.result / "runs/001-1/1"
    )
    return costs | {"api": through_the_api(shop, shop.result, f"assert result.regions()[0]['count'] == {count // 2}")}


def history(shop, count):
    """count results of three perf runs each."""
    shop.experiment(profiler="perf", command="./app 1", repeat=3)
    shop.perfplan("run")
    for number in range(2, count + 1):
        shutil.copytree(shop.result, shop.result.with_name(f"{number:03}"), ignore=shutil.ignore_patterns("raw"))
    costs = {task: shop.perfplan(task) for task in ("history", "status", "show", "run")}
    everything = "import glob; [load(path).runs() for path in glob.glob('results/bench/[0-9]*')]"
    return costs | {"api, all": through_the_api(shop, "bench.yaml", everything)}


SIZES = {runs: (100, 1000), raw: (100, 1000), output: (10, 100), files: (50, 500)}
SIZES |= {imports: (10, 100), limits: (2, 20), marks: (100_000, 1_000_000), history: (20, 200)}
for job, sizes in SIZES.items():
    if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
        columns = []
        for size in sizes:
            with Workshop() as shop:
                shop.time("cc", "-O1", "-g", ROOT / "benchmarks/short.c", "-o", "app")
                columns.append(job(shop, size))
        print(job.__doc__.replace("count", " and ".join(map(str, sizes))))
        for task in columns[0]:
            print(f"  {task:18}", *(column[task] for column in columns), flush=True)
