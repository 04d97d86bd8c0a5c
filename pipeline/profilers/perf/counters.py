"""Reads what `perf stat` prints."""

import re
from typing import NamedTuple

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


class _Count(NamedTuple):
    event: str
    amount: float
    share: float
    """The part of the run in which it was counted. perf has scaled the amount up to the whole."""


def parse_counts(text: str) -> Reading:
    """Only what was really counted: not what the machine lacks, nor the scheduler's events seen from user space."""
    parts: dict[str, list[_Count]] = {}
    for value, unit, event, *rest in (row.split(";") for row in text.splitlines() if row.count(";") >= 3):
        name = event_name(event)
        is_blind = name in ("context-switches", "cpu-migrations") and event.endswith("u")
        if re.fullmatch(r"[\d.]+", value) and not is_blind:
            # With --repeat, the variance comes before the time and the share of it.
            _, share, *_ = *(field for field in rest if not field.endswith("%")), "", ""
            amount = float(value) * {"msec": 1e-3, "ns": 1e-9}.get(unit, 1)
            parts.setdefault(name, []).append(_Count(event, amount, float(share or 100) / 100))
    counts = {name: _combined(found) for name, found in parts.items()}
    if not counts:
        return Reading(Profile())
    for name, (part, whole, scale) in _RATIOS.items():
        if part in counts and counts.get(whole):
            counts[name] = round(scale * counts[part] / counts[whole], 6)
    return Reading(Profile(metrics=counts), expects_functions=False)


def _combined(counts: list[_Count]) -> float:
    """Each kind of core gives an estimate of the whole run, which counts by the time that was spent on that kind.

    Shares that add up to more than the run are those of counters side by side, as for a whole system, and so add up.
    """
    shares = sum(count.share for count in counts)
    if len({count.event.partition("/")[0] for count in counts if "/" in count.event}) < 2 or not 0 < shares <= 1.01:
        return sum(count.amount for count in counts)
    return round(sum(count.amount * count.share for count in counts) / shares)


def event_name(event: str) -> str:
    """Without its modifiers and, on hybrid processors, its kind of core: `cpu_core/cycles/u:` is `cycles`."""
    return re.sub(r"(:[ukhpPGH]+)?:?$", "", re.sub(r"^cpu_\w+/([^/]+)/.*", r"\1", event))
