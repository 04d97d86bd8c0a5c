"""What formats need that know only whole numbers, and a function only by its name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pipeline.profile.model import Function
from pipeline.profile.naming import display_names
from pipeline.store.cases import CaseRuns

_Stack = TypeVar("_Stack")


def whole_weights(stacks: Iterable[tuple[_Stack, float]], unit: str, per_second: int) -> Iterator[tuple[_Stack, int]]:
    """Rounds the running sum. If the stacks are sorted, the total of every call path is off by one at most."""
    scale = per_second if unit == "seconds" else 1
    exact, given = 0.0, 0
    for stack, weight in stacks:
        exact += weight * scale
        if due := round(exact) - given:
            given += due
            yield stack, due


def distinct_names(cases: list[CaseRuns]) -> dict[Function, str]:
    """A function's name, with its module, its file or both where the name alone would not tell it from another."""
    names = display_names(sorted({function for case in cases for function in case.profile.all_functions()}))
    uses = Counter(names.values())
    return {
        one: name if uses[name] == 1 else f"{one.name} ({', '.join(filter(None, (one.module, one.file)))})"
        for one, name in names.items()
    }
