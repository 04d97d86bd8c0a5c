"""How many threads of a profile worked side by side."""

import math
from collections import defaultdict
from itertools import pairwise

from pipeline.grouping import add_up
from pipeline.profile.activity import activity, in_parallel_region
from pipeline.profile.model import NOT_SAMPLED, RUNNING, Labels, Profile

Thread = tuple[int | None, int | str]
Weights = dict[Thread, float]


def thread_of(labels: Labels) -> Thread:
    """A thread keeps its id when it changes its name."""
    return labels.process, labels.thread if labels.thread_id is None else labels.thread_id


def threads_seen(profile: Profile, elapsed: float) -> int:
    """The most in any rank. A thread that waits only for a core or for the GIL counts as working."""
    slots: dict[int | None, dict[int, Weights]] = defaultdict(lambda: defaultdict(lambda: defaultdict(float)))
    teams: dict[int | None, set[Thread]] = defaultdict(set)
    groups = profile.stacks_by(lambda sample: (sample.labels, sample.slot), [RUNNING, "runnable", "gil"])
    for (labels, slot), stacks in groups.items():
        for stack, weight in stacks.items():
            if stack[-1] != NOT_SAMPLED and activity(stack) != "mpi":
                slots[labels.rank][slot][thread_of(labels)] += weight
                if thread_of(labels) not in teams[labels.rank] and in_parallel_region(stack):
                    teams[labels.rank].add(thread_of(labels))
    counts = (_side_by_side(slots[rank], teams[rank], elapsed) for rank in slots)
    return max(counts, default=1)


def _side_by_side(slots: dict[int, Weights], team: set[Thread], elapsed: float) -> int:
    totals = add_up(pair for weights in slots.values() for pair in weights.items())
    whole, busiest = sum(totals.values()), sorted(totals.values(), reverse=True)
    at_least = max(1, math.ceil(whole / elapsed - 0.2))
    # A runtime's compiler or a timer does little beside the main thread, and makes no program parallel.
    if len(busiest) < 2 or (not team and busiest[0] > 0.85 * whole):
        return at_least
    workers = team | {thread for thread, weight in totals.items() if weight >= 0.1 * busiest[1]}
    if len(slots) > 1:
        # Threads that follow one another share one slot at most.
        neighbours = pairwise(workers & slots[slot].keys() for slot in sorted(slots))
        return max(at_least, *(len(one & other) for one, other in neighbours))
    if team:
        return max(at_least, len(team))
    # Without time, threads may have followed one another. Only those that lived through much of the run are sure.
    lasting = sum(weight >= 0.5 * busiest[1] for weight in busiest)
    return max(at_least, lasting) if at_least > 1 and busiest[1] >= 0.1 * elapsed else at_least
