"""Adds up Memray's recordings by stack. The program's own Python runs this, since only its Memray can read them."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

Stack = tuple[tuple[str, str, int], ...]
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
    return ((firsts[stack], size) for stack, size in sizes.items())


def fold(memray: Any, file: Path) -> dict[Stack, list[int]]:
    """The bytes at the peak, allocated and leaked."""
    stacks: dict[Stack, list[int]] = defaultdict(lambda: [0, 0, 0])
    with memray.FileReader(file) as reader:
        kinds = (
            ((record, record.size) for record in reader.get_high_watermark_allocation_records()),
            allocated(memray, reader.get_allocation_records()),
            ((record, record.size) for record in reader.get_leaked_allocation_records()),
        )
        for kind, sizes in enumerate(kinds):
            for record, size in sizes:
                stacks[tuple(reversed(record.stack_trace()))][kind] += size
    # What start.py allocates is not the program's.
    return {stack: sizes for stack, sizes in stacks.items() if not any(at.endswith(_START) for _, at, _ in stack)}


def list_hot_code(rows: list[tuple[int, Stack, list[int]]]) -> Iterable[str]:
    """For sources.sh: the lines of each function that has 0.5% of any kind of bytes."""
    sizes: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
    for _, stack, own in rows:
        for function in {frame[:2] for frame in stack}:
            sizes[function] = [one + other for one, other in zip(sizes[function], own)]  # noqa: B905 (old Pythons)
    wholes, lines = [sum(row[2][kind] for row in rows) for kind in range(3)], defaultdict(set)
    for name, file, line in {frame for row in rows for frame in row[1]}:
        if any(200 * size >= wholes[kind] > 0 for kind, size in enumerate(sizes[name, file])):
            lines[file].add(str(line))
    return (f"file\t{file}\t{' '.join(numbers)}\n" for file, numbers in lines.items())


def main(raw: Path, spare: str) -> None:
    sys.path.insert(0, str(Path(__file__).parent))
    memray = import_module("memray_start").load_memray(spare)
    # A process may have been killed before it wrote anything.
    files = sorted(file for file in raw.glob("memray-*") if file.stat().st_size)
    rows = [(int(file.suffix[1:]), stack, sizes) for file in files for stack, sizes in fold(memray, file).items()]
    names = defaultdict(set)
    for name, source, _ in {frame for row in rows for frame in row[1]}:
        names[source].add(name.rpartition(".")[2])
    folded = {"stacks": rows, "outlines": import_module("outline").outlines_of(names)}
    (raw / "allocations.json").write_text(json.dumps(folded), encoding="utf-8")
    (raw / "allocations.lines").write_text("".join(list_hot_code(rows)), "utf-8", "surrogateescape")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
