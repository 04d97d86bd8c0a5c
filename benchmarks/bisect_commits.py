"""How often `bisect` names the right one of 32 commits, beside `git bisect run` with hyperfine.

One commit gives `chase` in phases.c 30% more work, which slows the whole program by about 6%.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from contextlib import nullcontext

from contention import contention
from harness import PERFPLAN, ROOT, Workshop

COMMITS = 32
BUILD = "cc -O2 -g -DROUNDS=10 phases.c -o phases"
# It prints the mean time, or calls the commit bad if that is above its argument.
JUDGE = f"""
import json, subprocess, sys
subprocess.run("{BUILD} && hyperfine -N --export-json times.json './phases 100' >&2", shell=True, check=True)
mean = json.load(open("times.json"))["results"][0]["mean"]
print(mean)
sys.exit(len(sys.argv) > 1 and mean > float(sys.argv[1]))
"""


def output(shop, *command):
    return subprocess.run(command, cwd=shop.folder, capture_output=True, text=True).stdout.strip()


def make_commits(shop, culprit):
    source, commits = (ROOT / "benchmarks/phases.c").read_text(), []
    output(shop, "git", "init")
    for number in range(COMMITS + 1):
        shop.write("phases.c", source.replace("400000", "520000" if number >= culprit else "400000") + f"// {number}\n")
        output(shop, "git", "add", "phases.c")
        output(shop, "git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "commit", "-m", "Edit")
        commits.append(output(shop, "git", "rev-parse", "HEAD"))
    return commits


def with_perfplan(shop, good, bad):
    shop.experiment(build=BUILD, command="./phases 100")
    found = json.loads(output(shop, PERFPLAN, "bisect", "bench.yaml", "--good", good, "--bad", bad, "--json"))
    runs = len(list(shop.folder.glob("results/bench/bisect/bench/*/runs/*")))
    print(f"  perfplan: {found['status']} in {found.get('functions')}, {runs} runs")
    return found.get("commit")


def with_hyperfine(shop, good, bad):
    """The threshold lies halfway between the two ends."""
    judge, means = [sys.executable, shop.write("judge.py", JUDGE)], []
    for commit in good, bad:
        output(shop, "git", "checkout", commit)
        means.append(float(output(shop, *judge)))
    output(shop, "git", "bisect", "start", bad, good)
    output(shop, "git", "bisect", "run", *judge, str(sum(means) / 2))
    return output(shop, "git", "rev-parse", "refs/bisect/bad")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--contention", action="store_true")
    options = parser.parse_args()
    chance, tools = random.Random(options.seed), {"perfplan": with_perfplan, "git bisect run": with_hyperfine}
    right, seconds = dict.fromkeys(tools, 0), dict.fromkeys(tools, 0.0)
    with contention() if options.contention else nullcontext():
        for _ in range(options.trials):
            with Workshop() as shop:
                commits = make_commits(shop, culprit := chance.randint(1, COMMITS))
                for name, tool in tools.items():
                    began, found = time.perf_counter(), tool(shop, commits[0], commits[-1])
                    seconds[name] += time.perf_counter() - began
                    right[name] += found == commits[culprit]
                    print(f"  {name}: commit {found and commits.index(found)}, and it is {culprit}", flush=True)
    for name in tools:
        print(f"{name:15} right in {right[name]} of {options.trials}, {seconds[name] / options.trials:.0f} s each")


if __name__ == "__main__":
    main()
