"""A profile of allocations as terminal text."""

from collections import defaultdict
from collections.abc import Iterator

from pipeline.profile.model import MEMORY, Profile, Stack
from pipeline.reports.sentences import names_of
from pipeline.reports.text import size, table
from pipeline.store.cases import CaseRuns, ok, typical

_MOST_FUNCTIONS = 4
_MOST_STACKS = 4
_MOST_FRAMES = 4


def memory_text(cases: list[CaseRuns]) -> Iterator[str]:
    """Each kind of bytes with its largest functions, for the case that has the most."""
    if not (profiled := [case for case in cases if any(run.memory for run in ok(case.runs))]):
        return
    case = max(profiled, key=lambda one: typical(ok(one.runs)).total or 0)
    run, rows = typical(ok(case.runs)), []
    for kind, part in run.memory.items():
        names = names_of(one.function for one in part.functions)
        large = (one for one in part.functions[:_MOST_FUNCTIONS] if one.self >= 0.01 * part.total)
        rows.append(
            [MEMORY[kind], size(part.total), ", ".join(f"{names[one.function]} {size(one.self)}" for one in large)]
        )
    yield table([f"run {run.name}", "all", "largest functions"], rows)
    if largest := _largest_stacks(case.profile):
        yield table([MEMORY[case.profile.main_kind], "the ends of the largest stacks"], largest)


def _largest_stacks(profile: Profile) -> list[list[str]]:
    """Many programs allocate all through one function of their own, so only its callers tell what the bytes are for."""
    functions, stacks = [frame.function for frame in profile.frames], list(profile.call_stacks)
    ends: dict[Stack, float] = defaultdict(float)
    for sample, weight in profile.values.get(profile.main_kind, {}).items():
        ends[tuple(functions[at] for at in stacks[sample.stack][-_MOST_FRAMES:])] += weight
    least = 0.05 * profile.total
    largest = sorted((end for end in ends if ends[end] > least), key=ends.__getitem__, reverse=True)[:_MOST_STACKS]
    names = names_of({function for end in largest for function in end})
    return [[size(ends[end]), " > ".join(map(names.__getitem__, end))] for end in largest]
