"""Reads the text that `perf script` prints, with its usual fields or with some of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, pairwise

from pipeline.profile.model import KERNEL, UNKNOWN, Frame, Function, Labels, Profile, Sample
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
# A comment, or a source line.
_PASSED_OVER = re.compile(r"#.*|  \S.* \(inlined\)|  (\S.*(:\d+|\[[0-9a-f]+\])|:0|\?\?:\?)( \(\w+( \d+)?\))*")
_CUT_FRAME = re.compile(r" +[0-9a-f]+ \S+ \([/\[][^)]*")
_LOST = re.compile(r"PERF_RECORD_LOST lost (\d+)")
_INLINED = "inlined"
_MOST_CACHED = 1 << 16


@dataclass
class _Sample:
    head: re.Match[str]
    frames: list[re.Match[str]] = field(default_factory=list)
    """The innermost first."""


def is_script_text(start: str) -> bool:
    lines = (line for line in start.splitlines() if not line.startswith("#"))
    return any((head := _HEAD.match(line)) and (head["event"] or not head["rest"].strip()) for line in lines)


def read_script_text(lines: Iterable[str]) -> dict[str, Reading]:
    """By event. Without the field `period`, the samples are only counted. Only distinct stacks take memory."""
    profiles: dict[str, Profile] = defaultdict(Profile)
    event_of, lost = lru_cache(plain_event), 0

    @lru_cache(_MOST_CACHED)
    def stack_index(event: str, frames: tuple[re.Match[str], ...]) -> int:
        return profiles[event].stack_index(tuple(map(profiles[event].frame_index, _stack(frames))))

    for sample in _samples(lines):
        head = sample.head
        if head["rest"].lstrip().startswith("PERF_RECORD_"):
            lost += sum(map(int, _LOST.findall(head["rest"])))
            continue
        event = event_of(head["event"] or "samples")
        profile, period = profiles[event], head["period"]
        profile.unit = "samples" if not period else "seconds" if event in CLOCKS else event
        labels = Labels(head["comm"], int(head["tid"]), int(head["pid"]) if head["pid"] else None)
        # With a stack, the rest of the first line is a tracepoint's text.
        stack = stack_index(event, tuple(sample.frames or filter(None, [_frame(head["rest"])])))
        profile.add_value(Sample(stack, labels, 0), int(period or 1) / (1e9 if profile.unit == "seconds" else 1))
        profile.samples += 1
    return {
        event: Reading(unify([profile])[0], lost_samples(lost, profile.samples))
        for event, profile in sorted(profiles.items())
    } or {"": Reading(Profile())}


@lru_cache(_MOST_CACHED)
def _frame(line: str) -> re.Match[str] | None:
    return _FRAME.fullmatch(line) if line.endswith(")") else None


def _samples(lines: Iterable[str]) -> Iterator[_Sample]:
    sample = None
    for number, (line, following) in enumerate(pairwise(map(str.rstrip, chain(lines, [""]))), 1):
        # With source lines, it is they that mark a frame as inlined.
        if following.endswith("(inlined)") and not line.endswith(")") and re.match(r"  \S", following):
            line += " (inlined)"
        if sample and (frame := _frame(line)):
            sample.frames.append(frame)
        elif (head := _HEAD.match(line)) and not _CUT_FRAME.fullmatch(head["rest"]):
            yield from [sample] if sample else ()
            sample = _Sample(head)
        elif sample and line and "PERF_RECORD_" not in sample.head["rest"] and not _PASSED_OVER.fullmatch(line):
            raise ValueError(
                f'line {number} is neither a sample nor a frame: "{line.strip()[:60]}". If the file is cut, '
                "copy it again. Else write it with plain `perf script >FILE`, or import the perf.data."
            )
    yield from [sample] if sample else ()


def _stack(lines: tuple[re.Match[str], ...]) -> list[Frame]:
    """Callers first. An inlined frame lacks its module, which is that of the frame around it at the same address."""
    frames, module, around = [], UNKNOWN, ""
    for address, symbol, path in (line.groups() for line in reversed(lines)):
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
