"""The ranks of an MPI run: their sum, their time inside MPI, and their imbalance."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pipeline.profile.model import Frame, Profile

_MPI_CALL = re.compile(r"P?MPI[RX]?_[A-Z]\w*|p?mpi_[a-z_0-9]+_|ompi_\w+")
_MPI_LIBRARY = re.compile(
    r"(libmpi|libuc[tpsm][._]|libopen-(pal|rte)|libfabric|lib\w+-fi\.|libpsm|libpmi|mca_|MPI\.).*"
)


@dataclass(frozen=True)
class Excess:
    name: str
    module: str
    excess: float
    """Its self weight in the slowest rank, less its mean in all."""


@dataclass(frozen=True)
class Imbalance:
    slowest_rank: int
    """The rank with the most work of its own."""
    ratio: float
    """Its own work over the mean. 1 is perfect balance."""
    functions: list[Excess]


@cache
def is_mpi(frame: Frame) -> bool:
    return bool(_MPI_CALL.fullmatch(frame.name) or _MPI_LIBRARY.fullmatch(frame.module))


def own_work(profile: Profile) -> dict[Frame, float]:
    """Self weights outside MPI. A waiting rank spins, so with its MPI time every rank looks equally busy."""
    own: dict[Frame, float] = defaultdict(float)
    for stacks in profile.threads.values():
        for stack, weight in stacks.items():
            if not any(map(is_mpi, stack)):
                own[stack[-1]] += weight
    return own


def imbalance(own: Mapping[int, Mapping[Frame, float]]) -> Imbalance | None:
    totals = {rank: sum(work.values()) for rank, work in own.items()}
    if len(own) < 2 or not any(totals.values()):
        return None
    slowest = max(totals, key=totals.__getitem__)
    excess = {
        frame: weight - sum(work.get(frame, 0) for work in own.values()) / len(own)
        for frame, weight in own[slowest].items()
    }
    causes = sorted((frame for frame in excess if excess[frame] > 0.01 * totals[slowest]), key=lambda one: -excess[one])
    ratio = totals[slowest] * len(totals) / sum(totals.values())
    return Imbalance(slowest, round(ratio, 4), [Excess(*frame, round(excess[frame], 9)) for frame in causes[:5]])


def merge(ranks: Mapping[int, Profile]) -> Profile:
    """The sum. Each thread stays apart, under its rank."""
    merged = Profile(samples=sum(profile.samples for profile in ranks.values()))
    for rank, profile in ranks.items():
        merged.unit = profile.unit if profile.total else merged.unit
        merged.threads |= {f"rank {rank}: {thread}": stacks for thread, stacks in profile.threads.items()}
        for line, weight in profile.lines.items():
            merged.add_line(line, weight)
    # A whole run's figures can't be added up without knowing each, so they stay the first rank's.
    merged.metrics = next((profile.metrics for profile in ranks.values()), {})
    return merged
