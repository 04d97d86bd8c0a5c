"""Spreads heat along a rod. The set-up takes about as long as the solver."""

import os
import random
from contextlib import contextmanager


@contextmanager
def region(name):
    with open(os.environ.get("PERFPLAN_MARKS", os.devnull), "w", buffering=1) as marks:  # noqa: PTH123
        marks.write(f"begin {name}\n")
        try:
            yield
        finally:
            marks.write(f"end {name}\n")


def make_rod(length):
    return [sum(random.gauss(20, 5) for _ in range(20)) / 20 for _ in range(length)]


def relax(rod):
    return [rod[0], *((left + right) / 2 for left, right in zip(rod, rod[2:], strict=False)), rod[-1]]


with region("set-up"):
    rod = make_rod(100_000)
with region("solve"):
    for _ in range(100):
        with region("step"):
            rod = relax(rod)
print(f"middle: {rod[len(rod) // 2]:.2f}")
