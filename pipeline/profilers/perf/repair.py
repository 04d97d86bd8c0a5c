"""Cuts a perf.data into pieces that perf reads rightly, quickly and in little memory. The recording stays as it is.

perf holds all of a recording in memory, and prints each frame of each sample. It gives up on stacks of random data,
which compress to blocks that span records. And it keeps a process's mappings past its exec, so libunwind seeks the
program's libc where its script's was.
"""

import shutil
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import zstandard

from pipeline.profilers.perf.recording import DATA_SECTION_AT, RECORD_HEADER, Recording, require_whole

_MMAP, _COMM, _SAMPLE, _MMAP2, _ROUND, _COMPRESSED, _COMPRESSED_AND_PADDED = 1, 3, 9, 10, 68, 81, 83
# Samples, losses, throttles and switches belong to one piece. All other records describe the processes for every piece.
_OF_ONE_PIECE = {2, 5, 6, _SAMPLE, 13, 14, 15}
_IN_USER_SPACE, _BY_EXEC = 2, 1 << 13
_ALL_OF_USER_SPACE = 0, 1 << 56
_FITS_A_RECORD = 60_000
_FIRST_FOLDED_PIECE, _FIRST_PIECE, _LARGEST_PIECE = 4 << 20, 64 << 20, 128 << 20
_MOST_FOLDED_BYTES = 40 << 20


def cut_into_pieces(path: Path, slot_seconds: float = 0) -> None:
    """Writes the pieces and the file `repaired` beside it. Raises ValueError for a damaged recording.

    With `slot_seconds`, the samples of one slot that have the same addresses become one.
    """
    require_whole(path)
    try:
        with path.open("rb") as file, TemporaryFile(dir=path.parent) as bodies:
            cutter = _Cutter(Recording(file), bodies, slot_seconds)
            cutter.write_pieces(path)
    except (zstandard.ZstdError, struct.error) as error:
        raise ValueError(f"this perf.data is damaged ({error}). Record it again.") from error
    path.with_name("repaired").write_text(f"samples {cutter.samples or ''}\n", encoding="utf-8")


class _Cutter:
    def __init__(self, recording: Recording, bodies: IO[bytes], slot_seconds: float) -> None:
        self.recording, self.bodies, self.slot_seconds = recording, bodies, slot_seconds
        self.header = struct.Struct(recording.order + RECORD_HEADER)
        self.shared: list[bytes] = []
        self.is_compressed = False
        self.samples = 0
        """How many there were, if they were folded."""

    def write_pieces(self, path: Path) -> None:
        recording, records = self.recording, self._own_records()
        fields = recording.foldable_fields() if self.slot_seconds else None
        # Folded samples are few but costly, so their first pieces are small, to keep all cores busy.
        lengths = list(
            self._write_bodies(
                self._fold(records, *fields) if fields else records, _FIRST_FOLDED_PIECE if fields else _FIRST_PIECE
            )
        )
        (start, end), features, shared = recording.span_of_records(), recording.features(), b"".join(self.shared)
        self.bodies.seek(0)
        for number, length in enumerate(lengths):
            with path.with_name(f"piece-{number:05}").open("wb") as piece:
                recording.file.seek(0)
                piece.writelines([recording.file.read(start), shared, self.bodies.read(length)])
                growth = piece.tell() - end
                piece.writelines(recording.pack("2Q", offset + growth, size) for offset, size in features)
                recording.file.seek(end + 16 * len(features))
                shutil.copyfileobj(recording.file, piece)
                if not recording.is_piped:
                    piece.seek(DATA_SECTION_AT)
                    piece.write(recording.pack("2Q", start, end - start + growth))

    def _write_bodies(self, records: Iterator[tuple[int, bytes]], size: int) -> Iterator[int]:
        """Yields the length of each. There is always a first."""
        is_last = False
        while not is_last:
            start, left, is_last = self.bodies.tell(), size, True
            packer, block = zstandard.ZstdCompressor(level=1).compressobj(), bytearray()
            for kind, record in records:
                if kind in _OF_ONE_PIECE:
                    block += record
                if len(block) > _FITS_A_RECORD:
                    left -= len(block)
                    self.bodies.writelines(self._packed(packer, block))
                    block.clear()
                    if left < 0:
                        is_last = False
                        break
            self.bodies.writelines(self._packed(packer, block))
            yield self.bodies.tell() - start
            size = min(_LARGEST_PIECE, size * 3 // 2)

    def _packed(self, packer: "zstandard.ZstdCompressionObj", block: bytearray) -> Iterable[bytes]:
        if not self.is_compressed:
            return [bytes(block)]
        parts = (block[at : at + _FITS_A_RECORD] for at in range(0, len(block), _FITS_A_RECORD))
        packed = (packer.compress(part) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for part in parts)
        return [self.header.pack(_COMPRESSED, 0, 8 + len(part)) + part for part in packed]

    def _own_records(self) -> Iterator[tuple[int, bytes]]:
        """Yields all records, and keeps the shared ones. Without the marks of rounds, perf sorts a whole piece."""
        for kind, record in self._unpacked():
            if kind not in _OF_ONE_PIECE and kind != _ROUND:
                self.shared.append(record + _unmapping(self.recording, record))
            yield kind, record

    def _unpacked(self) -> Iterator[tuple[int, bytes]]:
        recording, unpack_header = self.recording, self.header.unpack_from
        unpacker, data = zstandard.ZstdDecompressor().decompressobj(), b""
        for kind, start, length in recording.records():
            recording.file.seek(start)
            record = recording.file.read(length)
            if kind not in (_COMPRESSED, _COMPRESSED_AND_PADDED):
                yield kind, record
                continue
            self.is_compressed = True
            packed = record[8:] if kind == _COMPRESSED else record[16 : 16 + recording.unpack("Q", record, 8)[0]]
            data, at = data + unpacker.decompress(packed), 0
            while at + 8 <= len(data):
                kind, _, length = unpack_header(data, at)
                if length < 8:
                    raise ValueError("this perf.data is damaged. Record it again.")
                if at + length > len(data):
                    break
                yield kind, data[at : (at := at + length)]
            data = data[at:]

    def _fold(self, records: Iterator[tuple[int, bytes]], time_at: int, period_at: int) -> Iterator[tuple[int, bytes]]:
        """An address may mean other code after a new mapping, so no samples are folded across one."""
        number, slot = struct.Struct(f"{self.recording.order}Q"), round(self.slot_seconds * 1e9)
        firsts: dict[tuple[int, bytes, bytes], bytes] = {}
        periods: dict[tuple[int, bytes, bytes], int] = {}

        def flush() -> Iterator[tuple[int, bytes]]:
            for key, first in firsts.items():
                yield _SAMPLE, first[:period_at] + number.pack(periods[key]) + first[period_at + 8 :]
            firsts.clear()
            periods.clear()

        for kind, record in records:
            if kind == _SAMPLE:
                key = number.unpack_from(record, time_at)[0] // slot, record[:time_at], record[period_at + 8 :]
                firsts.setdefault(key, record)
                periods[key] = periods.get(key, 0) + number.unpack_from(record, period_at)[0]
                self.samples += 1
            else:
                yield kind, record
            if kind in (_MMAP, _MMAP2, _COMM) or len(firsts) * len(record) > _MOST_FOLDED_BYTES:
                yield from flush()
        yield from flush()


def _unmapping(recording: Recording, record: bytes) -> bytes:
    """To follow the record of an exec: a mapping of nothing over all earlier ones, by the same process at that time."""
    kind, flags, _ = recording.unpack(RECORD_HEADER, record)
    if kind != _COMM or not flags & _BY_EXEC:
        return b""
    process, origin = record[8:16], record[record.index(b"\0", 16) // 8 * 8 + 8 :]
    body = process + recording.pack("3Q", *_ALL_OF_USER_SPACE, 0) + b"[unknown]".ljust(16, b"\0") + origin
    return recording.pack(RECORD_HEADER, _MMAP, _IN_USER_SPACE, 8 + len(body)) + body
