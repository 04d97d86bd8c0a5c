"""What formats need that know only whole numbers, a function only by its name, or time only as an order."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pipeline.profile.model import Function, Labels, Profile, Stack
from pipeline.profile.naming import display_names
from pipeline.store.cases import CaseRuns

_Stack = TypeVar("_Stack")
Slots = dict[int, dict[Stack, float]]


def whole_weights(stacks: Iterable[tuple[_Stack, float]], unit: str, per_second: int) -> Iterator[tuple[_Stack, int]]:
    """Rounds the running sum. If the stacks are sorted, the total of every call path is off by one at most."""
    scale = per_second if unit == "seconds" else 1
    exact, given = 0.0, 0
    for stack, weight in stacks:
        exact += weight * scale
        if due := round(exact) - given:
            given += due
            yield stack, due


def by_thread_and_slot(profile: Profile) -> dict[Labels, Slots]:
    """Both are in order."""
    groups = profile.stacks_by(lambda sample: (sample.labels._replace(region=()), sample.slot))
    threads: dict[Labels, Slots] = {}
    for labels, slot in sorted(groups, key=lambda key: (key[0].rank or 0, key[0].thread_id or math.inf, key[1])):
        threads.setdefault(labels, {})[slot] = groups[labels, slot]
    return threads


def distinct_names(cases: list[CaseRuns]) -> dict[Function, str]:
    """A function's name, with its module, its file or both where the name alone would not tell it from another."""
    names = display_names(sorted({function for case in cases for function in case.profile.all_functions()}))
    uses = Counter(names.values())
    return {
        one: name if uses[name] == 1 else f"{one.name} ({', '.join(filter(None, (one.module, one.file)))})"
        for one, name in names.items()
    }
