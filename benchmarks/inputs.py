"""inputs.py FORMAT MEGABYTES FILE: writes a long profile of a program with 2,000 functions and 5,000 stacks.

Folded stacks list each stack once, so there the number of stacks grows with the size.
"""

import json
import random
import sys
from itertools import count, islice
from pathlib import Path

random.seed(1)
NAMES = [f"shop::Module{number // 20}::handle_request_{number}" for number in range(2000)]


def new_stack():
    stack = [0]
    while len(stack) < 30:
        stack.append((7 * stack[-1] + random.randint(1, 3)) % len(NAMES))
    return stack


STACKS = [new_stack() for _ in range(5000)]


def up_to(size, pieces):
    for piece in pieces:
        yield piece
        if (size := size - len(piece)) < 0:
            return


def folded(size):
    rows = (f"{';'.join(NAMES[at] for at in new_stack())} {random.randint(1, 99)}\n" for _ in count())
    return "".join(up_to(size, rows)).encode()


def perf_script(size):
    frames = ["".join(f"\t{4096 + 64 * at:16x} {NAMES[at]}+0x1c (/srv/app)\n" for at in one[::-1]) for one in STACKS]
    samples = (f"app 7 {at / 1000:.6f}:    1000000 cpu-clock:u: \n{random.choice(frames)}\n" for at in count())
    return "".join(up_to(size, samples)).encode()


def speedscope(size):
    samples = random.choices(STACKS, k=size // 140)
    thread = {
        "type": "sampled",
        "name": "main",
        "unit": "seconds",
        "samples": samples,
        "weights": [0.01] * len(samples),
    }
    document = {"shared": {"frames": [{"name": name} for name in NAMES]}, "profiles": [thread]}
    return json.dumps(document, separators=(",", ":")).encode()


def cpuprofile(size):
    nodes = {(): {"id": 0, "callFrame": {"functionName": "(root)"}}}
    for path in (tuple(stack[:depth]) for stack in islice(STACKS, 1000) for depth in range(1, 31)):
        frame = {"functionName": NAMES[path[-1]], "url": "file:///srv/app.js", "lineNumber": path[-1]}
        nodes.setdefault(path, {"id": len(nodes), "callFrame": frame, "parent": nodes[path[:-1]]["id"]})
    samples = random.choices([nodes[tuple(stack)]["id"] for stack in STACKS[:1000]], k=size // 11)
    times = {"startTime": 0, "samples": samples, "timeDeltas": random.choices(range(1000, 1100), k=len(samples))}
    return json.dumps({"nodes": list(nodes.values())} | times, separators=(",", ":")).encode()


def pprof(size):
    """Messages that follow each other are one."""
    from pipeline.formats import pprof_messages as messages

    numbers = range(1, len(NAMES) + 1)
    tables = messages.Profile(
        sample_type=[messages.ValueType(type=1, unit=2)],
        location=[messages.Location(id=at, line=[messages.Line(function_id=at, line=1)]) for at in numbers],
        function=[messages.Function(id=at, name=at + 2) for at in numbers],
        string_table=[text.encode() for text in ("", "cpu", "nanoseconds", *NAMES)],
    )
    samples = (messages.Sample(location_id=[at + 1 for at in one], value=[10**7]) for one in STACKS)
    rows = [messages.Profile(sample=[sample]).SerializeToString() for sample in samples]
    return tables.SerializeToString() + b"".join(up_to(size, (random.choice(rows) for _ in count())))


FORMATS = {writer.__name__: writer for writer in (folded, perf_script, speedscope, cpuprofile, pprof)}

if __name__ == "__main__":
    Path(sys.argv[3]).write_bytes(FORMATS[sys.argv[1]](int(float(sys.argv[2]) * 1e6)))
