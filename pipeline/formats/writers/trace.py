"""Chrome's trace format, as Perfetto reads it: a process for each case and rank, and a track for each thread."""

import json
from collections.abc import Iterator
from typing import Any

from pipeline.formats.writers.stacks import Slots, by_thread_and_slot, distinct_names
from pipeline.profile.model import NOT_SAMPLED, Function, Profile, Stack
from pipeline.store.cases import CaseRuns

Event = dict[str, Any]


def write(title: str, cases: list[CaseRuns]) -> bytes:
    names, events = distinct_names(cases), []
    processes: dict[str, int] = {}
    tracks: dict[tuple[int, object], int] = {}

    def place(case: CaseRuns, rank: int | None, key: object, name: str) -> Event:
        process = (case.label or title) + ("" if rank is None else f", rank {rank}")
        if process not in processes:
            processes[process] = len(processes) + 1
            events.append({"ph": "M", "name": "process_name", "pid": processes[process], "args": {"name": process}})
        is_new = (processes[process], key) not in tracks
        ids = {"pid": processes[process], "tid": tracks.setdefault((processes[process], key), len(tracks) + 1)}
        events.extend([{"ph": "M", "name": "thread_name", **ids, "args": {"name": name}}] * is_new)
        return ids

    for case in cases:
        for region, start, end, entries, rank in case.profile.intervals:
            ids = place(case, rank, region, f"region {region}")
            events.append(_slice(region, max(0, start), max(0, end)) | ids | {"args": {"count": entries}})
        for labels, slots in by_thread_and_slot(case.profile).items():
            if labels.thread != NOT_SAMPLED.name:
                ids = place(case, labels.rank, labels, str(labels._replace(rank=None)))
                calls = sorted(_calls(_lay_out(case.profile, slots)), key=lambda call: call[:2])
                events += [_slice(names[function], start, end) | ids for start, _, end, function in calls]
    return json.dumps({"traceEvents": events}, separators=(",", ":")).encode()


def _slice(name: str, start: float, end: float) -> Event:
    return {"ph": "X", "name": name, "ts": round(start * 1e6), "dur": round(end * 1e6) - round(start * 1e6)}


def _lay_out(profile: Profile, slots: Slots) -> Iterator[tuple[float, Stack]]:
    """When each stack begins. The order within a slot is unknown, so its stacks stand side by side."""
    length, time = profile.slot_seconds, 0.0
    for slot, stacks in slots.items():
        if slot * length > time + 1e-9:
            yield time, ()
        time, whole = slot * length, sum(stacks.values()) or 1
        scale = length / whole if length and (whole > length or profile.unit != "seconds") else 1
        for stack, weight in sorted(stacks.items()):
            yield time, stack
            time += weight * scale
    yield time, ()


def _calls(changes: Iterator[tuple[float, Stack]]) -> Iterator[tuple[float, int, float, Function]]:
    """The start, depth and end of each."""
    running: list[tuple[float, Function]] = []
    for time, stack in changes:
        pairs = enumerate(zip(running, stack, strict=False))
        shared = next((depth for depth, ((_, old), new) in pairs if old != new), min(len(running), len(stack)))
        yield from ((start, depth, time, one) for depth, (start, one) in enumerate(running[shared:], shared))
        running[shared:] = [(time, function) for function in stack[shared:]]
