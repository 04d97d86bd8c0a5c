"""All that is known of one attempt."""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from pipeline.experiment.case import Settings
from pipeline.profilers.messages.diagnosis import Diagnosis, diagnose
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.store.facts import Facts, read_facts, read_log

_LONGEST_QUOTE = 2000


@dataclass
class Evidence:
    folder: Path
    settings: Settings
    profiler: str
    reading: Reading = field(default_factory=Reading)
    ranks: dict[int, "Evidence"] = field(default_factory=dict)

    @cached_property
    def facts(self) -> Facts:
        return read_facts(partial(read_log, self.folder))

    @property
    def cut(self) -> bool:
        """Whether `duration` ended the program: through the job, or through a profiler that keeps the time itself."""
        duration, elapsed = self.settings.duration, self.reading.elapsed
        by_a_rank = any(rank.facts.cut for rank in self.ranks.values())
        return (
            self.facts.cut
            or by_a_rank
            or bool(duration and elapsed and elapsed >= 0.97 * (self.settings.delay + duration))
        )

    @property
    def peak_memory(self) -> int | None:
        """Of the largest process. The job sees nothing of a program on a card, or of the ranks through a launcher."""
        if self.ranks:
            return max(filter(None, (rank.peak_memory for rank in self.ranks.values())), default=None)
        is_launcher = self.settings.has_ranks and "host" not in self.facts.noted
        return None if is_launcher or self.settings.runs_on_card else PROFILERS[self.profiler].peak_memory(self.facts)

    @property
    def rank_count(self) -> int:
        """As many as were asked for, or else as the launcher told them."""
        told = (int(world) for rank in self.ranks.values() if (world := rank.facts.noted.get("world", "")).isdigit())
        return (self.settings.mpi and self.settings.mpi.ranks) or max([*told, max(self.ranks, default=0) + 1])

    @property
    def profiled(self) -> list["Evidence"]:
        """The ranks that have a profile, or else the run itself."""
        return [rank for rank in self.ranks.values() if rank.reading.profile] or [self]

    def log(self, name: str) -> str:
        return read_log(self.folder, name, last_bytes=1 << 20)

    def last_lines(self, *logs: str, count: int = 3) -> str:
        text = next(filter(None, (self.log(log).strip() for log in logs)), "")
        return " ".join(line.strip()[-_LONGEST_QUOTE:] for line in text.splitlines()[-count:])

    def diagnose(self, *logs: str) -> list[Diagnosis]:
        return diagnose("\n".join(map(self.log, logs)))

    def profiler_error(self) -> str:
        """The first error, since usage text and consequences follow it."""
        error = re.search(r"^ *error\b:?\s*(.+)", self.log("profiler.log"), re.IGNORECASE | re.MULTILINE)
        return error[1][:_LONGEST_QUOTE] if error else ""
