"""The ranks of an MPI run: their sum, their own work, and their imbalance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from pipeline.grouping import add_up
from pipeline.profile.activity import Activity, activity
from pipeline.profile.model import Function, Labels, Profile, Sample
from pipeline.profile.naming import unify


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


def own_work(profile: Profile) -> dict[Function, float]:
    """Self weights of useful work. A worker that waits spins, so with that time every rank looks equally busy."""
    stacks = profile.running_stacks().items()
    return add_up((stack[-1], weight) for stack, weight in stacks if activity(stack) == "work")


def weight_in(profile: Profile, kind: Activity) -> float:
    """A sleep inside MPI is MPI's time too. One in the OpenMP runtime is no spinning."""
    stacks = profile.stacks() if kind == "mpi" else profile.running_stacks()
    return round(sum(weight for stack, weight in stacks.items() if activity(stack) == kind), 9)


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
    merged.started = min((profile.started for profile in ranks.values() if profile.started), default=0)
    for rank, profile in zip(ranks, unify(list(ranks.values())), strict=True):
        merged.unit = profile.unit if profile.total else merged.unit
        lag, slot = profile.started and profile.started - merged.started, merged.slot_seconds or 1
        merged.absorb(profile, partial(_in_rank, rank, lag / slot, profile.slot_seconds / slot))
        merged.intervals += [
            one._replace(start=one.start + lag, end=one.end + lag, rank=rank) for one in profile.intervals
        ]
    merged.coarsen()
    # A whole run's figures can't be added up without knowing each, so they stay the first rank's.
    merged.metrics = next((profile.metrics for profile in ranks.values()), {})
    return merged


def _in_rank(rank: int, lag: float, slot_ratio: float, sample: Sample) -> tuple[Labels, int]:
    return sample.labels._replace(rank=rank), int(lag + (sample.slot + 0.5) * slot_ratio)
