"""A Python program's own time under py-spy, beside a bare run. Usage: python_overhead.py [PAIRS]"""

import json
import math
import statistics
import sys

from harness import Workshop
from scipy.stats import t

PROGRAM = """import sys, threading, time
for _ in range(int(sys.argv[1])):
    threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
began = time.perf_counter()
fib(34)
print("took", time.perf_counter() - began)
"""


def overhead(sleepers, pairs):
    """The mean change and its 95% interval. The cases of a matrix take turns, so the runs are pairs."""
    with Workshop() as workshop:
        workshop.write("app.py", PROGRAM)
        workshop.experiment(
            command=[sys.executable, str(workshop.folder / "app.py"), str(sleepers)],
            profiler="${{ tool }}",
            matrix={"tool": ["none", "py-spy"]},
            metrics={"own": r"took (\S+)"},
            repeat=pairs,
        )
        workshop.perfplan("run")
        runs = json.loads((workshop.result / "summary.json").read_text())["runs"]
    bare, spied = ([run["metrics"]["own"] for run in runs if run["profiler"] == name] for name in ("none", "py-spy"))
    logs = [math.log(one / other) for one, other in zip(spied, bare, strict=True)]
    mean, margin = statistics.mean(logs), t.ppf(0.975, pairs - 1) * statistics.stdev(logs) / math.sqrt(pairs)
    return [math.expm1(value) for value in (mean, mean - margin, mean + margin)]


if __name__ == "__main__":
    for sleepers in 0, 4, 32:
        change, low, high = overhead(sleepers, int(sys.argv[1]) if sys.argv[1:] else 30)
        print(f"{sleepers:2} sleeping threads: {change:+.1%} (95%: {low:+.1%} to {high:+.1%})")
