"""How long a result of 256 ranks takes to judge and report. Its ranks are copies of two real ones, under MPICH."""

import json
import shutil

from harness import ROOT, Workshop

LAUNCHER = """#!/bin/sh
shift 2
mpirun.mpich -n 2 "$@" || exit
for run; do [ ! -d "$run/ranks" ] || break; done
for rank in $(seq 2 255); do cp -R "$run/ranks/1" "$run/ranks/$rank"; done
"""

with Workshop() as shop:
    shutil.copy(ROOT / "profiles/imbalance.c", shop.folder)
    shop.write("launcher", LAUNCHER)
    shop.experiment(
        profiler="perf",
        build="mpicc.mpich -O2 -g imbalance.c -o app",
        command="./app",
        mpi={"ranks": 256, "launcher": "./launcher"},
    )
    for step in "stage", "collect", "resolve", "fetch", "report":
        print(f"{step:8} {shop.perfplan(step)}")
    [run] = json.loads((shop.result / "summary.json").read_text())["runs"]
    print(f"{len(run['ranks'])} ranks, slowest {run['imbalance']['slowest_rank']}")
