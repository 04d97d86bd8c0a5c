"""Reads the text that `perf script` prints, with its usual fields or with some of them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from pipeline.profile.model import KERNEL, UNKNOWN, Frame, Function, Labels, Profile
from pipeline.profile.naming import from_symbol, unify
from pipeline.profilers.perf.counters import CLOCKS
from pipeline.profilers.perf.samples import lost_samples, plain_event
from pipeline.profilers.perf.symbols import module_name
from pipeline.profilers.profiler import Reading

_HEAD = re.compile(
    r" *(?P<comm>\S.{0,63}?) +(?:(?P<pid>-?\d+)/)?(?P<tid>-?\d+) +(?:\[\d+\] +)?\d+\.\d+:"
    r"(?: +(?P<period>\d+)(?= +\S+:(?: |$)| *$))?(?: +(?P<event>[^\s:]\S*):(?= |$))?(?P<rest>.*)"
)
_FRAME = re.compile(r"\s*([0-9a-f]{1,16}) +(?:(\S.*?)(?:\+0x[0-9a-f]+)? )?\(((?:[/\[]|inlined|\w+\.\w).*)\)")
_SOURCE_LINE = re.compile(r"  (\S.*(:\d+|\[[0-9a-f]+\])|:0|\?\?:\?)( \(\w+( \d+)?\))*")
_CUT_FRAME = re.compile(r" +[0-9a-f]+ \S+ \([/\[][^)]*")
_INLINED = "inlined"


@dataclass
class _Sample:
    head: re.Match[str]
    lines: list[str] = field(default_factory=list)
    """Those of its frames, the innermost first."""


def is_script_text(start: str) -> bool:
    lines = (line for line in start.splitlines() if not line.startswith("#"))
    return any((head := _HEAD.match(line)) and (head["event"] or not head["rest"].strip()) for line in lines)


def read_script_text(text: str) -> dict[str, Reading]:
    """By event. Without the field `period`, the samples are only counted."""
    profiles: dict[str, Profile] = defaultdict(Profile)
    stack_of = cache(_stack)
    for sample in _samples(text):
        head = sample.head
        event = plain_event(head["event"] or "samples")
        profile, period = profiles[event], head["period"]
        profile.unit = "samples" if not period else "seconds" if event in CLOCKS else event
        labels = Labels(head["comm"], int(head["tid"]), int(head["pid"]) if head["pid"] else None)
        # With a stack, the rest of the first line is a tracepoint's text.
        stack = stack_of(tuple(sample.lines or [head["rest"]] * bool(_FRAME.fullmatch(head["rest"]))))
        profile.add(stack, int(period or 1) / (1e9 if profile.unit == "seconds" else 1), labels, samples=1)
    lost = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", text)))
    return {
        event: Reading(unify([profile])[0], lost_samples(lost, profile.samples))
        for event, profile in sorted(profiles.items())
    } or {"": Reading(Profile())}


def _samples(text: str) -> Iterator[_Sample]:
    sample, is_frame = None, cache(_FRAME.fullmatch)
    # With source lines, it is they that mark a frame as inlined.
    text = re.sub(r"(?<![)\r])(\r?\n)  \S.* \(inlined\)", r" (inlined)\1", text)
    for number, line in enumerate(map(str.rstrip, text.splitlines()), 1):
        if sample and is_frame(line):
            sample.lines.append(line)
        elif (head := _HEAD.match(line)) and not _CUT_FRAME.fullmatch(head["rest"]):
            yield from [sample] if sample else ()
            sample = None if head["rest"].lstrip().startswith("PERF_RECORD_") else _Sample(head)
        elif sample and line and not line.startswith("#") and not _SOURCE_LINE.fullmatch(line):
            raise ValueError(
                f'line {number} is neither a sample nor a frame: "{line.strip()[:60]}". If the file is cut, '
                "copy it again. Else write it with plain `perf script >FILE`, or import the perf.data."
            )
    yield from [sample] if sample else ()


def _stack(lines: tuple[str, ...]) -> list[Frame]:
    """Callers first. An inlined frame lacks its module, which is that of the frame around it at the same address."""
    frames, module, around = [], UNKNOWN, ""
    for address, symbol, path in (found.groups() for found in map(_FRAME.fullmatch, reversed(lines)) if found):
        is_inlined = path == _INLINED and address == around
        if path != _INLINED:
            module = KERNEL if len(address) == 16 and address.startswith("ffff") else module_name(path)
        elif not is_inlined:
            module = UNKNOWN
        # Unwinding marks its failure with a last frame of all ones.
        if address != "f" * 16:
            frames.append(Frame(from_symbol(symbol or UNKNOWN, module), inlined=is_inlined))
        around = address
    return frames or [Frame(Function(UNKNOWN, UNKNOWN))]
