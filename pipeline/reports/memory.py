"""A profile of allocations as terminal text."""

from collections.abc import Iterator

from pipeline.profile.model import MEMORY
from pipeline.reports.sentences import names_of
from pipeline.reports.text import shorten, size, table
from pipeline.store.cases import CaseRuns, ok, typical

_MOST_FUNCTIONS = 4


def memory_text(cases: list[CaseRuns]) -> Iterator[str]:
    """Each kind of bytes with its largest functions, for the case that has the most."""
    if not (profiled := [case for case in cases if any(run.memory for run in ok(case.runs))]):
        return
    run = max((typical(ok(case.runs)) for case in profiled), key=lambda one: one.total or 0)
    rows = []
    for kind, part in run.memory.items():
        names = names_of(one.function for one in part.functions)
        large = (one for one in part.functions[:_MOST_FUNCTIONS] if one.self >= 0.01 * part.total)
        rows.append(
            [MEMORY[kind], size(part.total), ", ".join(f"{names[one.function]} {size(one.self)}" for one in large)]
        )
    yield table([f"run {run.name}", "all", "largest functions"], rows)
    kind, part = next(iter(run.memory.items()))
    if ends := [[size(end.weight), " > ".join(map(shorten, end.functions))] for end in part.stacks]:
        yield table([MEMORY[kind], "the ends of the largest stacks"], ends)
