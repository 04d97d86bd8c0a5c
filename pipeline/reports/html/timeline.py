"""One run's samples by thread, region and time, from which the page draws the timeline and cuts parts of a profile."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from pipeline.profile.activity import activity, mpi_call
from pipeline.profile.model import NOT_SAMPLED, WAITS, Frame, Labels, Profile
from pipeline.profile.naming import unify
from pipeline.profile.threads import thread_of
from pipeline.reports.html.stacks import OMITTED, Frames, short

_MOST_THREADS = 512
_MOST_SLOTS = 128
_FEWEST_SLOTS = 8
_SAMPLE_BYTES = 6
_LEAST_STACK_BYTES = 12


class _Doing(NamedTuple):
    """A stack, and what a thread does in it. That stays known when the stack loses frames."""

    places: tuple[int, ...]
    activity: str
    state: str
    call: str


_Cell = tuple[int, int, int]
"""A thread, its open regions, and a slot."""
_Samples = dict[_Doing, dict[_Cell, float]]


def timeline_data(run: Profile, mean: Profile, frames: Frames, room: int) -> tuple[str, str]:
    """JSON that the page parses once the case is selected, and what had to be left out of it."""
    weights: dict[Labels, float] = defaultdict(float)
    for kind in run.counted_kinds:
        for sample, weight in run.values[kind].items():
            weights[sample.labels] += weight
    weights = {labels: weight for labels, weight in weights.items() if labels.thread != NOT_SAMPLED.name}
    if not weights or not (run.slot_seconds or len(weights) > 1):
        return "", ""
    if not run.all_functions() <= mean.all_functions():
        run = unify([mean, run])[1]
    threads, paths = _threads(weights), list(dict.fromkeys(labels.region for labels in weights))
    names = {thread: at for at, thread in enumerate(dict.fromkeys(threads.values()))}
    cells = {labels: (names[threads[labels]], paths.index(labels.region)) for labels in weights}
    places = [*run.frames, *map(Frame, WAITS.values()), Frame(OMITTED)]
    samples = _samples(run, cells)
    slots = 1 + max(slot for of_stack in samples.values() for *_, slot in of_stack)
    # A sleep at the end has no samples. The wall time of ranks also holds their launch, which is before the first slot.
    if run.slot_seconds and run.started and run.elapsed and all(rank is None for rank, _ in names):
        slots = max(slots, round(run.elapsed / run.slot_seconds))
    common = {"threads": list(names), "paths": paths, "intervals": _intervals(run, room // 8)}
    for kept, merged, lost in _ever_smaller(samples, slots, len(places) - 1, room):
        if _LEAST_STACK_BYTES * len(kept) > room:
            continue
        packed, used = _packed(kept, merged)
        functions = [frames.indices[places[at].function] for at in used]
        files = {file: at for at, file in enumerate(dict.fromkeys(_file(places[at]) for at in used))}
        time = {"slots": math.ceil(slots / merged), "slotSeconds": run.slot_seconds * merged}
        lines = [(one, files[_file(places[at])], places[at].line) for at, one in zip(used, functions, strict=True)]
        text = json.dumps(common | time | packed | {"places": lines, "files": list(files)}, separators=(",", ":"))
        if len(text) + frames.bytes_to_add(set(functions)) <= room:
            frames.use_indices(functions)
            limit = f"To keep the page small, the lightest stacks ({lost / run.total:.1%} of the run) are [omitted]."
            return text, limit if lost else ""
    return "", "To keep the page small, it has no timeline, and no thread, rank or region alone."


def _file(frame: Frame) -> str:
    return (frame.file or frame.function.file) if frame.line else ""


def _threads(weights: dict[Labels, float]) -> dict[Labels, tuple[int | None, str]]:
    """The rank and the name of each thread, in the order of their ids. The lightest of very many share a lane."""
    totals: dict[object, float] = defaultdict(float)
    names = {}
    for labels in sorted(weights, key=weights.__getitem__):
        totals[labels.rank, thread_of(labels)] += weights[labels]
        names[labels.rank, thread_of(labels)] = str(labels._replace(rank=None))
    kept = set(sorted(totals, key=totals.__getitem__)[-_MOST_THREADS:])
    return {
        one: (one.rank, names[key] if (key := (one.rank, thread_of(one))) in kept else "other threads")
        for one in sorted(weights, key=lambda one: (one.rank or 0, one.thread_id or 0, one.thread))
    }


def _samples(run: Profile, cells: dict[Labels, tuple[int, int]]) -> _Samples:
    stacks, functions = list(run.call_stacks), [frame.function for frame in run.frames]
    samples: _Samples = {}
    for kind in run.counted_kinds:
        by_stack: dict[int, dict[_Cell, float]] = defaultdict(lambda: defaultdict(float))
        for (stack, labels, slot), weight in run.values[kind].items():
            if labels in cells:
                by_stack[stack][*cells[labels], max(0, slot)] += weight
        end = (len(functions) + list(WAITS).index(kind),) if kind in WAITS else ()
        state = "running" if kind not in WAITS else "runnable" if kind == "runnable" else "waiting"
        for stack, weights in by_stack.items():
            named = tuple(map(functions.__getitem__, stacks[stack]))
            doing = activity(named)
            samples[_Doing(stacks[stack] + end, doing, state, mpi_call(named) if doing == "mpi" else "")] = weights
    return samples


def _ever_smaller(samples: _Samples, slots: int, omitted: int, room: int) -> Iterator[tuple[_Samples, int, float]]:
    """The samples, how many slots become one, and the weight that lost frames. Light stacks give way, then time."""
    merged = math.ceil(slots / _MOST_SLOTS)
    if _SAMPLE_BYTES * sum(map(len, samples.values())) + 20 * len(samples) < room:
        yield samples, merged, 0
    heaviest = sorted(samples, key=lambda doing: -sum(samples[doing].values()))
    for part, keeps_leaf in (2, True), (4, False):
        kept: _Samples = defaultdict(lambda: defaultdict(float))
        left, lost = room // part, 0.0
        for doing in heaviest:
            left -= 20 + 8 * len(doing.places) + _SAMPLE_BYTES * len(samples[doing])
            into = kept[doing if left > 0 else doing._replace(places=(omitted, *doing.places[-1:] * keeps_leaf))]
            for cell, weight in samples[doing].items():
                into[cell] += weight
                lost += weight * (left <= 0)
        yield kept, merged, lost
    while slots / (merged := 2 * merged) >= _FEWEST_SLOTS:
        yield kept, merged, lost


def _packed(samples: _Samples, merged: int) -> tuple[dict[str, object], list[int]]:
    """The samples as data.d.ts describes them, and the places that they use."""
    used: dict[int, int] = defaultdict(count().__next__)
    cells: dict[_Cell, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    doings: dict[tuple[str, ...], int] = defaultdict(count().__next__)
    stacks = []
    previous: tuple[int, ...] = ()
    for index, doing in enumerate(sorted(samples)):
        pairs = enumerate(zip(previous, doing.places, strict=False))
        shared = next((depth for depth, (one, other) in pairs if one != other), len(previous))
        stacks.append((doings[doing[1:]], shared, *(used[place] for place in doing.places[shared:])))
        previous = doing.places
        for (thread, path, slot), weight in samples[doing].items():
            cells[thread, path, slot // merged][index] += weight
    # Most weights are a few sampling intervals, so a place in a table is far shorter than the number.
    counts = Counter(weight for cell in cells.values() for weight in cell.values())
    weights: dict[float, int] = defaultdict(count().__next__)
    place = {weight: weights[short(weight)] for weight, _ in counts.most_common()}
    rows = [(*cell, *_flat((stack, place[one]) for stack, one in cells[cell].items())) for cell in sorted(cells)]
    return {"doings": list(doings), "stacks": stacks, "weights": list(weights), "cells": rows}, list(used)


def _flat(pairs: Iterable[tuple[float, float]]) -> list[float]:
    return [number for pair in pairs for number in pair]


def _intervals(run: Profile, room: int) -> list[tuple[str, int | None, list[float]]]:
    """When each region was open in each rank, for as many ranks as fit."""
    groups: dict[tuple[str, int | None], list[tuple[float, float]]] = defaultdict(list)
    for one in sorted(run.intervals, key=lambda one: (one.rank or 0, one.start)):
        groups[one.region, one.rank].append((round(one.start, 4), round(one.end, 4)))
    return [
        (region, rank, _flat(spans))
        for (region, rank), spans in groups.items()
        if (room := room - len(region) - 12 - 15 * len(spans)) > 0
    ]
