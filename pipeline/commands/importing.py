"""`import`: an existing profile or report becomes a result."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.analysis.judging.assess import adopt_elapsed, conclude, summarize_profile
from pipeline.analysis.judging.coverage import gaps
from pipeline.analysis.judging.evidence import Evidence
from pipeline.engine.active import ActiveResult
from pipeline.errors import MALFORMED, UsageError, describe
from pipeline.experiment.case import Settings
from pipeline.formats.readers.files import MAX_BYTES, READABLE, TOO_LARGE, read_file
from pipeline.git.origin import origin
from pipeline.jobs.conversion import convert
from pipeline.profile.findings import Finding
from pipeline.profilers.profiler import Export, Imported, Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.steps import report
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase, Record, Run
from pipeline.store.series import Series
from pipeline.work.session import Session

# The usual fixes name keys of an experiment file, and an import has none.
_FIXES = {
    "no-samples": "Record it again, with more work.",
    "few-samples": "Record it again, for longer or at a higher rate.",
    "lost-samples": "Record it again with a lower --freq, or more --mmap-pages.",
    "unresolved-symbols": "Names come from the binaries as they were recorded: unstripped, and in the same place.",
    "broken-stacks": "Record it again with --call-graph dwarf, or with dwarf,65528 for deep stacks.",
}


def import_profile(session: Session) -> ActiveResult:
    path = session.request.path
    found = read_path(path, lambda keys, folder: convert(session.machine(keys), keys, keys.profiler, folder))
    settings = Settings(profiler=found.source if found.source in PROFILERS else "none")
    cases = [
        PlannedCase(number=number, params=params, settings=settings, contents={}, work=None)
        for number, (params, _) in enumerate(found.cases, 1)
    ]
    for note in found.notes:
        session.progress.note(f"{path}: note: {note}")

    name = path.resolve().stem
    # It must not pass for the latest result of an experiment.
    if any(Path(name + suffix).exists() for suffix in (".yaml", ".yml")):
        name += "-imported"
    series = Series.at((session.request.results or Path("results")) / name)
    session.resources.enter_context(series.locked())
    result = series.next()
    record = Record(
        id=secrets.token_hex(6),
        experiment=name,
        description=f"Imported from {path.resolve().name}.",
        folder=str(Path.cwd()),
        created=datetime.now(UTC),
        origin=origin(Path.cwd()),
        overrides=[],
        cases=cases,
        picked={case.number for case in cases},
        profilers={case.number: settings.profiler for case in cases},
    )
    result.create(record, "")
    session.resources.enter_context(result.locked())
    for case, (_, reading) in zip(cases, found.cases, strict=True):
        attempt = Attempt(Run(case.number, 1), 1)
        (folder := result.incoming / attempt.name).mkdir(parents=True)
        summary = case.blank_summary(attempt, found.source)
        adopt_elapsed(summary, reading)
        summarize_profile(summary, reading.profile)
        summary.regions = reading.regions
        conclude(summary, _findings(folder, found.source, reading))
        result.add_attempt(attempt, AttemptRecord(summary=summary), reading.profile)
    report.report(result)
    return ActiveResult(result, {})


def _findings(folder: Path, source: str, reading: Reading) -> list[Finding]:
    findings, profile = reading.findings, reading.profile
    if profile and profile.total:
        has_callers = any(len(stack) > 1 for stack in profile.stacks())
        settings = Settings(knobs={"call-graph": "fp" if has_callers else "none"})
        findings = findings or list(gaps(Evidence(folder, settings, source, reading), profile))
    elif reading.expects_functions:
        findings = [Finding("no-samples", "The profile holds no sample.", "")]
    return [replace(finding, fix=_FIXES.get(finding.code, finding.fix)) for finding in findings]


def read_path(path: Path, export: Export) -> Imported:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    try:
        found = _read(path, export)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    except MALFORMED as error:
        raise UsageError(f"{path}: this file is damaged: {describe(error)}. Write it again.") from error
    for profile in filter(None, (reading.profile for _, reading in found.cases)):
        # As in pprof, nanoseconds and counts have 64 bits.
        if not profile.total * (1e9 if profile.unit == "seconds" else 1) < 2**63:
            raise UsageError(f"{path}: its {profile.total:.3g} {profile.unit} are too many. Is the unit right?")
    return found


def _read(path: Path, export: Export) -> Imported:
    for profiler in PROFILERS.values():
        if imported := profiler.import_path(path, export):
            return imported
    if path.is_dir():
        raise ValueError(f"this folder is no profiler's result directory. {READABLE}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(TOO_LARGE)
    if found := read_file(data := path.read_bytes()):
        return Imported(found.source, [(params, Reading(profile)) for params, profile in found.cases], found.notes)
    try:
        return next(imported for profiler in PROFILERS.values() if (imported := profiler.import_report(data)))
    except ValueError as error:
        raise ValueError(f"{error}\n{READABLE}") from error
