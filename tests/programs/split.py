"""One leaf, called three times as long from heavy() as from light(). Arguments: seconds, then how to end."""

import os
import signal
import sys
import time


def leaf(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        sum(range(2000))


def heavy(seconds):
    leaf(0.75 * seconds)


def light(seconds):
    leaf(0.25 * seconds)


heavy(float(sys.argv[1]))
light(float(sys.argv[1]))
print("the last words", flush=True)
if sys.argv[2:] == ["crash"]:
    os.kill(os.getpid(), signal.SIGSEGV)
sys.exit(int(sys.argv[2]) if sys.argv[2:] else 0)
