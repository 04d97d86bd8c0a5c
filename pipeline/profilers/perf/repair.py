"""Rewrites a perf.data, with the same samples, around two faults of perf's own reader.

Stacks of random data compress to blocks that span records, and perf gives up at a record that completes none.
And perf keeps a process's mappings past its exec, so libunwind seeks the program's libc where its script's was.
"""

import shutil
import struct
from collections.abc import Iterator
from pathlib import Path

import zstandard

from pipeline.profilers.perf.recording import DATA_SECTION_AT, RECORD_HEADER, Recording, require_whole

_MMAP, _COMM, _COMPRESSED, _COMPRESSED_AND_PADDED = 1, 3, 81, 83
_IN_USER_SPACE, _BY_EXEC = 2, 1 << 13
_ALL_OF_USER_SPACE = 0, 1 << 56
_FITS_A_RECORD = 60_000


def repair(path: Path) -> None:
    """Replaces the file, or the link to it. Raises ValueError for a damaged one."""
    require_whole(path)
    repaired = path.with_name("perf.data.new")
    try:
        _rewrite(path, repaired)
        repaired.replace(path)
    except (zstandard.ZstdError, struct.error) as error:
        raise ValueError(f"this perf.data is damaged ({error}). Record it again.") from error
    finally:
        repaired.unlink(missing_ok=True)


def _rewrite(path: Path, repaired: Path) -> None:
    with path.open("rb") as file, repaired.open("wb") as output:
        recording = Recording(file)
        (start, end), features = recording.span_of_records(), recording.features()
        file.seek(0)
        output.write(file.read(start))
        output.writelines(_records(recording))
        growth = output.tell() - end
        output.writelines(recording.pack("2Q", offset + growth, length) for offset, length in features)
        file.seek(end + 16 * len(features))
        shutil.copyfileobj(file, output)
        if not recording.is_piped:
            output.seek(DATA_SECTION_AT)
            output.write(recording.pack("2Q", start, end - start + growth))


def _records(recording: Recording) -> Iterator[bytes]:
    unpacker, packer = zstandard.ZstdDecompressor().decompressobj(), zstandard.ZstdCompressor(level=1).compressobj()
    unfinished = b""
    for kind, start, length in recording.records():
        recording.file.seek(start)
        record = recording.file.read(length)
        if kind not in (_COMPRESSED, _COMPRESSED_AND_PADDED):
            yield record + _unmapping(recording, record)
            continue
        packed = record[8:] if kind == _COMPRESSED else record[16 : 16 + recording.unpack("Q", record, 8)[0]]
        inner, unfinished = _split(recording, unfinished + unpacker.decompress(packed))
        events = b"".join(event + _unmapping(recording, event) for event in inner)
        for offset in range(0, len(events), _FITS_A_RECORD):
            block = packer.compress(events[offset : offset + _FITS_A_RECORD])
            block += packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
            yield recording.pack(RECORD_HEADER, _COMPRESSED, 0, 8 + len(block)) + block


def _split(recording: Recording, data: bytes) -> tuple[list[bytes], bytes]:
    """The whole records, and the start of the next."""
    records, start = [], 0
    while start + 8 <= len(data) and (end := start + recording.unpack(RECORD_HEADER, data, start)[2]) <= len(data):
        if end < start + 8:
            raise ValueError("this perf.data is damaged. Record it again.")
        records.append(data[start:end])
        start = end
    return records, data[start:]


def _unmapping(recording: Recording, record: bytes) -> bytes:
    """To follow the record of an exec: a mapping of nothing over all earlier ones, by the same process at that time."""
    kind, flags, _ = recording.unpack(RECORD_HEADER, record)
    if kind != _COMM or not flags & _BY_EXEC:
        return b""
    process, origin = record[8:16], record[record.index(b"\0", 16) // 8 * 8 + 8 :]
    body = process + recording.pack("3Q", *_ALL_OF_USER_SPACE, 0) + b"[unknown]".ljust(16, b"\0") + origin
    return recording.pack(RECORD_HEADER, _MMAP, _IN_USER_SPACE, 8 + len(body)) + body
