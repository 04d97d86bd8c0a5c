"""fuzz.py [SECONDS [FIRST_SEED [PARSER...]]]: the tests' fuzzing, for so many CPU seconds on each parser."""

import signal
import sys
import tempfile
import time
import traceback
import warnings
from itertools import count
from pathlib import Path

from harness import ROOT

sys.path.insert(0, str(ROOT))
from tests.fuzzing.parsers import PARSERS, prepare, try_seed

LONGEST = 1.5


class Hang(BaseException):
    """No parser catches this."""


def give_up(*_):
    raise Hang


def fuzz(parser, folder, seconds, first):
    """Prints each place of a fault once, and gives their number. One input in eight may be long."""
    faults, read, end = set(), 0, time.process_time() + seconds
    for seed in count(first):
        signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST)
        try:
            read += try_seed(parser, folder, seed, repeats=3 if seed % 8 else 20_000)
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [one for one in frames if one.filename.startswith(str(ROOT / "pipeline"))] or frames
            if (fault := f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}") not in faults:
                print(f"  seed {seed}: {fault}: {str(error)[:150]!a}")
            faults.add(fault)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if time.process_time() > end:
            break
    print(f"  {seed + 1 - first} inputs, {read} read, {len(faults)} faults", flush=True)
    return len(faults)


warnings.simplefilter("error")
signal.signal(signal.SIGVTALRM, give_up)
seconds, first = map(float, [*sys.argv[1:3], *["2", "0"][len(sys.argv) - 1 :]])
found = 0
for name in sys.argv[3:] or PARSERS:
    with tempfile.TemporaryDirectory(prefix="perfplan-fuzz-") as temporary:
        print(name)
        samples = prepare(Path(temporary, "samples"))
        assert PARSERS[name].read(samples)
        found += fuzz(PARSERS[name], samples, seconds, int(first))
sys.exit(found > 0)
