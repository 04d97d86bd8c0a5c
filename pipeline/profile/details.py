"""A profile by thread, by source line and by place of waiting."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from pipeline.profile.activity import is_system
from pipeline.profile.model import NOT_SAMPLED, OFF_CPU, RUNNABLE, UNKNOWN, WAITING, WAITING_FOR_GIL, Function, Profile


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
