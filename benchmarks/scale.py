"""scale.py [JOB...]: every task on a small input and on a large one."""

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


SIZES = {runs: (100, 1000), raw: (100, 1000), output: (10, 100), files: (50, 500)}
for job, sizes in SIZES.items():
    if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
        columns = []
        for size in sizes:
            with Workshop() as shop:
                shop.time("cc", "-O1", "-g", ROOT / "benchmarks/short.c", "-o", "app")
                columns.append(job(shop, size))
        print(job.__doc__.replace("count", " and ".join(map(str, sizes))))
        for task in columns[0]:
            print(f"  {task:12}", *(column[task] for column in columns), flush=True)
