"""The marked regions of each case, as terminal text."""

from collections.abc import Iterator

from pipeline.grouping import group_by
from pipeline.reports.text import seconds, table
from pipeline.store.cases import CaseRuns, ok

_MOST_REGIONS = 10


def regions_table(cases: list[CaseRuns]) -> Iterator[str]:
    """Each case's longest regions, with their means over the runs that have them."""
    axes, rows = list(cases[0].params), []
    for case in cases:
        found = group_by((region for run in ok(case.runs) for region in run.regions), lambda region: region.name)
        longest = sorted(found, key=lambda name: -sum(one.elapsed for one in found[name]))[:_MOST_REGIONS]
        for name, runs in ((name, runs) for name, runs in found.items() if name in longest):
            count, elapsed = sum(one.count for one in runs) / len(runs), sum(one.elapsed for one in runs) / len(runs)
            rows.append([*(case.params[axis] for axis in axes), name, f"{count:,.0f}", seconds(elapsed)])
    if rows:
        yield table([*axes, "region", "count", "wall time"], rows)
