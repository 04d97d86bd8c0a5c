"""The layout of a perf.data: whether one is whole, and the repair of one that perf can't decompress."""

import os
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

BYTE_ORDERS = {b"PERFILE2": "<", b"2ELIFREP": ">"}
CANNOT_DECOMPRESS = "Couldn't decompress data"

_PIPE_HEADER_SIZE = 16
_DATA_SECTION_AT, _FEATURES_AT = 40, 72
_FEATURE_STAT = 1 << 19
_RECORD_HEADER = "IHH"
_RECORDS_WITH_PAYLOAD = {66: "I", 71: "Q"}
_COMPRESSED, _COMPRESSED_AND_PADDED = 81, 83
_FITS_A_RECORD = 60_000


class _Recording:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.order = file, BYTE_ORDERS[file.read(8)]

    def read(self, offset: int, layout: str) -> tuple[int, ...]:
        self.file.seek(offset)
        return struct.unpack(self.order + layout, self.file.read(struct.calcsize(self.order + layout)))

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    @property
    def is_piped(self) -> bool:
        """It then has nothing but records."""
        return self.read(8, "Q") == (_PIPE_HEADER_SIZE,)

    def span_of_records(self) -> tuple[int, int]:
        if self.is_piped:
            return _PIPE_HEADER_SIZE, os.fstat(self.file.fileno()).st_size
        start, length = self.read(_DATA_SECTION_AT, "2Q")
        return start, start + length

    def records(self) -> Iterator[tuple[int, int, int]]:
        """The kind, start and length of each. One without a length reaches past the end."""
        start, end = self.span_of_records()
        while start < end:
            kind, _, length = self.read(start, _RECORD_HEADER)
            payload = self.read(start + 8, _RECORDS_WITH_PAYLOAD[kind])[0] if kind in _RECORDS_WITH_PAYLOAD else 0
            yield kind, start, (length := (length or end) + payload)
            start += length

    def features(self) -> list[tuple[int, int]]:
        """The start and length of each section that follows the records, as the table behind those has them."""
        count = 0 if self.is_piped else sum(word.bit_count() for word in self.read(_FEATURES_AT, "4Q"))
        table = self.read(self.span_of_records()[1], f"{2 * count}Q")
        return list(zip(table[::2], table[1::2], strict=True))


def require_whole(path: Path) -> None:
    """perf itself reads what is left of a cut file, and exits 0."""
    with path.open("rb") as file:
        try:
            is_whole = _stated_size(_Recording(file)) <= path.stat().st_size
        except (struct.error, OverflowError, OSError):
            is_whole = False
    if not is_whole:
        raise ValueError("this perf.data is cut or damaged. Copy it again, or record it again.")


def _stated_size(recording: _Recording) -> int:
    start, end = recording.span_of_records()
    if recording.is_piped:
        return start + sum(length for _, _, length in recording.records())
    if start == end:
        raise ValueError("perf is still writing this file, or was killed. Record it again, and end perf with Ctrl-C.")
    if recording.read(_FEATURES_AT, "Q")[0] & _FEATURE_STAT:
        raise ValueError("this holds the counts of `perf stat`, and no samples. Use `perf record -g`.")
    return max([end, *map(sum, recording.features())])


def repack(path: Path, repacked: Path) -> None:
    """Writes the same samples in compressed blocks that each fit one record. Raises ValueError for a damaged file.

    Stacks of random data make larger blocks, and perf gives up at a record that completes none.
    """
    require_whole(path)
    with path.open("rb") as file, repacked.open("wb") as output:
        recording = _Recording(file)
        (start, end), features = recording.span_of_records(), recording.features()
        file.seek(0)
        output.write(file.read(start))
        output.writelines(_repacked_records(recording))
        growth = output.tell() - end
        output.writelines(recording.pack("2Q", offset + growth, length) for offset, length in features)
        file.seek(end + 16 * len(features))
        shutil.copyfileobj(file, output)
        if not recording.is_piped:
            output.seek(_DATA_SECTION_AT)
            output.write(recording.pack("2Q", start, end - start + growth))


def _repacked_records(recording: _Recording) -> Iterator[bytes]:
    import zstandard

    unpacker, packer = zstandard.ZstdDecompressor().decompressobj(), zstandard.ZstdCompressor(level=1).compressobj()
    for kind, start, length in recording.records():
        if kind == _COMPRESSED_AND_PADDED:
            start, length = start + 16, recording.read(start + 8, "Q")[0]
        elif kind == _COMPRESSED:
            start, length = start + 8, length - 8
        recording.file.seek(start)
        contents = recording.file.read(length)
        if kind not in (_COMPRESSED, _COMPRESSED_AND_PADDED):
            yield contents
            continue
        try:
            events = unpacker.decompress(contents)
        except zstandard.ZstdError as error:
            raise ValueError(f"this perf.data is damaged ({error}). Record it again.") from error
        for offset in range(0, len(events), _FITS_A_RECORD):
            block = packer.compress(events[offset : offset + _FITS_A_RECORD])
            block += packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
            yield recording.pack(_RECORD_HEADER, _COMPRESSED, 0, 8 + len(block)) + block
