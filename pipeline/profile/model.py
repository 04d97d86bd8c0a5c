"""The one model between every profiler and every report. Like pprof's, it stores each frame and each stack once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, TypeVar

from pipeline.grouping import add_up

UNKNOWN = "[unknown]"
KERNEL = "[kernel]"
GENERATED = "[generated code]"


class Function(NamedTuple):
    """A function stays the same across builds, checkouts and virtual environments, so that results compare."""

    name: str
    """The name to show. `naming.unify` lengthens it where two functions would look alike."""
    module: str
    """A binary's base name, or a Python file from its project or package on."""
    file: str = ""
    """The source file, relative to the project if it lies there."""
    signature: str = ""
    """What tells it from its namesakes in that file, such as the full name with its parameters."""


class Frame(NamedTuple):
    function: Function
    line: int = 0
    inlined: bool = False
    file: str = ""
    """The file of the line, where that is not the function's own, as in a macro."""


class Labels(NamedTuple):
    """Where a sample was taken."""

    thread: str = "all"
    """The thread's name."""
    thread_id: int | None = None
    process: int | None = None
    rank: int | None = None
    region: tuple[str, ...] = ()
    """The regions that were open in its rank, outermost first."""

    def __str__(self) -> str:
        thread = self.thread if self.thread_id is None else f"{self.thread} ({self.thread_id})"
        return thread if self.rank is None else f"rank {self.rank}: {thread}"


class Sample(NamedTuple):
    """All samples that are alike. Their values are added up."""

    stack: int
    """An index into the profile's `call_stacks`."""
    labels: Labels
    slot: int
    """The stretch of the run that it fell in, counted from the profile's `started`."""


class Interval(NamedTuple):
    """When a region was open, in seconds from the profile's `started`. Neighbours that are very close are one."""

    region: str
    start: float
    end: float
    entries: int
    """How often the region was entered in it."""
    rank: int | None = None


class Line(NamedTuple):
    """A source line of a function."""

    function: Function
    file: str
    number: int


class Site(NamedTuple):
    """An instruction at which samples found a thread."""

    symbol: str
    """The module and the start of the symbol that holds it."""
    offset: int
    frames: tuple[Frame, ...]
    """The symbol's function, and those that are inlined there."""
    labels: Labels

    def renamed(self, names: Mapping[Function, Function]) -> "Site":
        frames = (one._replace(function=names.get(one.function, one.function)) for one in self.frames)
        return self._replace(frames=tuple(frames))


Stack = tuple[Function, ...]
"""Callers first, the running function last."""

NOT_SAMPLED = Function("[not sampled]", "")
"""The CPU time that no sample saw."""
OTHERS = Function("[Others]", UNKNOWN)
"""The sum of the functions that an imported report does not list."""
WAITING = Function("[waiting]", KERNEL)
RUNNABLE = Function("[runnable]", KERNEL)
WAITING_FOR_GIL = Function("[waiting for the GIL]", "")

RUNNING = "running"
"""The kind of value that every profile has but those of memory: CPU time, or the count of an event."""
WAITS = {"waiting": WAITING, "runnable": RUNNABLE, "gil": WAITING_FOR_GIL}
"""The kinds of time off the processor, each with the function that ends its stacks in a report."""
OFF_CPU = frozenset(WAITS.values())
MEMORY = {"peak": "bytes held at the peak", "allocated": "bytes allocated", "leaked": "bytes leaked"}
"""The kinds of bytes, each with its meaning. They don't add up, so a profile's figures are of the first that it has."""

CUMULATIVE = "cumulative time (s)"
"""The metric of a function that is its total, from a source that has no stacks to add it up from."""

_MOST_SAMPLES = 100_000
_Group = TypeVar("_Group")


@dataclass(frozen=True)
class FunctionCost:
    name: str
    module: str
    self: float
    total: float
    file: str = ""
    signature: str = ""

    @property
    def function(self) -> Function:
        return Function(self.name, self.module, self.file, self.signature)


@dataclass
class Profile:
    unit: str = "seconds"
    """What the running values count: seconds, bytes, or an event."""
    samples: int = 0
    """How many samples were taken, or 0 if that is unknown."""
    frames: dict[Frame, int] = field(default_factory=dict)
    call_stacks: dict[tuple[int, ...], int] = field(default_factory=dict)
    """Each is the indices of its frames, callers first. Both tables map an entry to its place."""
    values: dict[str, dict[Sample, float]] = field(default_factory=dict)
    """The samples' values by kind: RUNNING and those of WAITS, or else those of MEMORY."""
    slot_seconds: float = 0
    """The length of a slot, or 0 if the profile has no time."""
    started: float = 0
    """When slot 0 began, in seconds since 1970. If this is 0, slot 0 is that of the first sample."""
    intervals: list[Interval] = field(default_factory=list)
    elapsed: float | None = None
    cpu_time: float | None = None
    loose_lines: dict[Line, float] = field(default_factory=dict)
    """The self weight of lines, from a source that tells them apart from the stacks."""
    instructions: dict[Site, float] = field(default_factory=dict)
    """The running weight at the instructions of the hottest symbols."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The profiler's own figures for the whole run, under its own names."""
    function_metrics: dict[Function, dict[str, float]] = field(default_factory=dict)
    format_1: bool = False
    """Whether it was stored in format 1, which knew neither inlined functions nor unsampled time."""

    def frame_index(self, frame: Frame) -> int:
        return self.frames.setdefault(frame, len(self.frames))

    def stack_index(self, frames: tuple[int, ...]) -> int:
        return self.call_stacks.setdefault(frames, len(self.call_stacks))

    def add_value(self, sample: Sample, weight: float, kind: str = RUNNING) -> None:
        values = self.values.setdefault(kind, {})
        values[sample] = values.get(sample, 0) + weight

    def add(
        self,
        stack: Iterable[Function | Frame],
        weight: float,
        labels: Labels = Labels(),  # noqa: B008 (it is immutable)
        *,
        samples: int = 0,
        slot: int = 0,
        kind: str = RUNNING,
    ) -> None:
        frames = (one if isinstance(one, Frame) else Frame(one) for one in stack)
        self.add_value(Sample(self.stack_index(tuple(map(self.frame_index, frames))), labels, slot), weight, kind)
        self.samples += samples

    def absorb(self, other: "Profile", relabel: Callable[[Sample], tuple[Labels, int]], scale: float = 1) -> None:
        """Adds another profile's values. `relabel` gives each of its samples the labels and the slot for this one."""
        frames = list(map(self.frame_index, other.frames))
        is_same = frames == list(range(len(frames)))
        stacks = [
            self.stack_index(one if is_same else tuple(map(frames.__getitem__, one))) for one in other.call_stacks
        ]
        for kind, values in other.values.items():
            sums = self.values.setdefault(kind, {})
            for sample, weight in values.items():
                sample = Sample(stacks[sample.stack], *relabel(sample))
                sums[sample] = sums.get(sample, 0) + weight * scale
        for line, weight in other.loose_lines.items():
            self.loose_lines[line] = self.loose_lines.get(line, 0) + weight * scale
        for site, weight in other.instructions.items():
            site = site._replace(labels=relabel(Sample(0, site.labels, 0))[0])
            self.instructions[site] = self.instructions.get(site, 0) + weight * scale
        self.samples += other.samples

    def within(self, region: str) -> "Profile":
        """The part that was sampled while the region was open, with the regions inside it."""
        return self.where(lambda labels: region in labels.region)

    def where(self, is_kept: Callable[[Labels], bool]) -> "Profile":
        """The part that was sampled under such labels, as in one thread or rank."""
        values = {
            kind: {sample: weight for sample, weight in values.items() if is_kept(sample.labels)}
            for kind, values in self.values.items()
        }
        sites = {site: weight for site, weight in self.instructions.items() if is_kept(site.labels)}
        part = replace(self, values=values, instructions=sites, loose_lines={}, elapsed=None, cpu_time=None)
        part.samples = round(self.samples * part.total / (self.total or 1))
        return part

    def renamed(self, names: Mapping[Function, Function]) -> "Profile":
        """A copy in which some functions stand for others."""
        return self.with_frames(lambda frame: frame._replace(function=names.get(frame.function, frame.function)), names)

    def with_frames(
        self, change: Callable[[Frame], Frame | None], names: Mapping[Function, Function] | None = None
    ) -> "Profile":
        """A copy in which each frame is replaced, or left out. `names` renames what is known beside the stacks."""
        copy, names = replace(self, frames={}, call_stacks={}, values={}, loose_lines={}), names or {}
        frames = [copy.frame_index(frame) if frame else -1 for frame in map(change, self.frames)]
        kept = (tuple(map(frames.__getitem__, stack)) for stack in self.call_stacks)
        stacks = [copy.stack_index(tuple(at for at in one if at >= 0) if -1 in one else one) for one in kept]
        for kind, values in self.values.items():
            copy.values[kind] = {}
            for (stack, labels, slot), weight in values.items():
                copy.add_value(Sample(stacks[stack], labels, slot), weight, kind)
        for line, weight in self.loose_lines.items():
            line = line._replace(function=names.get(line.function, line.function))
            copy.loose_lines[line] = copy.loose_lines.get(line, 0) + weight
        copy.instructions = {site.renamed(names): weight for site, weight in self.instructions.items()}
        copy.function_metrics = {names.get(one, one): metrics for one, metrics in self.function_metrics.items()}
        return copy

    def coarsen(self) -> None:
        """Doubles the slots until the profile is small, so that its size does not grow with the run."""
        while self.slot_seconds and sum(map(len, self.values.values())) > _MOST_SAMPLES:
            if not any(sample.slot > 7 for values in self.values.values() for sample in values):
                return
            finer, self.values, self.slot_seconds = self.values, {}, 2 * self.slot_seconds
            for kind, values in finer.items():
                for (stack, labels, slot), weight in values.items():
                    self.add_value(Sample(stack, labels, slot // 2), weight, kind)

    @property
    def memory_kinds(self) -> list[str]:
        return [kind for kind in MEMORY if kind in self.values]

    @property
    def counted_kinds(self) -> list[str]:
        """The kinds that `total`, the stacks and the functions add up."""
        return self.memory_kinds[:1] or list(self.values)

    @property
    def main_kind(self) -> str:
        return next(iter(self.memory_kinds), RUNNING)

    def of_kind(self, kind: str) -> "Profile":
        """A view whose figures are of this kind alone."""
        loose_lines = self.loose_lines if kind == self.main_kind else {}
        return replace(self, values={kind: self.values[kind]}, loose_lines=loose_lines)

    @property
    def total(self) -> float:
        return sum(sum(self.values[kind].values()) for kind in self.counted_kinds)

    @property
    def sampled(self) -> float:
        """The sum of `running_stacks`."""
        unseen = self.call_stacks.get((self.frames.get(Frame(NOT_SAMPLED), -1),))
        return sum(weight for sample, weight in self.values.get(self.main_kind, {}).items() if sample.stack != unseen)

    @property
    def threads(self) -> dict[str, dict[Stack, float]]:
        """The weight of each stack in each thread."""
        threads: dict[str, dict[Stack, float]] = {}
        for labels, stacks in self.stacks_by(lambda sample: sample.labels).items():
            merged = threads.setdefault(str(labels), {})
            merged |= {stack: merged.get(stack, 0) + weight for stack, weight in stacks.items()}
        return threads

    @property
    def lines(self) -> dict[Line, float]:
        """The self weight of each source line."""
        stacks, frames, lines = list(self.call_stacks), list(self.frames), dict(self.loose_lines)
        for index, weight in self.stack_weights([self.main_kind]).items():
            function, number, _, file = frames[stacks[index][-1]]
            if number:
                line = Line(function, file or function.file, number)
                lines[line] = lines.get(line, 0) + weight
        return lines

    def stack_weights(self, kinds: Iterable[str]) -> dict[int, float]:
        """By the index of each stack."""
        return add_up((sample.stack, weight) for kind in kinds for sample, weight in self.values.get(kind, {}).items())

    def stacks(self) -> dict[Stack, float]:
        """The weight of each stack, over all threads. A wait ends in a function that names its kind."""
        return self.stacks_by(lambda sample: None).get(None, {})

    def running_stacks(self) -> dict[Stack, float]:
        """The stacks that samples saw on a processor, or that hold memory."""
        stacks = self.stacks_by(lambda sample: None, [self.main_kind]).get(None, {})
        stacks.pop((NOT_SAMPLED,), None)
        return stacks

    def stacks_by(
        self, group_of: Callable[[Sample], _Group], kinds: Iterable[str] | None = None
    ) -> dict[_Group, dict[Stack, float]]:
        """The weight of each stack within groups of samples, such as a thread's or a slot's."""
        functions, stacks = [frame.function for frame in self.frames], list(self.call_stacks)
        groups: dict[_Group, dict[Stack, float]] = {}
        for kind in self.counted_kinds if kinds is None else kinds:
            sums: dict[tuple[_Group, int], float] = defaultdict(float)
            for sample, weight in self.values.get(kind, {}).items():
                sums[group_of(sample), sample.stack] += weight
            end = (WAITS[kind],) if kind in WAITS else ()
            for (group, index), weight in sums.items():
                weights, stack = groups.setdefault(group, {}), (*map(functions.__getitem__, stacks[index]), *end)
                weights[stack] = weights.get(stack, 0) + weight
        return groups

    def all_functions(self) -> set[Function]:
        return {frame.function for frame in self.frames} | {WAITS[kind] for kind in self.values if kind in WAITS}

    def numbered_stacks(self, numbers: Mapping[Function, int]) -> dict[tuple[int, ...], float]:
        """Like `stacks`, with a number in place of each function, which is far quicker to hash."""
        number_of, stacks = [numbers[frame.function] for frame in self.frames].__getitem__, list(self.call_stacks)
        weights: dict[tuple[int, ...], float] = {}
        for kind in self.counted_kinds:
            end = (numbers[WAITS[kind]],) if kind in WAITS else ()
            for index, weight in self.stack_weights([kind]).items():
                stack = (*map(number_of, stacks[index]), *end)
                weights[stack] = weights.get(stack, 0) + weight
        return weights

    def costs(self) -> dict[Function, tuple[float, float]]:
        """The self weight and the total of every function. A recursive one counts once in a stack."""
        numbers: dict[Function, int] = defaultdict(count().__next__)
        own: dict[int, float] = defaultdict(float)
        total: dict[int, float] = defaultdict(float)
        for stack, weight in self.numbered_stacks(numbers).items():
            own[stack[-1]] += weight
            for number in set(stack):
                total[number] += weight
        costs = {one: (round(own[at], 9), round(total[at], 9)) for one, at in numbers.items() if at in total}
        for one, known in self.function_metrics.items():
            if CUMULATIVE in known:
                costs[one] = costs.get(one, (0.0, 0.0))[0], round(known[CUMULATIVE], 9)
        return costs

    def functions(self) -> list[FunctionCost]:
        """Every function, by falling self weight, with OTHERS last."""
        costs = sorted(self.costs().items(), key=lambda item: (item[0] == OTHERS, -item[1][0], -item[1][1], item[0]))
        return [FunctionCost(one.name, one.module, *weights, one.file, one.signature) for one, weights in costs]


def top_functions(functions: list[FunctionCost], count: int = 50) -> list[FunctionCost]:
    """The first `count` by self and the first `count` by total, of functions that are sorted by self."""
    by_total = set(sorted(functions, key=lambda function: -function.total)[:count])
    return [function for rank, function in enumerate(functions) if rank < count or function in by_total]
