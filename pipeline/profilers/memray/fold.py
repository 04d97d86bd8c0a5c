"""Adds up Memray's recordings by stack. The program's own Python runs this, since only its Memray can read them."""

import gc
import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

Frame = tuple[str, str, int]
Stack = tuple[int, ...]
"""The numbers of its frames. A web framework's imports alone give 100,000 stacks of 50 frames."""
_START = "/site/sitecustomize.py"


def allocated(memray: Any, records: Iterable[Any]) -> Iterable[tuple[Any, int]]:
    """One record of each stack, with the sum of all. Memray has no such sum of its own."""
    frees = {int(kind) for kind in memray.AllocatorType if kind.name.endswith(("FREE", "MUNMAP"))}
    sizes: dict[int, int] = defaultdict(int)
    firsts = {}
    for record in records:
        if record.allocator not in frees:
            if (stack := record.stack_id) not in firsts:
                firsts[stack] = record
            sizes[stack] += record.size
    # A record keeps its stack's text once that was asked for, so none is held for longer.
    return ((firsts.pop(stack), size) for stack, size in sizes.items())


def fold(memray: Any, file: Path, frames: dict[Frame, int]) -> dict[Stack, list[int]]:
    """The bytes at the peak, allocated and leaked."""
    stacks: dict[Stack, list[int]] = defaultdict(lambda: [0, 0, 0])
    by_id: dict[int, list[int]] = {}
    with memray.FileReader(file) as reader:
        kinds = (
            ((record, record.size) for record in reader.get_high_watermark_allocation_records()),
            allocated(memray, reader.get_allocation_records()),
            ((record, record.size) for record in reader.get_leaked_allocation_records()),
        )
        for kind, sizes in enumerate(kinds):
            for record, size in sizes:
                if record.stack_id not in by_id:
                    by_id[record.stack_id] = stacks[tuple(map(frames.__getitem__, reversed(record.stack_trace())))]
                by_id[record.stack_id][kind] += size
    # What start.py allocates is not the program's.
    ours = {number for (_, source, _), number in frames.items() if source.endswith(_START)}
    return {stack: sizes for stack, sizes in stacks.items() if any(sizes) and ours.isdisjoint(stack)}


def list_hot_code(rows: list[tuple[int, Stack, list[int]]], frames: list[Frame]) -> Iterable[str]:
    """For sources.sh: the lines of each function that has 0.5% of any kind of bytes."""
    functions: dict[tuple[str, str], int] = defaultdict(count().__next__)
    function_of = [functions[frame[:2]] for frame in frames]
    hot: set[int] = set()
    for kind in range(3):
        sizes = [0] * len(functions)
        for _, stack, own in rows:
            for function in set(map(function_of.__getitem__, stack)) if own[kind] else ():
                sizes[function] += own[kind]
        whole = sum(own[kind] for _, _, own in rows)
        hot.update(function for function, size in enumerate(sizes) if 200 * size >= whole > 0)
    lines = defaultdict(set)
    for name, file, line in frames:
        if functions[name, file] in hot:
            lines[file].add(str(line))
    return (f"file\t{file}\t{' '.join(numbers)}\n" for file, numbers in lines.items())


def main(raw: Path, spare: str) -> None:
    sys.path.insert(0, str(Path(__file__).parent))
    memray = import_module("memray_start").load_memray(spare)
    # Nothing here has cycles, and looking for them takes long among so many stacks.
    gc.disable()
    # A process may have been killed before it wrote anything.
    files = sorted(file for file in raw.glob("memray-*") if file.stat().st_size)
    numbers: dict[Frame, int] = defaultdict(count().__next__)
    rows = [(int(file.suffix[1:]), *row) for file in files for row in fold(memray, file, numbers).items()]
    used = set[int]().union(*(stack for _, stack, _ in rows))
    frames = [(number, *frame) for frame, number in numbers.items() if number in used]
    names = defaultdict(set)
    for _, name, source, _ in frames:
        names[source].add(name.rpartition(".")[2])
    folded = {"frames": frames, "stacks": rows, "outlines": import_module("outline").outlines_of(names)}
    (raw / "allocations.json").write_text(json.dumps(folded), encoding="utf-8")
    (raw / "allocations.lines").write_text("".join(list_hot_code(rows, list(numbers))), "utf-8", "surrogateescape")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
