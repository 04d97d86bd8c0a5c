"""A profile by thread and by source line."""

import heapq
from dataclasses import dataclass

from pipeline.profile.model import RUNNABLE, WAITING, Profile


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


def thread_times(profile: Profile) -> list[ThreadTimes]:
    """The busiest first."""
    threads = []
    for name, stacks in profile.threads.items():
        waiting, runnable = (sum(stacks[stack] for stack in stacks if stack[-1] == off) for off in (WAITING, RUNNABLE))
        running = max(0, sum(stacks.values()) - waiting - runnable)
        threads.append(ThreadTimes(name, *(round(time, 9) for time in (running, waiting, runnable))))
    return sorted(threads, key=lambda thread: (-thread.running, thread.name))


def hot_lines(profile: Profile, count: int = 20) -> list[HotLine]:
    hottest = heapq.nlargest(count, profile.lines.items(), key=lambda item: (item[1], item[0]))
    return [HotLine(*frame, file, number, round(weight, 9)) for (frame, file, number), weight in hottest]
