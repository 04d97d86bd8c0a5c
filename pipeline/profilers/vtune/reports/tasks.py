"""ITT's tasks as regions: their counts and times, and the samples that fell into them."""

from collections import defaultdict
from collections.abc import Mapping

from pipeline.profile.model import Labels, Profile, Stack
from pipeline.profilers.vtune.reports.cells import number
from pipeline.profilers.vtune.reports.tables import Table
from pipeline.store.summary import RegionSummary

_COLUMNS = "Task Type", "Task Count", "Task Time"
_ROUNDING = 1e-5


def read_tasks(table: Table) -> list[RegionSummary]:
    """A task with a row for each thread has the time of the thread that spent longest in it."""
    header = [name.removesuffix(":Self") for name in table.header]
    if not set(_COLUMNS) <= set(header):
        return []
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for name, count, seconds in ([row[header.index(title)] for title in _COLUMNS] for row in table.rows if row):
        if name not in ("[Others]", "[Outside any task]") and (entries := number(count)):
            found[name.strip()].append((entries, number(seconds) or 0))
    return [
        RegionSummary(name=name, count=round(sum(count for count, _ in rows)), elapsed=max(time for _, time in rows))
        for name, rows in found.items()
    ]


def labelled(whole: Profile, tasks: Mapping[str, Profile]) -> dict[tuple[Stack, Labels], float]:
    """The whole run's stacks, split so that each task has just those of its own profile."""
    parts = {name: tasks[name].stacks() for name in sorted(tasks, key=lambda name: -tasks[name].total)}
    split: dict[tuple[Stack, Labels], float] = defaultdict(float)
    for stack, weight in whole.stacks().items():
        shares = {name: min(weight, stacks[stack]) for name, stacks in parts.items() if stack in stacks}
        # Shares that exceed the whole are of nested tasks, and the smaller lie within the larger.
        are_nested = sum(shares.values()) > weight + _ROUNDING
        inside = max(shares.values()) if are_nested else sum(shares.values())
        if not shares or weight - inside > _ROUNDING:
            split[stack, Labels()] = weight - inside
        while shares:
            names = tuple(shares) if are_nested else tuple(shares)[:1]
            split[stack, Labels(region=names)] += (least := min(shares[name] for name in names))
            shares = {name: left for name, share in shares.items() if (left := share - least * (name in names)) > 0}
    return split
