"""What formats need that know only whole numbers, and a function only by its name."""

from collections.abc import Iterator

from pipeline.profile.model import Function, Profile, Stack
from pipeline.profile.naming import display_names
from pipeline.store.cases import CaseRuns


def whole_weights(profile: Profile, per_second: int) -> Iterator[tuple[Stack, int]]:
    """Rounds the running sum of the sorted stacks, so that the total of every call path is off by one at most."""
    scale = per_second if profile.unit == "seconds" else 1
    exact, given = 0.0, 0
    for stack, weight in sorted(profile.stacks().items()):
        exact += weight * scale
        if due := round(exact) - given:
            given += due
            yield stack, due


def distinct_names(cases: list[CaseRuns]) -> dict[Function, str]:
    """A function's name, with its module where the name alone would not tell it from another."""
    return display_names(sorted({function for case in cases for function in case.profile.all_functions()}))
