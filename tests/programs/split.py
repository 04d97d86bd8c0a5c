"""One leaf, called three times as long from heavy() as from light(). Arguments: seconds, then how to end."""

import os
import signal
import sys
import time


def leaf(steps):
    return sum(range(steps))


def heavy():
    leaf(3 * 77_000)


def light():
    leaf(77_000)


while time.process_time() < float(sys.argv[1]):
    for _ in range(10):  # Asking for CPU time is a system call, and that is where a crowded program waits for a core.
        heavy()
        light()
print("the last words", flush=True)
if sys.argv[2:] == ["crash"]:
    os.kill(os.getpid(), signal.SIGSEGV)
sys.exit(int(sys.argv[2]) if sys.argv[2:] else 0)
