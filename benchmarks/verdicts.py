"""How often a gate of 3% catches a slowdown of one function on a noisy machine, beside hyperfine and pyperf.

Needs perf, cc, the static libraries of zlib and bzip2, and hyperfine and pyperf on the PATH.
The argument is the number of runs.
"""

import json
import math
import random
import statistics
import sys
from functools import cache

from contention import contention
from harness import ROOT, Workshop
from scipy import stats

from pipeline.analysis.comparison.compare import compare_runs
from pipeline.experiment.sections import Compare
from pipeline.store.series import find_result
from pipeline.work.status import view_of

# The flags of each program, and the functions that its argument makes slower.
PROGRAMS = {
    "bzip2": (["-DBZIP2", "-w", "-l:libbz2.a"], ["BZ2_decompress", "BZ2_bzDecompress"]),
    "zlib": (["-l:libz.a"], ["inflate_fast"]),
}
WORK = {"old": 100, "same": 100, "new": 130}
GATE = Compare.model_validate({"fail-above": "3%"})
TRIALS = 400


def ours(shop, runs, culprits):
    matrix = {"side": list(WORK)}
    shop.experiment(command="sh ${{ side }}", profiler="perf", matrix=matrix, repeat=runs)
    for side, work in WORK.items():
        shop.write(side, f"exec ./app {work}\n")
    shop.perfplan("run")
    result = find_result(shop.result, None)
    view = view_of(result)
    by_name = {run.name: run for run in view.summary.runs}
    read = cache(lambda name: view.profile_of(by_name[name]))
    old, same, new = ([run for run in view.summary.runs if run.params["side"] == side] for side in WORK)
    chance = random.Random(1)

    def judged(pairs):
        sides = map(list, zip(*pairs, strict=True))
        return compare_runs(*sides, *[lambda run: read(run.name)] * 2, GATE, interleaved=True)[0]

    whole = judged(zip(old, new, strict=True))
    slowed = [one.self for one in whole.functions if one.name in culprits]
    change, before = sum(one.change for one in slowed), sum(one.old for one in slowed)
    share = change / sum(one.self.old for one in whole.functions)
    print(f"  {before:.3f} s in {' and '.join(culprits)} grow by {change / before:.0%}, or {share:.1%} of the whole")
    for size in 3, 5, 10:
        caught = tripped = 0
        for _ in range(TRIALS):
            places = chance.sample(range(runs), size)
            case = judged([(old[at], new[at]) for at in places])
            caught += case.regression and case.functions[0].name in culprits and case.functions[0].significant
            # Swapping the sides of identical pairs at random makes many experiments of one.
            tripped += judged([chance.sample([old[at], same[at]], 2) for at in places]).regression
        print(f"  perfplan, {size} runs: caught and named {caught / TRIALS:.1%}, false alarms {tripped / TRIALS:.1%}")
    return share


def hyperfine(shop, runs, work):
    shop.time("hyperfine", "-N", f"--runs={runs}", "--export-json=times.json", f"./app {work}")
    return json.loads((shop.folder / "times.json").read_text())["results"][0]["times"]


def pyperf(shop, runs, work):
    options = "--processes=5", f"--values={runs // 5}", "--loops=1", "--warmups=0", f"--output={work}.json"
    shop.time("pyperf", "command", *options, "./app", str(work))
    found = json.loads((shop.folder / f"{work}.json").read_text())["benchmarks"][0]["runs"]
    return [value for run in found for value in run.get("values", ())]


def stopwatch(name, old, new, share):
    """Its times get the test that our wall times get."""
    chance = random.Random(1)

    def trips():
        before, after = chance.sample(old, 10), chance.sample(new, 10)
        return stats.ttest_ind(before, after, equal_var=False).pvalue < 0.01 and sum(after) > 1.03 * sum(before)

    scatter = math.sqrt(statistics.fmean((statistics.stdev(side) / statistics.fmean(side)) ** 2 for side in (old, new)))
    needed = 2 * ((stats.norm.ppf(0.995) + stats.norm.ppf(0.95)) * scatter / share) ** 2
    caught = sum(trips() for _ in range(TRIALS)) / TRIALS
    print(f"  {name}, 10 runs: caught {caught:.1%}. With its scatter of {scatter:.0%}, 95% takes {needed:.0f} runs")


def main(runs=40):
    for program, (flags, culprits) in PROGRAMS.items():
        print(program, flush=True)
        with Workshop() as shop, contention():
            shop.time("cc", "-O2", "-g", str(ROOT / "benchmarks/unpack.c"), "-o", "app", *flags)
            share = ours(shop, int(runs), culprits)
            for peer in hyperfine, pyperf:
                stopwatch(peer.__name__, *(peer(shop, int(runs) // 2, WORK[side]) for side in ("old", "new")), share)


if __name__ == "__main__":
    main(*sys.argv[1:])
