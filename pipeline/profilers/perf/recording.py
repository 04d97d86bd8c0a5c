"""The layout of a perf.data, and whether one is whole."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

BYTE_ORDERS = {b"PERFILE2": "<", b"2ELIFREP": ">"}
DATA_SECTION_AT = 40
RECORD_HEADER = "IHH"

_PIPE_HEADER_SIZE = 16
_EVENTS_AT, _FEATURES_AT = 24, 72
# The bits of `sample_type`, and of the flags, in the kernel's perf_event_attr.
_TIME, _PERIOD, _USER_STACK, _WITH_SWITCHES = 1 << 2, 1 << 8, 1 << 13, 1 << 26
_BEFORE_TIME, _BEFORE_PERIOD = 0x10003, 0x102CF
_FEATURE_STAT = 1 << 19
_RECORDS_WITH_PAYLOAD = {66: "I", 71: "Q"}


class Recording:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.order = file, BYTE_ORDERS[file.read(8)]

    def read(self, offset: int, layout: str) -> tuple[int, ...]:
        self.file.seek(offset)
        return self.unpack(layout, self.file.read(struct.calcsize(self.order + layout)))

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def unpack(self, layout: str, data: bytes, offset: int = 0) -> tuple[int, ...]:
        return struct.unpack_from(self.order + layout, data, offset)

    @property
    def is_piped(self) -> bool:
        """It then has nothing but records."""
        return self.read(8, "Q") == (_PIPE_HEADER_SIZE,)

    def span_of_records(self) -> tuple[int, int]:
        if self.is_piped:
            return _PIPE_HEADER_SIZE, os.fstat(self.file.fileno()).st_size
        start, length = self.read(DATA_SECTION_AT, "2Q")
        return start, start + length

    def records(self) -> Iterator[tuple[int, int, int]]:
        """The kind, start and length of each. One without a length reaches past the end."""
        start, end = self.span_of_records()
        while start < end:
            kind, _, length = self.read(start, RECORD_HEADER)
            payload = self.read(start + 8, _RECORDS_WITH_PAYLOAD[kind])[0] if kind in _RECORDS_WITH_PAYLOAD else 0
            yield kind, start, (length := (length or end) + payload)
            start += length

    def foldable_fields(self) -> tuple[int, int] | None:
        """Where a sample has its time and its period, if the rest is a list of addresses and its order is free."""
        [first_event] = self.read(_EVENTS_AT, "Q")
        fields, _, flags = self.read(first_event + 24, "3Q")
        if fields & (_TIME | _PERIOD | _USER_STACK) != _TIME | _PERIOD or flags & _WITH_SWITCHES:
            return None
        time_at, period_at = (8 + 8 * (fields & before).bit_count() for before in (_BEFORE_TIME, _BEFORE_PERIOD))
        return time_at, period_at

    def features(self) -> list[tuple[int, int]]:
        """The start and length of each section that follows the records, as the table behind those has them."""
        count = 0 if self.is_piped else sum(word.bit_count() for word in self.read(_FEATURES_AT, "4Q"))
        table = self.read(self.span_of_records()[1], f"{2 * count}Q")
        return list(zip(table[::2], table[1::2], strict=True))


def is_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(8) in BYTE_ORDERS


def require_whole(path: Path) -> None:
    """perf itself reads what is left of a cut file, and exits 0."""
    with path.open("rb") as file:
        try:
            is_whole = _stated_size(Recording(file)) <= path.stat().st_size
        except (struct.error, OverflowError, OSError):
            is_whole = False
    if not is_whole:
        raise ValueError("this perf.data is cut or damaged. Copy it again, or record it again.")


def _stated_size(recording: Recording) -> int:
    start, end = recording.span_of_records()
    if recording.is_piped:
        return start + sum(length for _, _, length in recording.records())
    if start == end:
        raise ValueError("perf is still writing this file, or was killed. Record it again, and end perf with Ctrl-C.")
    if recording.read(_FEATURES_AT, "Q")[0] & _FEATURE_STAT:
        raise ValueError("this holds the counts of `perf stat`, and no samples. Use `perf record -g`.")
    return max([end, *map(sum, recording.features())])
