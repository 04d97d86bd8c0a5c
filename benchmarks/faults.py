"""The fault trials of the tests, at length. Needs root."""

import argparse
import compileall
import multiprocessing
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from harness import ROOT

sys.path.insert(0, str(ROOT))
from tests.engine.faults.ground import ground
from tests.engine.faults.trials import Kind, run_trial


def work(seeds, outcomes):
    """Each worker has a ground of its own, so that one's full disk is no fault of another's trial."""
    with tempfile.TemporaryDirectory(prefix="perfplan-faults-") as folder, ground(Path(folder)) as place:
        Path(folder).chmod(0o755)
        for seed in iter(seeds.get, None):
            try:
                outcomes.put((Kind.of(seed).fault, *run_trial(place, seed)))
            except Exception:
                print(f"=== seed {seed} failed: {Kind.of(seed)}\n{traceback.format_exc(limit=-2)}", flush=True)
                outcomes.put(seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="?", default=500, help="how many seeds, from 0 on")
    parser.add_argument("--seeds", type=int, nargs="+", help="these in their place")
    parser.add_argument("--workers", type=int, default=4, help="how many trials run side by side")
    options, began = parser.parse_args(), time.monotonic()
    wanted = options.seeds or range(options.trials)
    compileall.compile_dir(ROOT / "pipeline", quiet=1)
    seeds, outcomes = multiprocessing.Queue(), multiprocessing.Queue()
    for seed in *wanted, *[None] * options.workers:
        seeds.put(seed)
    workers = [multiprocessing.Process(target=work, args=(seeds, outcomes)) for _ in range(options.workers)]
    for worker in workers:
        worker.start()
    results = [outcomes.get() for _ in wanted]
    passed, failed = ([one for one in results if isinstance(one, kind)] for kind in (tuple, int))
    print(f"{len(passed)} of {len(results)} trials passed, in {time.monotonic() - began:.0f} s")
    print("the fault came before the end in", sum(struck for _, struck, _ in passed))
    print("repeats of the command:", dict(sorted(Counter(repeats for *_, repeats in passed).items())))
    print("more than one after:", dict(Counter(fault for fault, _, repeats in passed if repeats > 1)))
    if failed:
        sys.exit(f"failed: --seeds {' '.join(map(str, sorted(failed)))}")


if __name__ == "__main__":
    main()
