"""unasked.py CHECKOUT [ROUNDS]: what marks, regions and time cost a run that asks for none of them.

CHECKOUT holds an earlier version. Both measure the same programs in turns. Each change is the mean over the pairs,
with its 95% interval. Needs perf and cc.
"""

import compileall
import json
import math
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from harness import ROOT, Workshop

START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from pipeline.cli.program import main; main()"
PYTHON_WORK = "def work(): return sum(n * n % 7 for n in range(12_000_000))\nwork()"
SHORT = {"profiler": "perf", "knobs": {"call-graph": "fp", "sampling-interval": 0.25}}


def measure(shop, checkout):
    """The time of the whole command, and the program's own."""
    shutil.rmtree(shop.folder / "results", ignore_errors=True)
    whole = shop.time(sys.executable, "-c", START, checkout, "run", "bench.yaml").seconds
    runs = json.loads((shop.result / "summary.json").read_text())["runs"]
    return {"command": whole, "program": statistics.median(run["elapsed"] for run in runs)}


def race(shop, title, figure, **keys):
    shop.experiment(**keys)
    for checkout in EARLIER, ROOT:
        measure(shop, checkout)
    times = {EARLIER: [], ROOT: []}
    for number in range(ROUNDS):
        for checkout in (EARLIER, ROOT) if number % 2 else (ROOT, EARLIER):
            times[checkout].append(measure(shop, checkout)[figure])
    changes = [new / old - 1 for old, new in zip(times[EARLIER], times[ROOT], strict=True)]
    old, new = map(statistics.median, times.values())
    margin = 2.1 * statistics.stdev(changes) / math.sqrt(ROUNDS)
    print(f"{title:36}{old:8.3f} s{new:8.3f} s{statistics.mean(changes):+8.2%} ± {margin:.2%}", flush=True)


if len(sys.argv) < 2 or not Path(sys.argv[1], "pipeline").is_dir() or Path(sys.argv[1]).resolve() == ROOT:
    sys.exit(__doc__)
EARLIER, ROUNDS = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 20
compileall.compile_dir(EARLIER / "pipeline", quiet=1)
with Workshop() as shop:
    subprocess.run(["cc", "-O2", "-g", ROOT / "benchmarks/short.c", "-o", shop.folder / "app"], check=True)
    print(f"{'':36}{'earlier':>10}{'this':>10}{'change':>8}")
    for profiler in "none", "perf":
        race(shop, f"a C program under {profiler}", "program", profiler=profiler, command="./app 2", repeat=9)
    python = [sys.executable, "-c", PYTHON_WORK]
    race(shop, "a Python program under py-spy", "program", profiler="py-spy", command=python, repeat=3)
    cases = {"command": "./app 1 ${{ n }}", "matrix": {"n": list(range(24))}}
    race(shop, "24 short perf runs, all of perfplan", "command", **SHORT, **cases)
