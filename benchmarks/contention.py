"""Processes that contend for the cores and for memory, in bursts. Alone, this file is one of them."""

import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def contention():
    """Each has a session of its own, since the scheduler shares the cores out by session."""
    count = 2 * len(os.sched_getaffinity(0))
    processes = [
        subprocess.Popen([sys.executable, __file__, str(seed)], start_new_session=True) for seed in range(count)
    ]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def contend(seed):
    chance, memory, parent = random.Random(seed), bytearray(64 << 20), os.getppid()
    while os.getppid() == parent:
        until = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < until:
            memory.reverse() if seed % 2 else sum(range(100_000))
        time.sleep(chance.expovariate(1))


if __name__ == "__main__":
    contend(int(sys.argv[1]))
