"""Reads what window.sh has made of the marks of a run, or of one rank."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.profile.model import Interval
from pipeline.protocol import Answer

# The kernel adds up the CPU time of a running process only at its ticks.
_TICK = 0.004


class Region(NamedTuple):
    name: str
    entries: int
    elapsed: float
    unended: int
    stray_ends: int


class Readings(NamedTuple):
    """The program's CPU time, as it was read at its marks."""

    cpu_time: float
    system_time: float
    """Both are what lay in the window, up to the last reading."""
    later_share: float
    """How much of the rest of the run lay in the window."""
    last_cpu_time: float
    last_system_time: float


class Window(NamedTuple):
    """What `region`, `load` and pauses leave of a run."""

    seconds: float
    stretches: int
    readings: Readings | None

    def cpu_times(self, cpu_time: float | None, system_time: float) -> tuple[float | None, float]:
        """Its part of the whole run's CPU time and system time. Stretches of a few ticks are too short to tell."""
        read = self.readings
        if not read or self.stretches * _TICK > max(3 * _TICK, 0.08 * self.seconds):
            return None, 0
        if cpu_time is None and read.later_share > 0.01:
            return None, 0
        own = read.cpu_time + read.later_share * max(0, (cpu_time or 0) - read.last_cpu_time)
        system = read.system_time + read.later_share * max(0, system_time - read.last_system_time)
        return round(own, 3), max(0, min(system, own))


@dataclass
class Marks:
    span: tuple[float, float] | None = None
    """The first and the last moment that was measured, by the wall clock."""
    window: Window | None = None
    """None if the whole run was measured, or the region never began."""
    regions: list[Region] = field(default_factory=list)
    said: Answer = field(default_factory=Answer)
    _paths: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def path(self, numbers: str) -> tuple[str, ...]:
        """The names of the open regions, from a label of raw/changes."""
        if numbers not in self._paths:
            self._paths[numbers] = tuple(self.regions[int(one) - 1].name for one in numbers.split(",") if one)
        return self._paths[numbers]

    def intervals_since(self, started: float) -> list[Interval]:
        return [
            Interval(
                self.path(number)[0], round(float(start) - started, 6), round(float(end) - started, 6), int(entries)
            )
            for number, start, end, entries in map(str.split, self.said.all("interval"))
        ]


def read_marks(text: str) -> Marks:
    marks = Marks(said=(said := Answer.parse(text)))
    if span := said.last("span"):
        first, last, *_ = map(float, span.split())
        marks.span = first, last
    if window := said.last("window"):
        (seconds, stretches), cpu = window.split(), said.last("cpu")
        marks.window = Window(float(seconds), int(stretches), Readings(*map(float, cpu.split())) if cpu else None)
    for entries, seconds, unended, stray_ends, name in (line.split(" ", 4) for line in said.all("region")):
        marks.regions.append(Region(name, int(entries), float(seconds), int(unended), int(stray_ends)))
    return marks
