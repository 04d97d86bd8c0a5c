"""The profile in what py-spy and its shell left in an attempt's folder."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pipeline.formats.readers.folded import read_rows
from pipeline.formats.readers.frames import NAMELESS, Place, Row, build_profile, named_frames
from pipeline.formats.readers.speedscope import parse_speedscope
from pipeline.profile.findings import Finding
from pipeline.profile.model import RUNNING, Frame, Profile
from pipeline.profilers.profiler import Reading
from pipeline.profilers.py_spy.mode import Mode
from pipeline.profilers.py_spy.names import Outline, name_places
from pipeline.profilers.py_spy.timeline import read_timeline
from pipeline.profilers.py_spy.waits import python_part, split, tell_waits
from pipeline.protocol import Answer
from pipeline.store.facts import Facts, read_facts, read_log

FORK_SERVER = "multiprocessing/forkserver.py"


def read_recording(folder: Path, mode: Mode, timeline_interval: float) -> Reading:
    noted, facts = Answer.parse(read_log(folder, "facts")), read_facts(partial(read_log, folder))
    projects = [*noted.all("project"), *noted.all("folder")]
    if of_format_1 := read_log(folder, "raw/py-spy.json"):
        return Reading(_read_format_1(of_format_1, projects, facts))
    # py-spy writes nothing when the program ends before it has attached.
    rows = read_rows(read_log(folder, "raw/py-spy.txt"))
    rows = [row for row in rows if row.stack and str(row.labels.process) != noted.last("sleeper")]
    rows = [row._replace(weight=row.weight / mode.rate) for row in _name_threads(rows)]
    if mode.stops:
        rows = list(tell_waits(rows, facts.system_time if facts.cpu_time and not facts.marks.window else None))
    if timeline := read_timeline(folder, facts, timeline_interval):
        rows = list(timeline.spread(rows, 1 / mode.rate))
    elif rows and facts.marks.window:
        message = "py-spy's samples have no times, so they can't be cut to the measured part."
        fix = "For a long run, raise the sampling-interval. The machine needs bash 5, or a `date` that knows %N."
        return Reading(None, [Finding("unreadable", message, fix)])
    counts = mode.rate * sum(row.weight for row in rows if mode.waits or row.kind == RUNNING)
    rows = [row for row in _fit_to_cpu_time(rows, facts.cpu_time) if mode.waits or row.kind == RUNNING]
    if mode.stops and not mode.native:
        rows = [row._replace(stack=python_part(row.stack)) for row in rows]

    profile = _named_profile(rows, projects, _read_outlines(folder))
    profile.samples = round(counts)
    if timeline:
        profile.started, profile.slot_seconds = timeline.started, timeline.slot_seconds
        profile.coarsen()
    return Reading(profile)


def python_frames(places: Iterable[Place], projects: list[str], outlines: dict[str, Outline]) -> dict[Place, Frame]:
    named = name_places(places, outlines)
    frames = named_frames(named.values(), [*projects, *_packages_outside(projects, outlines)])
    return {place: frames[one] for place, one in named.items()}


def _named_profile(rows: Sequence[Row], projects: list[str], outlines: dict[str, Outline]) -> Profile:
    named = name_places((place for row in rows for place in row.stack), outlines)
    rows = [row._replace(stack=tuple(map(named.__getitem__, row.stack))) for row in rows]
    return build_profile(rows, "seconds", [*projects, *_packages_outside(projects, outlines)])


def _name_threads(rows: Sequence[Row]) -> Iterator[Row]:
    """A thread has no name until the program has imported `threading`."""
    named = {row.labels._replace(thread=NAMELESS): row.labels for row in rows if row.labels.thread != NAMELESS}
    return (row._replace(labels=named.get(row.labels, row.labels)) for row in rows)


def _read_format_1(text: str, projects: list[str], facts: Facts) -> Profile:
    profile = parse_speedscope(json.loads(text), projects or None)
    if facts.cpu_time and (share := facts.cpu_time / (profile.total or 1)) < 1:
        profile.values = {
            kind: {one: share * weight for one, weight in values.items()} for kind, values in profile.values.items()
        }
    return profile


def _read_outlines(folder: Path) -> dict[str, Outline]:
    try:
        outlines: dict[str, Outline] = json.loads(read_log(folder, "raw/outline.json"))
    except ValueError:
        return {}
    return outlines


def _packages_outside(projects: Sequence[str], outlines: dict[str, Outline]) -> set[str]:
    """A root counts for all files below it, so a lone script's folder is none."""
    inside = tuple(f"{project}/" for project in projects)
    roots = {one["root"] for file, one in outlines.items() if one["root"] != file.rpartition("/")[0]}
    return {root for root in roots if not f"{root}/".startswith(inside)}


def _fit_to_cpu_time(rows: Sequence[Row], cpu_time: float | None) -> Iterator[Row]:
    """py-spy takes a thread that waits for a core for a running one. What exceeds the CPU time was such a wait.

    The CPU time lacks the workers of a fork server, which the program does not wait for.
    """
    lacking = {row.labels.process for row in rows if _is_served(row)}
    counted = [row.kind == RUNNING and row.labels.process not in lacking for row in rows]
    sampled = sum(row.weight for row, counts in zip(rows, counted, strict=True) if counts)
    for row, counts in zip(rows, counted, strict=True):
        yield from split(row, cpu_time / sampled, "runnable") if counts and cpu_time else [row]


def _is_served(row: Row) -> bool:
    return any(place.name == "_serve_one" and place.file.endswith(FORK_SERVER) for place in row.stack)
