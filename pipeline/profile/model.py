"""The one model between every profiler and every report."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

UNKNOWN = "[unknown]"
KERNEL = "[kernel]"
GENERATED = "[generated code]"


class Frame(NamedTuple):
    """A function. Its module is a binary's base name, or a Python file."""

    name: str
    module: str


WAITING = Frame("[waiting]", KERNEL)
"""Ends the stack of a thread that sleeps or is blocked."""
RUNNABLE = Frame("[runnable]", KERNEL)
"""Ends the stack of a thread that waits for a core."""

Stack = tuple[Frame, ...]
"""Callers first, the running function last."""


class Line(NamedTuple):
    """A source line of a function."""

    frame: Frame
    file: str
    number: int


@dataclass(frozen=True)
class Function:
    name: str
    module: str
    self: float
    total: float

    @property
    def frame(self) -> Frame:
        return Frame(self.name, self.module)


@dataclass
class Profile:
    """Weights by thread and stack: seconds for a time analysis, else counts of the event that `unit` names."""

    unit: str = "seconds"
    samples: int = 0
    threads: dict[str, dict[Stack, float]] = field(default_factory=dict)
    lines: dict[Line, float] = field(default_factory=dict)
    """The self weight of the hottest lines."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The profiler's own figures for the whole run, under its own names."""
    function_metrics: dict[Frame, dict[str, float]] = field(default_factory=dict)

    def add(self, thread: str, stack: Stack, weight: float, samples: int = 1) -> None:
        stacks = self.threads.setdefault(thread, {})
        stacks[stack] = stacks.get(stack, 0) + weight
        self.samples += samples

    def add_line(self, line: Line, weight: float) -> None:
        self.lines[line] = self.lines.get(line, 0) + weight

    @property
    def total(self) -> float:
        return sum(sum(stacks.values()) for stacks in self.threads.values())

    def stacks(self) -> dict[Stack, float]:
        """The weight of each stack, over all threads."""
        weights: dict[Stack, float] = defaultdict(float)
        for stacks in self.threads.values():
            for stack, weight in stacks.items():
                weights[stack] += weight
        return weights

    def running_stacks(self) -> dict[Stack, float]:
        return {stack: weight for stack, weight in self.stacks().items() if stack[-1] not in (WAITING, RUNNABLE)}

    def frames(self) -> set[Frame]:
        return {frame for stacks in self.threads.values() for stack in stacks for frame in stack}

    def functions(self) -> list[Function]:
        """Every function, by falling self weight. A recursive one counts once in a stack."""
        own: dict[Frame, float] = defaultdict(float)
        total: dict[Frame, float] = defaultdict(float)
        for stack, weight in self.stacks().items():
            own[stack[-1]] += weight
            for frame in set(stack):
                total[frame] += weight
        functions = [Function(*frame, round(own[frame], 9), round(weight, 9)) for frame, weight in total.items()]
        return sorted(functions, key=lambda function: (-function.self, -function.total, function.name, function.module))


def top_functions(functions: list[Function], count: int = 50) -> list[Function]:
    """The first `count` by self and the first `count` by total, of functions that are sorted by self."""
    by_total = set(sorted(functions, key=lambda function: -function.total)[:count])
    return [function for rank, function in enumerate(functions) if rank < count or function in by_total]
