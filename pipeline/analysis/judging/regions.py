"""The regions that a program has marked, and what is wrong with its marks."""

from collections.abc import Iterable, Iterator

from pipeline.analysis.judging.evidence import Evidence
from pipeline.grouping import group_by
from pipeline.profile.findings import Finding
from pipeline.store.summary import RegionSummary, RunSummary

_ACCURACY = 0.005
_HOW_TO_MARK = "Write the lines `begin NAME` and `end NAME` to the path in $PERFPLAN_MARKS, and flush each."


def regions_of(evidence: Evidence) -> list[RegionSummary]:
    regions = (one for one in evidence.facts.marks.regions if one.entries)
    marked = [RegionSummary(name=one.name, count=one.entries, elapsed=one.elapsed) for one in regions]
    return list({one.name: one for one in (*evidence.reading.regions, *marked)}.values())


def summarize_regions(summary: RunSummary, run: Evidence) -> None:
    found = group_by((region for _, part in _parts(run) for region in regions_of(part)), lambda one: one.name)
    summary.regions = [max(regions, key=lambda one: one.elapsed) for regions in found.values()]


def missing_region(run: Evidence) -> Finding | None:
    for where, part in _parts(run) if run.settings.region else ():
        if part.facts.timing and not part.facts.marks.window:
            if seen := [one.name for one in regions_of(part)]:
                fix = f"The program marked {_listed(seen)}."
            elif any(one.name == run.settings.region for one in part.facts.marks.regions):
                fix = "Its `begin` is missing, or came only during a pause or outside the load."
            elif "shell-stamper" in part.facts.noted:
                fix = f"{_HOW_TO_MARK} ITT needs a C compiler on the machine, as `cc`."
            else:
                fix = f"{_HOW_TO_MARK} ITT's tasks do too."
            return Finding("missing-region", f'The region "{run.settings.region}" never began{where}.', fix)
    return None


def mark_findings(run: Evidence) -> Iterable[Finding]:
    """Each once, however many ranks have it."""
    found: dict[str, Finding] = {}
    for where, part in _parts(run):
        for finding in _findings(part, where, is_stopped=run.cut or bool(run.settings.load)):
            found.setdefault(finding.fix, finding)
    return found.values()


def _findings(part: Evidence, where: str, *, is_stopped: bool) -> Iterator[Finding]:
    regions, said = part.facts.marks.regions, part.facts.marks.said
    if not is_stopped and (names := [one.name for one in regions if one.unended]):
        message = f"{_listed(names)} began more often than it ended{where}, and so counts until the program's end."
        yield Finding("unbalanced-marks", message, "Give each `begin NAME` its `end NAME`, on every way out.")
    if names := [one.name for one in regions if one.stray_ends]:
        message = f"{_listed(names)} ended without having begun{where}. That mark was ignored."
        yield Finding("unbalanced-marks", message, "Give each `end NAME` a `begin NAME` before it, spelt alike.")
    if unknown := said.last("unknown"):
        count, _, example = unknown.strip().partition(" ")
        message = f'{count} line(s){where} are no marks, such as "{example}".'
        yield Finding("unread-marks", message, "A mark is the line `begin NAME`, `end NAME`, `pause` or `resume`.")
    if said.all("too-many"):
        message = f"Only the first 1,000 names of regions are kept{where}."
        yield Finding("unread-marks", message, "Use one name for all repetitions of a region.")
    if said.all("ignored-pause"):
        message = f"{part.settings.analysis} under {part.profiler} does not follow the marks `pause` and `resume`."
        yield Finding("unread-marks", message, "The figures are the whole run's. Choose another profiler or analysis.")
    if said.all("full"):
        message = f"The marks{where} reached the data limit, and the later ones are lost."
        yield Finding("truncated", message, "Raise data-limit, or mark larger regions.")
    shortest = min((one.elapsed for one in regions if one.entries), default=0)
    if (guessed := float(said.last("guessed") or 0)) > max(_ACCURACY, 0.02 * shortest):
        message = f"Marks came in bursts{where}, so a region's time may be off by up to {guessed:.3f} s."
        fix = "Mark larger regions, or use ITT, or start each line with its own time: `@SECONDS begin NAME`."
        yield Finding("late-marks", message, fix)


def _parts(run: Evidence) -> list[tuple[str, Evidence]]:
    return [(f" in rank {rank}", part) for rank, part in run.ranks.items()] or [("", run)]


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:5]) + ", ..." * bool(names[5:])
