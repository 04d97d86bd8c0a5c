"""`export`: a result in another tool's format."""

from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import PerfplanError, UsageError, suggest
from pipeline.formats.writers.formats import FORMATS, Format
from pipeline.plan.plan import pick_cases
from pipeline.profile.model import Profile
from pipeline.profile.naming import unify
from pipeline.profile.overlay import overlay
from pipeline.store.cases import CaseRuns, ProfileOf, cases_of, ok, typical
from pipeline.store.result import Result
from pipeline.store.series import find_result
from pipeline.work.session import Session
from pipeline.work.status import summarize, view_of

STANDARD_OUTPUT = "-"


@dataclass(frozen=True)
class Export:
    result: Result
    format: str
    cases: list[CaseRuns]
    units: list[str]
    path: Path | None
    """None stands for standard output."""
    data: bytes


def prepare_export(session: Session, name: str, output: str, kind: str = "") -> Export:
    name = name.lower() or next((name for name, one in FORMATS.items() if output.endswith(one.suffix)), "")
    if name not in FORMATS:
        problem = f"--format {name}: there is no such format." if name else "export needs --format."
        raise UsageError(problem, suggest(name, FORMATS))
    chosen, result = FORMATS[name], find_result(session.request.path, session.request.results)
    title = f"{result.record.experiment}-{result.path.resolve().name}"
    path = None if output == STANDARD_OUTPUT else _destination(session, Path(output), title, chosen.suffix)
    cases = _cases(session, result, chosen)
    if name == "trace" and any(case.profile.memory_kinds for case in cases):
        raise UsageError(f"{result} has a profile of memory, which has no time.", "Use --format pprof or speedscope.")
    if kind:
        cases = [_in_kind(case, kind) for case in cases]
    units = sorted({case.profile.unit for case in cases if case.profile.total})
    if len(units) > 1 and not chosen.mixes_units:
        message = f"The cases of {result} count {' and '.join(units)}, which {name} would add up."
        raise UsageError(message, "Pick those of one unit with --only, or use --format speedscope or csv.")
    units = [chosen.time_unit if unit == "seconds" else unit for unit in units]
    return Export(result, name, cases, units, path, chosen.write(title, cases))


def _cases(session: Session, result: Result, chosen: Format) -> list[CaseRuns]:
    picked = {case.identity for case in pick_cases(result.record.cases, session.request.only)}
    summary = summarize(result)
    summary.runs = [run for run in summary.runs if run.identity in picked]
    profile_of = view_of(result, summary).profile_of
    cases = cases_of(summary, profile_of)
    if not any(case.statuses["ok"] for case in cases):
        raise PerfplanError(f"{result} has no ok run to export.", "See why with `status`, and measure with `run`.")
    kept = []
    for case in cases:
        where = f"{result}: note: {case.label}: " if case.label else f"{result}: note: "
        if others := [f"{count} {status}" for status, count in case.statuses.items() if status != "ok"]:
            session.progress.note(f"{where}left out {', '.join(others)} run(s).")
        if case.profile.total or (case.statuses["ok"] and not chosen.needs_stacks):
            kept.append(case)
        elif case.statuses["ok"]:
            session.progress.note(f"{where}left out, since it has no stacks.")
    if not kept:
        raise PerfplanError(f"{result} has no stacks to export.", "--format csv gives its times.")
    profiles = unify([_profile(case, chosen, profile_of) for case in kept])
    return [replace(case, profile=profile) for case, profile in zip(kept, profiles, strict=True)]


def _profile(case: CaseRuns, chosen: Format, profile_of: ProfileOf) -> Profile:
    if chosen.time_of == "none":
        return case.profile
    runs = [typical(ok(case.runs))] if chosen.time_of == "typical" else ok(case.runs)
    return overlay([profile for run in runs if (profile := profile_of(run))])


def _in_kind(case: CaseRuns, kind: str) -> CaseRuns:
    if kind not in (kinds := case.profile.memory_kinds):
        fix = suggest(kind, kinds) if kinds else "Only `analysis: memory-consumption` has kinds to choose from."
        raise UsageError(f"--kind {kind}: {case.label or 'the profile'} has no such kind.", fix)
    return replace(case, profile=case.profile.of_kind(kind))


def _destination(session: Session, path: Path, title: str, suffix: str) -> Path:
    if path.is_dir():
        path /= title + suffix
    real = path.resolve()
    for folder in real.parents:
        # None of a result's own files lies at its top with such a suffix.
        if Result(folder).exists() and not (folder == real.parent and real.name.endswith(suffix)):
            fix = f"Write outside it, or to its top folder under a name that ends in {suffix}."
            raise UsageError(f"--output {path}: this place belongs to the result {Result(folder)}.", fix)
    if real == session.request.path.resolve():
        raise UsageError(f"--output {path}: this is the experiment file.", "Name another file.")
    return path
