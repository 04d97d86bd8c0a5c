"""Where the time of a run's workers went, and what limits its scaling."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from pipeline.profile.activity import Activity, activity, in_parallel_region
from pipeline.profile.model import NOT_SAMPLED, RUNNING, Profile
from pipeline.profile.threads import Weights, thread_of

Limit = Literal["serial", "rank-imbalance", "thread-imbalance", "mpi", "spinning", "waiting", "cores", "gil"]

_NOTABLE_LOSS = 0.15


@dataclass(frozen=True)
class Parallel:
    """The first five are seconds. They add up to the wall time times the workers of the profiled ranks."""

    work: float
    spinning: float
    mpi: float
    waiting: float
    not_sampled: float
    serial_share: float | None
    """The share of the work that one worker did alone, or None if the profile can't tell."""
    limit: Limit | None
    """The largest cause of lost time, or None if little is lost."""

    @property
    def total(self) -> float:
        return self.work + self.spinning + self.mpi + self.waiting + self.not_sampled


def _weights() -> Weights:
    return defaultdict(float)


@dataclass
class _Rank:
    """The useful work of one rank's threads."""

    by_slot: dict[int, Weights] = field(default_factory=lambda: defaultdict(_weights))
    by_thread: Weights = field(default_factory=_weights)
    outside_regions: Weights = field(default_factory=_weights)
    uses_openmp: bool = False

    @property
    def work(self) -> float:
        return sum(self.by_thread.values())

    @property
    def serial(self) -> float | None:
        """OpenMP's stacks tell it even without time. Broken stacks hit all threads alike, and so cancel out."""
        if any(name == "all" for _, name in self.by_thread):
            return None
        if self.uses_openmp or len(self.by_thread) == 1:
            return _lead(list(self.outside_regions.values()))
        return sum(_lead(list(slot.values())) for slot in self.by_slot.values()) if len(self.by_slot) > 1 else None

    def imbalance(self, threads: int) -> float:
        """The time that its threads lose to the busiest one, outside the serial part."""
        serial = self.serial or 0
        if len(self.by_thread) < 2:
            return 0
        if self.uses_openmp or len(self.by_slot) == 1:
            return max(0, threads * (max(self.by_thread.values()) - serial) - (self.work - serial))
        busiest = sum(max(slot.values()) for slot in self.by_slot.values())
        return max(0, threads * (busiest - serial) - (self.work - serial))


def split_time(profile: Profile, elapsed: float, threads: int, *, cores_were_full: bool = False) -> Parallel | None:
    """`threads` is the number in each rank."""
    spent, unseen, ranks = _tally(profile)
    if not spent["work"]:
        return None
    waiting = max(0, len(ranks) * threads * elapsed - sum(spent.values()) - unseen)
    serial = _serial_work(ranks, threads, has_time=bool(profile.slot_seconds))
    losses: dict[Limit, float] = {
        "serial": (serial or 0) * (threads - 1),
        "rank-imbalance": len(ranks) * max(rank.work for rank in ranks) - spent["work"],
        "thread-imbalance": sum(rank.imbalance(threads) for rank in ranks) if threads > 1 else 0,
    }
    lost, explained = spent["spinning"] + spent["mpi"] + waiting, sum(losses.values())
    # Workers that have nothing to do spin or sleep. Only what goes beyond that is a cause of its own.
    rest: dict[Limit, float] = {
        "mpi": spent["mpi"] * threads - losses["rank-imbalance"],
        "spinning": spent["spinning"] - explained,
        _why_waiting(profile, waiting, cores_were_full): waiting - max(0, explained - (lost - waiting)),
    }
    losses[max(rest, key=rest.__getitem__)] = lost - explained
    return Parallel(
        work=round(spent["work"], 6),
        spinning=round(spent["spinning"], 6),
        mpi=round(spent["mpi"], 6),
        waiting=round(waiting, 6),
        not_sampled=round(unseen, 6),
        serial_share=None if serial is None else round(serial / spent["work"], 4),
        limit=max(losses, key=losses.__getitem__) if lost >= _NOTABLE_LOSS * (lost + spent["work"] + unseen) else None,
    )


def _tally(profile: Profile) -> tuple[dict[Activity, float], float, list[_Rank]]:
    """The CPU time by activity, what no sample saw, and each rank's work."""
    spent: dict[Activity, float] = defaultdict(float)
    ranks: dict[int | None, _Rank] = defaultdict(_Rank)
    unseen = 0.0
    for (labels, slot), stacks in profile.stacks_by(lambda sample: (sample.labels, sample.slot), [RUNNING]).items():
        unseen += stacks.pop((NOT_SAMPLED,), 0)
        for stack, weight in stacks.items():
            rank, thread, kind = ranks[labels.rank], thread_of(labels), activity(stack)
            in_region = in_parallel_region(stack)
            spent[kind] += weight
            rank.uses_openmp |= in_region
            if kind == "work":
                rank.by_slot[slot][thread] += weight
                rank.by_thread[thread] += weight
                rank.outside_regions[thread] += 0 if in_region else weight
    return spent, unseen, list(ranks.values())


def _serial_work(ranks: list[_Rank], threads: int, *, has_time: bool) -> float | None:
    """What one thread of a rank does alone. If the ranks have no threads, what one rank does alone."""
    if threads > 1:
        parts = [rank.serial for rank in ranks if rank.work]
        return None if None in parts else sum(filter(None, parts))
    if not has_time or len(ranks) < 2:
        return None
    slots = {slot for rank in ranks for slot in rank.by_slot}
    return sum(_lead([sum(rank.by_slot.get(slot, {}).values()) for rank in ranks]) for slot in slots)


def _lead(weights: list[float]) -> float:
    """How much more the busiest did than any other."""
    first, second, *_ = sorted([*weights, 0, 0], reverse=True)
    return first - second


def _why_waiting(profile: Profile, waiting: float, cores_were_full: bool) -> Limit:
    def measured(kind: str) -> float:
        return sum(profile.values.get(kind, {}).values())

    if measured("gil") > waiting / 2:
        return "gil"
    lacked_cores = measured("runnable") > waiting / 2 if "runnable" in profile.values else cores_were_full
    return "cores" if lacked_cores else "waiting"
