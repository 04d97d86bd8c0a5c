"""The ranks of an MPI run: their sum, their time inside MPI, and their imbalance."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

from pipeline.profile.model import NOT_SAMPLED, Function, Labels, Profile, Sample
from pipeline.profile.naming import unify

# The files of MPI's implementations, of their transports, and of mpi4py.
_MPI_LIBRARY = re.compile(
    r"(libmpi(ch)?(fort|cxx|f90|\+\+)?(_(mpifh|usempi|cxx|java|cray|gnu|intel|nvidia|ibm|gtl|mt|dbg)\w*)?"
    r"|libuc[tpsm](_\w+)?|libopen-(pal|rte)|libfabric|lib\w+-fi|libpsm(2|_infinipath)|libpmi[2x]?"
    r"|libmca_common_\w+|mca_(bml|btl|coll|fbtl|fcoll|io|mtl|op|osc|pmix|pml)_\w+|MPI)([-.][\w.-]*)?\.so[.\d]*"
)
# MPI may be linked into the program. Then only the standard's own calls tell, which no program can define again.
_MPI_CALL = re.compile(
    r"p?mpi_(init(_thread)?|finalize|(wait|test)(all|any|some)?|start(all)?|sendrecv(_replace)?|r?(put|get|accumulate)"
    r"|i?([bsr]?send|m?recv|m?probe|barrier|bcast|(all)?reduce|reduce_scatter(_block)?|(ex)?scan|scatterv?"
    r"|(neighbor_)?((all)?gatherv?|alltoall[vw]?))|comm_(dup|split|create|spawn)"
    r"|win_(create|allocate|free|fence|wait|complete|(lock|unlock|flush)(_all)?)"
    r"|file_(open|close|sync|i?(read|write)(_at)?(_all)?))(_f08)?_{0,2}",
    re.IGNORECASE,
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
def is_mpi(frame: Function) -> bool:
    # C writes MPI_Wait, and Fortran's compilers mpi_wait_. A plain mpi_wait is neither.
    is_call = _MPI_CALL.fullmatch(frame.name) and (frame.name.endswith("_") or "MPI_" in frame.name)
    return bool(is_call or _MPI_LIBRARY.fullmatch(frame.module))


def own_work(profile: Profile) -> dict[Function, float]:
    """Self weights outside MPI. A waiting rank spins, so with its MPI time every rank looks equally busy."""
    own: dict[Function, float] = defaultdict(float)
    for stack, weight in profile.stacks().items():
        if not any(map(is_mpi, stack)) and stack[-1] != NOT_SAMPLED:
            own[stack[-1]] += weight
    return own


def imbalance(own: Mapping[int, Mapping[Function, float]]) -> Imbalance | None:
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
    return Imbalance(
        slowest, round(ratio, 4), [Excess(frame.name, frame.module, round(excess[frame], 9)) for frame in causes[:5]]
    )


def merge(ranks: Mapping[int, Profile]) -> Profile:
    """The sum. Each thread stays apart, under its rank."""
    merged = Profile(slot_seconds=max(profile.slot_seconds for profile in ranks.values()))
    for rank, profile in zip(ranks, unify(list(ranks.values())), strict=True):
        merged.unit = profile.unit if profile.total else merged.unit
        merged.absorb(profile, partial(_in_rank, rank, profile.slot_seconds / (merged.slot_seconds or 1)))
    merged.coarsen()
    # A whole run's figures can't be added up without knowing each, so they stay the first rank's.
    merged.metrics = next((profile.metrics for profile in ranks.values()), {})
    return merged


def _in_rank(rank: int, slot_ratio: float, sample: Sample) -> tuple[Labels, int]:
    return sample.labels._replace(rank=rank), int(sample.slot * slot_ratio)
