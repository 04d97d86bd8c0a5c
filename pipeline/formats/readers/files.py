"""Tells by a file's content which reader it needs."""

import json
import re
from typing import NamedTuple

from pipeline.formats.readers.folded import is_folded, parse_folded
from pipeline.formats.readers.speedscope import is_from_py_spy, parse_speedscope, split_cases
from pipeline.formats.text import decode
from pipeline.profile.model import Profile

READABLE = "`import` reads perf.data, folded stacks, speedscope files, and VTune's reports and result directories."
_AGAIN = "With py-spy, record again with --format speedscope."


def _fold(tool: str, script: str) -> str:
    return f"this is text that {tool} printed. Fold it with FlameGraph's {script}, and import that."


_REFUSALS = {
    r"\A\s*\Z": f"the file is empty. {READABLE}",
    r"(?s)\A\s*<.{0,1000}<svg": f"this is a picture. Import the stacks that it was drawn from. {_AGAIN}",
    r'\A\s*[\[{](?s:.*)"ph"\s*:': f"this is a Chrome trace. Import what speedscope exports of it. {_AGAIN}",
    r"(?m)^\S.* \d+\.\d+: .*\n\s+[0-9a-f]+ .* \(.*\)\r?$|^# Samples: .* of event": (
        "this is text that perf printed. Import the perf.data itself, or fold its stacks."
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
    r"\AFlat profile:": "this is gprof's report, which has no stacks. Record the program with perf.",
}


class Profiles(NamedTuple):
    source: str
    """The profiler, or the format where that does not tell."""
    cases: list[tuple[dict[str, str], Profile]]


def read_file(data: bytes) -> Profiles | None:
    """Gives None for text of no known format. Raises ValueError, with the cause and what to do."""
    if data.startswith(b"\x1f\x8b"):
        raise ValueError(f"this is compressed, or a pprof file. Unpack it, or fold its stacks. {READABLE}")
    text = decode(data)
    if refusal := next((why for sign, why in _REFUSALS.items() if re.search(sign, text[:4000])), None):
        raise ValueError(refusal)
    if re.match(r'\s*\{\s*"', text):
        return _read_json(text)
    return Profiles("folded", [({}, parse_folded(text))]) if is_folded(text) else None


def _read_json(text: str) -> Profiles:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this JSON is cut or damaged: {error}. Copy it again.") from error
    if "shared" not in document or "profiles" not in document:
        raise ValueError("this JSON is not in speedscope's format. If speedscope opens it, import what that exports.")
    try:
        cases = [(params, parse_speedscope(part)) for params, part in split_cases(document)]
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        why = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"this speedscope file is damaged: {why}. Write it again.") from error
    return Profiles("py-spy" if is_from_py_spy(document) else "speedscope", cases)
