"""faults.py [TRIALS [FIRST_SEED]]: the fault trials of the tests, at length. Needs root."""

import sys
import tempfile
import traceback
from collections import Counter
from multiprocessing import Pool
from pathlib import Path

from harness import ROOT

sys.path.insert(0, str(ROOT))
from tests.engine.faults.trials import KINDS, ground, run_trial

WORKERS = 4


def run_some(seeds):
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="perfplan-faults-") as folder:
        Path(folder).chmod(0o755)
        with ground(Path(folder)) as place:
            for seed in seeds:
                try:
                    outcomes.append(run_trial(place, seed))
                except Exception:
                    print(f"seed {seed}, {KINDS[seed % len(KINDS)]}: {traceback.format_exc(limit=-2)}", flush=True)
                    outcomes.append(None)
    return outcomes


count, first = (int(word) for word in [*sys.argv[1:], *["500", "0"][len(sys.argv) - 1 :]])
with Pool(WORKERS) as pool:
    shares = pool.map(run_some, [range(first + start, first + count, WORKERS) for start in range(WORKERS)])
passed = [outcome for share in shares for outcome in share if outcome]
print(f"{len(passed)} of {count} trials passed; the fault came before the end in {sum(one[2] for one in passed)}")
print("repeats of the command:", dict(sorted(Counter(one[3] for one in passed).items())))
print("more than one after:", dict(Counter(one[0] for one in passed if one[3] > 1)))
sys.exit(len(passed) < count)
