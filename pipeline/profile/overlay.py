"""The mean of several runs that keeps time, threads, ranks and regions."""

from functools import partial

from pipeline.profile.model import Labels, Profile, Sample
from pipeline.profile.naming import unify


def overlay(profiles: list[Profile]) -> Profile:
    """The runs' starts are laid on one another. Ids don't carry over, so threads are numbered in their order."""
    if len(profiles) == 1:
        return profiles[0]
    mean = Profile(slot_seconds=max((profile.slot_seconds for profile in profiles), default=0))
    for profile in unify(profiles):
        threads = {sample.labels.thread_id for values in profile.values.values() for sample in values}
        numbers = {thread: number for number, thread in enumerate(sorted(filter(None, threads)), 1)}
        mean.unit = profile.unit
        mean.absorb(
            profile, partial(_laid, numbers, profile.slot_seconds / (mean.slot_seconds or 1)), 1 / len(profiles)
        )
    mean.coarsen()
    return mean


def _laid(numbers: dict[int, int], slot_ratio: float, sample: Sample) -> tuple[Labels, int]:
    labels = sample.labels._replace(thread_id=numbers.get(sample.labels.thread_id or 0), process=None)
    return labels, int(sample.slot * slot_ratio)
