"""Reads what `perf stat` prints."""

import re

from pipeline.profile.model import Profile
from pipeline.profilers.profiler import Reading

CLOCKS = {"cpu-clock", "task-clock"}
_RATIOS = {
    "instructions per cycle": ("instructions", "cycles", 1),
    "GHz": ("cycles", "task-clock", 1e-9),
    "branch misses (%)": ("branch-misses", "branches", 100),
    "cache misses (%)": ("cache-misses", "cache-references", 100),
    "page faults per CPU second": ("page-faults", "task-clock", 1),
    "context switches per CPU second": ("context-switches", "task-clock", 1),
}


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
