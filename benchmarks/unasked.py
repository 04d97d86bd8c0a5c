"""unasked.py REVISION [SCALE]: what marks, regions, time and peak memory cost a run that asks for none of them.

That revision and the working tree measure one short program, and take turns run by run, since a virtual machine changes
its speed from second to second. Each change is the median over the pairs, with its 95% interval. The second one counts
only the time in which the program was kept off a core, which such jitter leaves alone.

It takes about four minutes, and SCALE multiplies the pairs. Needs perf, cc and a quiet machine.
"""

import compileall
import math
import os
import random
import select
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

from harness import ROOT, Workshop

from pipeline.store.facts import read_facts, read_log

START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from pipeline.cli.program import main; main()"
PYTHON_WORK = "def work(): return sum(n * n % 7 for n in range(2_500_000))\nwork()"


class Racer(Workshop):
    """A `collect` that waits for its turn before each run."""

    def start(self, checkout, **keys):
        self.ready, self.go = map(self._fifo, ("ready", "go"))
        self.experiment(before=f"echo >{self.folder}/ready; read -r _ <{self.folder}/go", **keys)
        command = sys.executable, "-c", START, checkout, "collect", "bench.yaml"
        # With one lock between them, the second would wait until the first had finished.
        environment = os.environ | {"PERFPLAN_RUNTIME_DIR": str(self.folder / "runtime")}
        self.process = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL)
        self._await_ready()

    def _fifo(self, name):
        os.mkfifo(self.folder / name)
        return os.open(self.folder / name, os.O_RDWR)

    def _await_ready(self):
        assert select.select([self.ready], [], [], 60)[0], "No run has begun within a minute."
        os.read(self.ready, 1)

    def take_turn(self):
        os.write(self.go, b"\n")
        self._await_ready()
        # Its controller is still noting the run.
        time.sleep(0.01)

    def finish(self):
        """The facts of each run, without the first and the last."""
        os.write(self.go, b"\n")
        assert self.process.wait() == 0
        runs = [read_facts(partial(read_log, file.parent)) for file in self.folder.glob("scratch/**/runs/*/*/facts")]
        return sorted(runs, key=lambda run: run.timing.started)[1:-1]


def median_and_interval(changes):
    """The interval is the sign test's, so that no outlier and no shape of the scatter can mislead it."""
    changes = sorted(changes)
    outside = max(0, math.floor(len(changes) / 2 - 0.98 * math.sqrt(len(changes)) - 0.5))
    return f"{statistics.median(changes):+.2%} ({changes[outside]:+.2%} to {changes[-1 - outside]:+.2%})"


def race(checkouts, pairs, **keys):
    with ExitStack() as stack:
        racers = [stack.enter_context(Racer()) for _ in checkouts]
        for racer, checkout in zip(racers, checkouts, strict=True):
            racer.start(checkout, repeat=pairs + 2, **keys)
        for _ in range(pairs + 1):
            for racer in random.sample(racers, 2):
                racer.take_turn()
        old, new = (racer.finish() for racer in racers)
    assert len(old) == len(new) == pairs
    usual = statistics.median(run.timing.elapsed for run in old)
    whole = [other.timing.elapsed / one.timing.elapsed - 1 for one, other in zip(old, new, strict=True)]
    off_core = [
        (other.timing.elapsed - other.cpu_time - one.timing.elapsed + one.cpu_time) / usual
        for one, other in zip(old, new, strict=True)
    ]
    changes = "".join(f"{median_and_interval(each):>30}" for each in (whole, off_core))
    print(f"{keys['profiler']:8}{pairs:6}{usual:8.3f} s{changes}", flush=True)


if not 2 <= len(sys.argv) <= 3:
    sys.exit(__doc__)
with Workshop() as shop:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", sys.argv[1], "pipeline"])
    subprocess.run(["tar", "-x", "-C", shop.folder], input=archive, check=True)
    compileall.compile_dir(shop.folder / "pipeline", quiet=1)
    app = str(shop.folder / "app")
    subprocess.run(["cc", "-O2", "-g", ROOT / "benchmarks/short.c", "-o", app], check=True)
    print(f"{'profiler':8}{'pairs':>6}{'program':>10}{'change of its time':>30}{'of that, off a core':>30}")
    for profiler, pairs, command in (
        ("none", 160, [app, "2"]),
        ("perf", 100, [app, "2"]),
        ("py-spy", 140, [sys.executable, "-c", PYTHON_WORK]),
    ):
        pairs = math.ceil(pairs * float(sys.argv[2] if sys.argv[2:] else 1))
        race((shop.folder, ROOT), pairs, profiler=profiler, command=command)
