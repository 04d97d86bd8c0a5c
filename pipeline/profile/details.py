"""A profile by thread, by source line and by place of waiting."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from pipeline.profile.activity import is_system
from pipeline.profile.model import (
    NOT_SAMPLED,
    OFF_CPU,
    RUNNABLE,
    UNKNOWN,
    WAITING,
    WAITING_FOR_GIL,
    Function,
    Profile,
    Stack,
)
from pipeline.profile.naming import display_names


@dataclass(frozen=True)
class ThreadTimes:
    """Only the analysis `threading` sees a thread that is off the processor."""

    name: str
    running: float
    waiting: float
    runnable: float


@dataclass(frozen=True)
class HotLine:
    function: str
    module: str
    file: str
    line: int
    self: float


@dataclass(frozen=True)
class Wait:
    """The innermost function outside the system's libraries in which threads slept, and for how long."""

    function: str
    module: str
    seconds: float


@dataclass(frozen=True)
class StackEnd:
    """The last few functions of some stacks, callers first, and the weight of those stacks."""

    functions: list[str]
    weight: float


def largest_stack_ends(profile: Profile, count: int = 4, depth: int = 4) -> list[StackEnd]:
    """Many programs allocate all through one function of their own, so only its callers tell what the bytes are for."""
    functions, stacks = [frame.function for frame in profile.frames], list(profile.call_stacks)
    ends: dict[Stack, float] = defaultdict(float)
    for sample, weight in profile.values[profile.main_kind].items():
        ends[tuple(map(functions.__getitem__, stacks[sample.stack][-depth:]))] += weight
    largest = [end for end in heapq.nlargest(count, ends, key=ends.__getitem__) if ends[end] > 0.05 * profile.total]
    names = display_names({function for end in largest for function in end})
    return [StackEnd([names[function] for function in end], ends[end]) for end in largest]


def longest_waits(profile: Profile, count: int = 5) -> list[Wait]:
    waits: dict[Function, float] = defaultdict(float)
    for stack, weight in profile.stacks_by(lambda sample: None, ["waiting"]).get(None, {}).items():
        if place := next((one for one in reversed(stack) if not is_system(one) and one.name != UNKNOWN), None):
            waits[place] += weight
    longest = heapq.nlargest(count, waits, key=waits.__getitem__)
    return [Wait(place.name, place.module, round(waits[place], 9)) for place in longest]


def thread_times(profile: Profile) -> list[ThreadTimes]:
    """The busiest first."""
    threads = []
    for name, stacks in profile.threads.items():
        waits = {end: sum(weight for stack, weight in stacks.items() if stack[-1] == end) for end in OFF_CPU}
        running, waiting = max(0, sum(stacks.values()) - sum(waits.values())), waits[WAITING] + waits[WAITING_FOR_GIL]
        if name != NOT_SAMPLED.name:
            threads.append(ThreadTimes(name, *(round(time, 9) for time in (running, waiting, waits[RUNNABLE]))))
    return sorted(threads, key=lambda thread: (-thread.running, thread.name))


def hot_lines(profile: Profile, count: int = 20) -> list[HotLine]:
    hottest = heapq.nlargest(count, profile.lines.items(), key=lambda item: (item[1], item[0]))
    return [
        HotLine(frame.name, frame.module, file, number, round(weight, 9)) for (frame, file, number), weight in hottest
    ]
