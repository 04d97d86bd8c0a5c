"""A perf.data that someone else recorded: whether it is whole, and its events."""

import os
import re
import struct
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

from pipeline.profile.model import UNKNOWN
from pipeline.profilers.perf.output import event_name, parse_stacks
from pipeline.profilers.profiler import Reading

BYTE_ORDERS = {b"PERFILE2": "<", b"2ELIFREP": ">"}

_PIPE_HEADER_SIZE = 16
_FEATURE_STAT = 1 << 19
_RECORDS_WITH_PAYLOAD = {66: "I", 71: "Q"}


def require_whole(path: Path) -> None:
    """perf itself reads what is left of a cut file, and exits 0."""
    with path.open("rb") as file:
        try:
            is_whole = _stated_size(file) <= path.stat().st_size
        except (struct.error, OverflowError, OSError):
            is_whole = False
    if not is_whole:
        raise ValueError("this perf.data is cut or damaged. Copy it again, or record it again.")


def _stated_size(file: BinaryIO) -> int:
    order = BYTE_ORDERS[file.read(8)]

    def read(offset: int, layout: str) -> tuple[int, ...]:
        file.seek(offset)
        return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

    if read(8, "Q") == (_PIPE_HEADER_SIZE,):
        end, size = _PIPE_HEADER_SIZE, os.fstat(file.fileno()).st_size
        while end < size:
            kind, _, length = read(end, "IHH")
            payload = read(end + 8, _RECORDS_WITH_PAYLOAD[kind])[0] if kind in _RECORDS_WITH_PAYLOAD else 0
            end += (length or size) + payload
        return end
    (start, length), features = read(40, "2Q"), read(72, "4Q")
    if not length:
        raise ValueError("perf is still writing this file, or was killed. Record it again, and end perf with Ctrl-C.")
    if features[0] & _FEATURE_STAT:
        raise ValueError("this holds the counts of `perf stat`, and no samples. Use `perf record -g`.")
    sections = read(start + length, f"{2 * sum(word.bit_count() for word in features)}Q")
    return max([start + length, *map(sum, zip(sections[::2], sections[1::2], strict=True))])


def read_events(folder: Path) -> dict[str, Reading]:
    """What perf.sh exported to an attempt's folder, by event."""
    stacks, lines = (
        file.read_text("utf-8", "replace") if file.exists() else ""
        for file in (folder / "raw/stacks.txt", folder / "raw/lines.txt")
    )
    *rows, lost, status = stacks.removesuffix("\n").split("\n")
    events = defaultdict(list)
    for row in rows:
        count, weight, event, rest = row.split(" ", 3)
        event = re.sub(r"^(\w+-clock)/.*", r"\1", event_name(event))
        event = "context-switches" if event == "cs" else event
        events[event].append(f"{count} {weight} {event} {rest}")
    readings = {
        event: parse_stacks("\n".join([*events[event], lost, status]), lines) for event in sorted(events) or [""]
    }
    for reading in readings.values():
        assert reading.profile
        # perf gives no names from a binary that was rebuilt since, but addr2line would give its lines.
        reading.profile.lines = {line: own for line, own in reading.profile.lines.items() if line.frame.name != UNKNOWN}
    return readings
