"""Gives py-spy's samples their times.

The raw recording tells how long each stack ran. A second, sparser one tells when each thread was in which stack. A
stack's samples are spread over those moments, and those of a stack that the trace missed over its nearest caller's.
What a thread has no time for in a slot then moves to the other slots of its callers.
"""

import json
import math
import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.formats.readers.folded import read_thread
from pipeline.formats.readers.frames import Place, Row
from pipeline.profile.model import Labels
from pipeline.profilers.py_spy.waits import python_part
from pipeline.store.facts import Facts, read_log

_Thread = tuple[int | None, int | None]
_Stack = tuple[Place, ...]
_Cell = tuple[int, tuple[str, ...]]
"""A slot and the open regions."""
_Cells = dict[_Cell | None, float]
"""Seconds by cell. None is all that lies outside the window."""

_SLACK = 0.1
"""py-spy samples at random moments, so a full slot may have this much more than its length."""
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass(eq=False)
class _Node:
    """A stack, and the seconds that it was seen in each cell."""

    own: _Cells = field(default_factory=dict)
    callees: dict[Place, "_Node"] = field(default_factory=dict)

    @cached_property
    def total(self) -> _Cells:
        cells, nodes = _Cells(), [self]
        for node in nodes:
            _add(cells, node.own)
            nodes += node.callees.values()
        return cells

    @cached_property
    def seconds(self) -> float:
        return sum(self.total.values())

    def add(self, stack: _Stack, cells: _Cells) -> None:
        node = self
        for place in stack:
            node = node.callees.get(place) or node.callees.setdefault(place, _Node())
        _add(node.own, cells)

    def path(self, stack: _Stack) -> list["_Node"]:
        """The root, and the stack's frames as far as they were seen."""
        nodes = [self]
        for place in stack:
            if place not in nodes[-1].callees:
                break
            nodes.append(nodes[-1].callees[place])
        return nodes


class _Dealt(NamedTuple):
    """Some of a row's samples."""

    row: Row
    cell: _Cell
    weight: float
    path: list[_Node]


class Timeline:
    def __init__(self, trace: str, origin: float, interval: float, folder: Path, facts: Facts) -> None:
        assert facts.timing
        self.started, ended = facts.marks.span or (facts.timing.started, facts.timing.started + facts.timing.elapsed)
        self.slot_seconds = 2 ** math.ceil(math.log2(max(ended - self.started, 0.5) / 64))
        self._last_slot = int((ended - self.started) / self.slot_seconds)
        self._interval, self._marks = interval, facts.marks
        self._times, self._labels = _read_changes(folder / "raw/changes")
        self._stays: dict[_Thread, list[tuple[float, _Stack]]] = defaultdict(list)
        self._ended = origin
        for seconds, thread, stack in _replay(trace):
            self._ended, stays = origin + seconds, self._stays[thread]
            if stack is not None and (not stays or stays[-1][1] != stack):
                stays.append((self._ended, stack))
        self.is_whole = ended - self._ended < max(1, 0.1 * (ended - self.started))

    def spread(self, rows: Sequence[Row], grain: float) -> Iterator[Row]:
        """The rows within the window, by slot and region. `grain` is the weight of one sample."""
        weights: dict[_Thread, dict[_Stack, float]] = defaultdict(lambda: defaultdict(float))
        for row in rows:
            weights[_thread(row.labels)][python_part(row.stack)] += row.weight
        trees, anyone, rooms = defaultdict[_Thread, _Node](_Node), _Node(), defaultdict[_Thread, _Cells](dict)
        for thread in self._stays:
            for stack, cells in self._cells_of(thread, weights[thread]).items():
                trees[thread].add(stack, cells)
                anyone.add(stack, cells)
                _add(rooms[thread], cells, self._busy_share(sum(cells.values()), weights[thread][stack]))
        dealt: dict[_Thread, list[_Dealt]] = defaultdict(list)
        for number, row in enumerate(rows):
            stack, thread = python_part(row.stack), _thread(row.labels)
            own = trees[thread].path(stack)
            # A thread may have been too short for the trace, while others did the same work.
            path = own if own[1:] else anyone.path(stack)
            is_seen = len(path) > len(stack) and bool(path[-1].own)
            # A stack that has nothing in common with the trace ran before that had attached.
            cells = {self._cell(0): 1.0} if not path[1:] else path[-1].own if is_seen else path[-1].total
            for cell, weight in _deal(row.weight, grain, cells, number * _GOLDEN_RATIO % 1):
                if cell:
                    dealt[thread].append(_Dealt(row, cell, weight, own))
        for thread, of_thread in dealt.items():
            for row, (slot, region), weight, _ in self._level(of_thread, rooms[thread], grain):
                yield row._replace(labels=row.labels._replace(region=region), weight=weight, slot=slot)

    def _level(self, dealt: list[_Dealt], room: _Cells, grain: float) -> Iterator[_Dealt]:
        """By chance the trace sees one stack too briefly and another too long, which would give heaps and gaps."""
        free, near = defaultdict(float, room), cache(self._near)
        for one in dealt:
            free[one.cell] -= one.weight
        # Those move first whose times rest on the fewest of their frames.
        for one in sorted(dealt, key=lambda one: len(one.path) - len(one.row.stack)):
            left = max(1, round(one.weight / grain))
            sample = one.weight / left
            while left and -free[one.cell] > _SLACK * room.get(one.cell, 0) + grain / 2:
                well_seen = next((node for node in one.path[::-1] if node.seconds > 4 * self._interval), one.path[0])
                cell = max(near(well_seen, one.cell[1]), key=free.__getitem__, default=one.cell)
                if free[cell] < grain / 2:
                    break
                free[one.cell], free[cell], left = free[one.cell] + sample, free[cell] - sample, left - 1
                yield one._replace(cell=cell, weight=sample)
            if left:
                yield one._replace(weight=sample * left)

    def _near(self, node: _Node, region: tuple[str, ...]) -> list[_Cell]:
        """The cells of the region in which the node was seen, or may have been missed."""
        reach = round(2 * self._interval / self.slot_seconds)
        slots = {cell[0] + step for cell in node.total if cell for step in range(-reach, reach + 1)}
        return [(slot, region) for slot in sorted(slots)]

    def _busy_share(self, seen: float, sampled: float) -> float:
        """A stack that was seen for longer than it ran was waiting, unless the trace's random intervals explain it."""
        chance = 4 * self._interval + 3 * math.sqrt(2 * self._interval * sampled)
        return sampled / seen if seen > sampled + chance else 1

    def _cells_of(self, thread: _Thread, weights: dict[_Stack, float]) -> dict[_Stack, _Cells]:
        found: dict[_Stack, _Cells] = defaultdict(lambda: defaultdict(float))
        stays = self._stays[thread]
        for (start, stack), (end, _) in zip(stays, [*stays[1:], (0, ())], strict=False):
            if not end:
                # The trace does not tell when a thread has ended, so its last stay lasts as long as it has samples.
                end = start + max(self._interval, weights[stack] - sum(found[stack].values()))
                end = min(end, max(self._ended, start + self._interval))
            # The thread has left the stack a little before the trace shows it.
            sure = max(0, end - start - 3 * self._interval)
            count = 1 + int((end - start) / min(self._interval, self.slot_seconds / 8))
            for step in range(count):
                early, late = (self._cell(start + length * step / count) for length in (sure, end - start))
                # That decides the regions. Within them the stay fills all its slots, or the timeline would have holes.
                found[stack][late if early and late and early[1] == late[1] else early] += (end - start) / count
        return found

    def _cell(self, time: float) -> _Cell | None:
        label = self._labels[max(0, bisect_right(self._times, time) - 1)] if self._times else ""
        slot = min(self._last_slot, max(0, int((time - self.started) / self.slot_seconds)))
        return None if label == "-" else (slot, self._marks.path(label))


def read_timeline(folder: Path, facts: Facts, interval: float) -> Timeline | None:
    """None if py-spy has left no whole trace, or it does not fit the marks."""
    trace = read_log(folder, "raw/timeline.json")
    origin = re.match(r"\[(\S+) DEBUG", read_log(folder, "raw/timeline.log"))
    if not origin or not facts.timing or not trace.endswith("]\n"):
        return None
    began = datetime.fromisoformat(origin[1]).timestamp()
    # A clock of whole seconds can't be held against the trace's.
    if not re.match(r"\d+[.,]\d", facts.noted["start"]):
        if facts.marks.span:
            return None
        facts = replace(facts, timing=replace(facts.timing, started=began))
    timeline = Timeline(trace, began, interval, folder, facts)
    return timeline if timeline.is_whole else None


def _add(cells: _Cells, further: _Cells, share: float = 1) -> None:
    for cell, seconds in further.items():
        cells[cell] = cells.get(cell, 0) + seconds * share


def _thread(labels: Labels) -> _Thread:
    return labels.process, labels.thread_id


def _read_changes(path: Path) -> tuple["array[float]", list[str]]:
    times, labels, known = array("d"), [], dict[str, str]()
    if path.exists():
        with path.open(encoding="ascii") as lines:
            for time, label in map(str.split, lines):
                times.append(float(time))
                labels.append(known.setdefault(label, label))
    return times, labels


def _events(trace: str) -> Iterator[dict[str, Any]]:
    """One at a time, since all of them would take ten times the memory of their text."""
    decode, at = json.JSONDecoder().raw_decode, 0
    while trace[at + 1] == "{":
        event, at = decode(trace, at + 1)
        yield event


def _replay(trace: str) -> Iterator[tuple[float, _Thread, _Stack | None]]:
    """Each change of a stack. The last events close all of them, and give None.

    Forked processes have threads of one id, and py-spy writes the changes as if those were one thread.
    """
    stacks: dict[int, list[Place]] = defaultdict(list)
    places: dict[Place, Place] = {}
    for (time, process, key), events in groupby(
        _events(trace), lambda event: (event["ts"], event["pid"], event["tid"])
    ):
        stack = stacks[key]
        for event in events:
            if event["ph"] == "B":
                place = Place(event["name"], event["args"]["filename"], event["args"]["line"] or 0)
                stack.append(places.setdefault(place, place))
            elif stack:
                stack.pop()
        # The frames without a file stand for the processes and the thread.
        roots = [place.name for place in stack if not place.file]
        labels = read_thread(roots[-1], process) if roots else None
        yield time / 1e6, _thread(labels or Labels()), python_part(tuple(stack)) if labels else None


def _deal(weight: float, grain: float, cells: _Cells, phase: float) -> Iterable[tuple[_Cell | None, float]]:
    """Deals out whole samples, so that a rare stack does not become a sliver in every slot."""
    count, whole = max(1, round(weight / grain)), sum(cells.values())
    seen, dealt = 0.0, 0
    for place, (cell, seconds) in enumerate(cells.items(), 1):
        seen += seconds
        due = count if place == len(cells) else min(count, int(count * seen / whole + phase))
        if due > dealt:
            yield cell, weight * (due - dealt) / count
            dealt = due
