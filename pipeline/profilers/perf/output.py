"""Reads what export.sh writes."""

import re
from functools import cache

from pipeline.profile.findings import Finding
from pipeline.profile.model import GENERATED, KERNEL, RUNNABLE, UNKNOWN, WAITING, Function, Labels, Line, Profile, Stack
from pipeline.profilers.profiler import Reading

CLOCKS = {"cpu-clock", "task-clock"}

_OFF_CPU = {"waiting": WAITING, "runnable": RUNNABLE}
_FRAME = re.compile(r"\s*([0-9a-f]+) (.*?) \(([/\[].*|inlined)\)")
_UNWINDING_FAILED = "\tffffffffffffffff [unknown] ([unknown])"
_BEFORE_MAIN = {
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "__GI___clone3",
}
_TOWARDS_MAIN = "__libc_start_", "start_thread"
_MOST_LOST = 0.01
_RATIOS = {
    "instructions per cycle": ("instructions", "cycles", 1),
    "GHz": ("cycles", "task-clock", 1e-9),
    "branch misses (%)": ("branch-misses", "branches", 100),
    "cache misses (%)": ("cache-misses", "cache-references", 100),
    "page faults per CPU second": ("page-faults", "task-clock", 1),
    "context switches per CPU second": ("context-switches", "task-clock", 1),
}


def parse_stacks(text: str, lines_text: str = "") -> Reading:
    """Reads the samples as `fold_samples` adds them up, and the source lines that `find_hot_lines` adds."""
    *rows, lost_row, status_row = text.removesuffix("\n").split("\n")
    if status_row != "status 0":
        raise ValueError("perf could not read its own data")
    sources = {tuple(row.split("\t")[:2]): row.split("\t")[2] for row in lines_text.splitlines()}
    profile, units = Profile(), set()
    for row in rows:
        head, *frames = row.removesuffix(_UNWINDING_FAILED).split("\t")
        count, number, event, ids, name = head.split(" ", 4)
        event, thread = event_name(event), Labels(name.strip(), int(ids.partition("/")[2]))
        is_time = event in CLOCKS or event in _OFF_CPU
        units.add("seconds" if is_time else event)
        stack, weight = from_common_root(tuple(map(_frame, reversed(frames)))), int(number) / (1e9 if is_time else 1)
        if event in _OFF_CPU:
            profile.add(_outside_kernel(stack), weight, thread, kind=event)
            continue
        profile.add(stack or (Function(UNKNOWN, UNKNOWN),), weight, thread, samples=int(count))
        leaf = _FRAME.fullmatch(frames[0]) if sources and frames else None
        if leaf and (place := re.match(r"([^?].*):([1-9]\d*)", sources.get((leaf[3], leaf[1]), ""))):
            line = Line(stack[-1], place[1], int(place[2]))
            profile.loose_lines[line] = profile.loose_lines.get(line, 0) + weight
    if len(units) > 1:
        raise ValueError(f"it mixes several events ({', '.join(sorted(units))})")
    profile.unit = units.pop() if units else "seconds"

    reading = Reading(profile)
    lost = int(lost_row.removeprefix("lost "))
    if lost > _MOST_LOST * (lost + profile.samples):
        message = f"perf lost {lost} of {lost + profile.samples} samples."
        reading.findings.append(Finding("lost-samples", message, "Sample less often, or use call-graph: fp."))
    return reading


def parse_counts(text: str) -> Reading:
    """Only what was really counted: not what the machine lacks, nor the scheduler's events seen from user space."""
    counts: dict[str, float] = {}
    for value, unit, event, *_ in (row.split(";") for row in text.splitlines() if row.count(";") >= 3):
        name = event_name(event)
        is_blind = name in ("context-switches", "cpu-migrations") and event.endswith("u")
        if re.fullmatch(r"[\d.]+", value) and not is_blind:
            counts[name] = counts.get(name, 0) + float(value) * {"msec": 1e-3, "ns": 1e-9}.get(unit, 1)
    if not counts:
        return Reading(Profile())
    for name, (part, whole, scale) in _RATIOS.items():
        if part in counts and counts.get(whole):
            counts[name] = round(scale * counts[part] / counts[whole], 6)
    return Reading(Profile(metrics=counts), expects_functions=False)


def event_name(event: str) -> str:
    """Without its modifiers and, on hybrid processors, its kind of core: `cpu_core/cycles/u:` is `cycles`."""
    return re.sub(r"^cpu_\w+/([^/]+)/.*|(:[ukhpPGH]+)?:?$", r"\1", event)


def from_common_root(stack: Stack) -> Stack:
    """Unwinding reaches libc's first frames only now and then, which would split a flame graph in two."""
    while (
        len(stack) > 1 and stack[0].name.partition("@")[0] in _BEFORE_MAIN and stack[1].name.startswith(_TOWARDS_MAIN)
    ):
        stack = stack[1:]
    return stack


def _outside_kernel(stack: Stack) -> Stack:
    return tuple(frame for frame in stack if frame.module != KERNEL)


@cache
def _frame(text: str) -> Function:
    parts = _FRAME.fullmatch(text)
    if not parts:
        return Function(UNKNOWN, UNKNOWN)
    address, name, path = parts.groups()
    in_kernel = len(address) == 16 and address.startswith("ffff")
    return Function(name, KERNEL if in_kernel else module_name(path))


def module_name(path: str) -> str:
    """Generated code, and in a newer perf the vdso, go by files whose names differ from run to run."""
    name = path.removesuffix(" (deleted)").rpartition("/")[2]
    if re.fullmatch(r"perf-\d+\.map|\[JIT\] tid \d+", name):
        return GENERATED
    if name.startswith("perf-vdso.so-"):
        return "[vdso]"
    return KERNEL if name == "[kernel.kallsyms]" else name
