"""Stacks in the compact form that the page reads, shortened where they would make it too large."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from pipeline.profile.model import Function, Profile
from pipeline.profile.naming import display_names

OMITTED = Function("[omitted]", "")
_FRAMES_KEPT_AT_EACH_END = (8, 4, 2, 1, 0)
_ROW_BYTES, _FRAME_BYTES = 20, 6

_Weights = dict[tuple[int, ...], float]
Row = tuple[int, tuple[int, ...], float]
"""A stack: the count of callers that it shares with the one before, its further frames, and its weight."""


class Frames:
    """Each frame is stored once, and named elsewhere by its index."""

    def __init__(self) -> None:
        self.indices: defaultdict[Function, int] = defaultdict(count().__next__)
        self._used: set[int] = set()

    def use(self, frame: Function) -> int:
        self._used.add(index := self.indices[frame])
        return index

    def use_indices(self, indices: Iterable[int]) -> None:
        self._used.update(indices)

    def is_used(self, frame: Function) -> bool:
        return self.indices.get(frame) in self._used

    def bytes_to_add(self, indices: set[int]) -> int:
        new = indices - self._used
        return sum(map(bytes_of, map(list(self.indices).__getitem__, new))) if new else 0

    def table(self) -> dict[int, tuple[str, str]]:
        """The name and the module of each frame that is in use."""
        names = display_names((one for one, index in self.indices.items() if index in self._used), shows_module=True)
        return {self.indices[function]: (name, function.module) for function, name in names.items()}


class Packed(NamedTuple):
    rows: list[Row]
    shortened: float
    """The weight of the stacks that have lost frames."""


def pack_stacks(profile: Profile, frames: Frames, room: int) -> Packed:
    """Past `room` bytes the lightest stacks lose their middle, so both ends and the sum of the weights stay right."""
    weights = {stack: weight for stack, weight in profile.numbered_stacks(frames.indices).items() if weight}
    rows, shortened = _rows(weights, frames, room), 0.0
    if rows is None:
        whole, light = _split(weights, list(frames.indices), room // 2)
        for kept in _FRAMES_KEPT_AT_EACH_END:
            cut, shortened = _without_middles(light, kept, frames.indices[OMITTED])
            if rows := _rows(whole | cut, frames, room if kept else math.inf):
                break
    frames.use_indices(_indices(rows or []))
    return Packed(rows or [], shortened)


def bytes_of(frame: Function) -> int:
    return len(frame.name) + len(frame.module) + 16


def short(weight: float) -> float:
    return float(f"{weight:.6g}")


def _rows(weights: _Weights, frames: Frames, room: float) -> list[Row] | None:
    """None as soon as it is clear that they don't fit."""
    rows, room = [], room - _ROW_BYTES * len(weights)
    previous: tuple[int, ...] = ()
    for stack in sorted(weights):
        shared = next(compress(count(), map(ne, previous, stack)), len(previous))
        if (room := room - _FRAME_BYTES * (len(stack) - shared)) < 0:
            return None
        rows.append((shared, stack[shared:], short(weights[stack])))
        previous = stack
    return rows if frames.bytes_to_add(_indices(rows)) <= room else None


def _indices(rows: list[Row]) -> set[int]:
    return set().union(*(further for _, further, _ in rows))


def _split(weights: _Weights, functions: list[Function], room: int) -> tuple[_Weights, _Weights]:
    """The heaviest stacks that fit, and the others."""
    whole: _Weights = {}
    named: set[int] = set()
    for stack in sorted(weights, key=weights.__getitem__, reverse=True):
        room -= _ROW_BYTES + _FRAME_BYTES * len(stack) + sum(bytes_of(functions[at]) for at in set(stack) - named)
        if room < 0:
            break
        whole[stack] = weights[stack]
        named.update(stack)
    return whole, {stack: weight for stack, weight in weights.items() if stack not in whole}


def _without_middles(weights: _Weights, kept: int, omitted: int) -> tuple[_Weights, float]:
    cut: _Weights = defaultdict(float)
    shortened = 0.0
    for stack, weight in weights.items():
        if len(stack) > 2 * kept:
            stack = (*stack[:kept], omitted, *stack[len(stack) - kept :])
            shortened += weight
        cut[stack] += weight
    return cut, shortened
