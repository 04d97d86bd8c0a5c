"""Tells by a file's content which reader it needs."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

from pipeline.errors import MALFORMED, describe
from pipeline.formats.readers.cprofile import is_cprofile, parse_cprofile
from pipeline.formats.readers.cpuprofile import parse_cpuprofile
from pipeline.formats.readers.folded import is_folded, parse_folded
from pipeline.formats.readers.speedscope import is_from_py_spy, parse_cases
from pipeline.formats.text import decode
from pipeline.profile.model import Profile

READABLE = (
    "`import` reads perf.data, the text of `perf script`, pprof, cProfile, .cpuprofile, folded stacks, speedscope "
    "files, and VTune's reports and result directories."
)
MAX_BYTES = 1_000_000_000
TOO_LARGE = (
    f"this is larger than {MAX_BYTES:,} bytes when unpacked. Only perf.data and the unpacked text of `perf script` "
    "may be. Record a shorter run, or at a lower rate."
)
_NO_STACKS = "cProfile keeps no stacks, so each function has its own and its cumulative time, but no callers"
_AGAIN = "With py-spy, record again with --format speedscope."


def _fold(tool: str, script: str) -> str:
    return f"this is text that {tool} printed. Fold it with FlameGraph's {script}, and import that."


_REFUSALS = {
    r"\A\s*\Z": f"the file is empty. {READABLE}",
    r"(?s)\A\s*<.{0,1000}<svg": f"this is a picture. Import the stacks that it was drawn from. {_AGAIN}",
    r'\A\s*[\[{](?s:.*)"ph"\s*:': f"this is a Chrome trace. Import what speedscope exports of it. {_AGAIN}",
    r"(?m)^\S.* \d+\.\d+: .*\n\s+[0-9a-f]+ .* \(.*\)\r?$|^# Samples: .* of event": (
        "this is text that perf printed. Import the perf.data itself, or the unpacked text of plain `perf script`."
    ),
    r"(?m)\A# callgrind format|^events: \w.*\n(?s:.*)^fn=|^creator: (callgrind|xdebug)": (
        "this is in callgrind's format, which has calls but no stacks. "
        "Open it in speedscope, which estimates them, and import what that exports."
    ),
    r"(?m)^[ \t]+\S+`[^;\n]*\n[ \t]+(\S+`[^;\n]*\n[ \t]+)?(\S+\+)?(0x[0-9a-f]+|\d+)\r?$": _fold(
        "DTrace", "stackcollapse.pl"
    ),
    r"(?m)^@\w*\[.*\n[ \t]+\S": _fold("bpftrace", "stackcollapse-bpftrace.pl"),
    r"(?m)^Full thread dump ": _fold("jstack", "stackcollapse-jstack.pl"),
    r"(?m)^ +ncalls +tottime +percall": "this is cProfile's table. Import the file of `python -m cProfile -o FILE`.",
    r"\AFlat profile:": "this is gprof's report, which has no stacks. Record the program with perf.",
}


class Profiles(NamedTuple):
    source: str
    """The profiler, or the format where that does not tell."""
    cases: list[tuple[dict[str, str], Profile]]
    notes: tuple[str, ...] = ()


def read_file(data: bytes) -> Profiles | None:
    """Gives None for text of no known format. Raises ValueError, with the cause and what to do."""
    if is_packed := data.startswith(b"\x1f\x8b"):
        with _reading("compressed"):
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    if is_cprofile(data):
        with _reading("cProfile"):
            return Profiles("cProfile", [({}, parse_cprofile(data))], (_NO_STACKS,))
    if found := _read_pprof(data) or _read_text(decode(data)):
        return found
    if is_packed:
        raise ValueError(f"this is compressed, and holds no whole pprof profile. Unpack it. {READABLE}")
    return None


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except (*MALFORMED, EOFError, OSError, zlib.error) as error:
        raise ValueError(f"this {kind} file is cut or damaged: {describe(error)}. Write it again.") from error


def _read_pprof(data: bytes) -> Profiles | None:
    if b"\x32\x00" not in data:  # The empty string, with which its table starts.
        return None
    from pipeline.formats.readers.pprof import decode_pprof, parse_pprof

    if not (message := decode_pprof(data)):
        return None
    if any(value < 0 for sample in message.sample for value in sample.value[:]):
        raise ValueError("it has negative values, as a difference of profiles does. Import both, and `compare`.")
    with _reading("pprof"):
        profile, notes = parse_pprof(message)
    return Profiles("pprof", [({}, profile)], notes)


def _read_text(text: str) -> Profiles | None:
    if refusal := next((why for sign, why in _REFUSALS.items() if re.search(sign, text[:4000])), None):
        raise ValueError(refusal)
    if re.match(r'\s*\{\s*"', text):
        return _read_json(text)
    return Profiles("folded", [({}, parse_folded(text))]) if is_folded(text) else None


def _read_json(text: str) -> Profiles:
    try:
        # Most of a profile is the same few numbers, which then take their memory only once.
        document = json.loads(text, parse_int=lru_cache(1 << 16)(int), parse_float=lru_cache(1 << 8)(float))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this JSON is cut or damaged: {error}. Copy it again.") from error
    if "nodes" in document and "startTime" in document:
        with _reading(".cpuprofile"):
            return Profiles("cpuprofile", [({}, parse_cpuprofile(document))])
    if "shared" not in document or "profiles" not in document:
        raise ValueError("this JSON is not in speedscope's format. If speedscope opens it, import what that exports.")
    with _reading("speedscope"):
        cases = parse_cases(document)
    return Profiles("py-spy" if is_from_py_spy(document) else "speedscope", cases)
