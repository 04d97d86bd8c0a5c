"""The whole run's figures in a summary, and its hottest functions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from pipeline.profile.model import Profile
from pipeline.profilers.vtune.reports.cells import number
from pipeline.profilers.vtune.reports.functions import read_table
from pipeline.profilers.vtune.reports.outlines import PLATFORM, Entry
from pipeline.profilers.vtune.reports.report import Report
from pipeline.profilers.vtune.reports.tables import Table
from pipeline.profilers.vtune.reports.tasks import read_tasks

_ELAPSED = "Elapsed Time"
_TEXTS = ("Parameter", "Application Command Line", "Operating System", "Computer Name", "User Name", "Name", "MPI Rank")
_FUNCTION_WEIGHTS = {"CPU Time", "Memory Consumption"}
Figure = tuple[tuple[str, ...], float]


def read_summary(entries: list[Entry]) -> Report:
    profile = Profile()
    figures, tasks = list(_figures(entries)), []
    for table in _tables(entries):
        if table.header[0] == "Function" and _FUNCTION_WEIGHTS & set(table.header) and not profile.threads:
            profile = read_table(table).profile
        figures += _table_figures(table)
        tasks += read_tasks(table)
    repeats = Counter(path[-1] for path in dict(figures))
    # Parents are joined as in VTune's own column names.
    profile.metrics = {":".join(path) if repeats[path[-1]] > 1 else path[-1]: value for path, value in figures}
    if _ELAPSED not in profile.metrics:
        raise ValueError("the summary is cut: it has no elapsed time; copy or export it again")
    # Only the oldest layout, whose sections have no names here, doesn't end with the platform.
    is_whole = any(entry.cells[0] in ("", PLATFORM) for entry in entries)
    notes = [] if is_whole else [f'The summary stops before "{PLATFORM}", so figures may be missing.']
    collectors = [one for entry in entries if entry.cells[0] == "Collector Type" for one in entry.cells[1:]]
    only_counts = bool(collectors) and all("counting" in one for one in ",".join(collectors).split(","))
    return Report("summary", profile, profile.metrics[_ELAPSED], notes, tasks=tasks, only_counts=only_counts)


def _figures(entries: list[Entry]) -> Iterator[Figure]:
    parents: list[Entry] = []
    for entry in entries:
        while parents and parents[-1].depth >= entry.depth:
            parents.pop()
        name, *values = entry.cells
        if len(values) == 1 and name not in _TEXTS and (value := number(values[0])) is not None:
            above = (parent.cells[0] for parent in parents if parent.cells[0] not in ("", _ELAPSED, PLATFORM))
            yield (*above, name), value
        parents.append(entry)


def _tables(entries: list[Entry]) -> Iterator[Table]:
    for is_table, group in groupby((entry.cells for entry in entries), key=lambda cells: len(cells) > 2):
        if is_table:
            header, *rows = group
            yield Table(header, [row + [""] * (len(header) - len(row)) for row in rows])


def _table_figures(table: Table) -> list[Figure]:
    """Event counts, of all core types together, and bandwidths."""
    figures: dict[tuple[str, ...], float] = defaultdict(float)
    for name, *cells in table.rows:
        for column, cell in zip(table.header[1:], cells, strict=False):
            if (value := number(cell)) is None:
                continue
            if table.header[0].endswith("Event Type") and "Event Count" in column:
                figures[name,] += value
            elif table.header[0] == "Bandwidth Domain":
                figures[f"{name}:{column}",] = value
    return list(figures.items())
