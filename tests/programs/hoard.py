"""hoard.c in Python. What it holds is small objects."""

import os
import signal
import sys
from itertools import repeat


def churn():
    for _ in range(3000):
        bytes(10_000)


def leak(size):
    return b"x" * size


class Store:
    def hold(self, size):
        self.chain, length = None, 500 - sys.getsizeof(b"") - sys.getsizeof((0, 0))
        for _ in repeat(None, size // 500):
            self.chain = self.chain, bytes(length)


size = int(sys.argv[1]) * 1_000_000 * (int(os.environ.get("PMI_RANK", 0)) + 1)
churn()
leaked = leak(size // 4)
store = Store()
store.hold(size)
if sys.argv[2:]:
    print("holding", flush=True)
    signal.pause()
del store
print("done")
