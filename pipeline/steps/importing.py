"""`import`: an existing profile or report becomes a result."""

import secrets
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.errors import PerfplanError, UsageError
from pipeline.experiment.case import Settings
from pipeline.jobs.conversion import convert
from pipeline.machines.machine import ScriptFailed
from pipeline.profile.findings import Finding
from pipeline.profilers.foreign import perf_data
from pipeline.profilers.foreign.files import Found, read_file
from pipeline.profilers.perf import recording
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.steps import report
from pipeline.steps.judging.assess import conclude, summarize_profile
from pipeline.steps.judging.coverage import gaps
from pipeline.steps.judging.evidence import Evidence
from pipeline.steps.opened import Opened
from pipeline.steps.provenance import origin
from pipeline.steps.session import Session
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase, Record, Run
from pipeline.store.series import Series

# The usual ones name keys of an experiment file, and an import has none.
_FIXES = {
    "no-samples": "Record it again, with more work.",
    "few-samples": "Record it again, for longer or at a higher rate.",
    "lost-samples": "Record it again with a lower --freq, or more --mmap-pages.",
    "unresolved-symbols": "Names come from the binaries as they were recorded: unstripped, and in the same place.",
    "broken-stacks": "Record it again with --call-graph dwarf, or with dwarf,65528 for deep stacks.",
}


def import_profile(session: Session) -> Opened:
    path = session.request.path
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    try:
        found = _read(session, path)
        settings = Settings(profiler=found.source if found.source in PROFILERS else "none")
        cases = [
            PlannedCase(number=number, params=params, settings=settings, contents={}, work=None)
            for number, (params, _) in enumerate(found.cases, 1)
        ]
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    for note in found.notes:
        session.progress.note(f"{path}: note: {note}")

    name = path.resolve().stem
    # It must not pass for the latest result of an experiment.
    if any(Path(name + suffix).exists() for suffix in (".yaml", ".yml")):
        name += "-imported"
    result = Series.at((session.request.results or Path("results")) / name).next()
    session.resources.enter_context(result.locked())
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
    for case, (_, reading) in zip(cases, found.cases, strict=True):
        attempt = Attempt(Run(case.number, 1), 1)
        (folder := result.incoming / attempt.name).mkdir(parents=True)
        summary = case.blank_summary(attempt, found.source)
        summarize_profile(summary, reading)
        conclude(summary, _findings(folder, found.source, reading))
        result.admit(attempt, AttemptRecord(summary=summary), reading.profile)
    report.report(result)
    return Opened(result, {})


def _findings(folder: Path, source: str, reading: Reading) -> list[Finding]:
    findings, profile = reading.findings, reading.profile
    if profile and profile.total:
        has_callers = any(len(stack) > 1 for stack in profile.stacks())
        settings = Settings(knobs={"call-graph": "fp" if has_callers else "none"})
        findings = findings or list(gaps(Evidence(folder, settings, source, reading), profile))
    elif source != "vtune":  # whose summary report has figures, and no functions
        findings = [Finding("no-samples", "The profile holds no sample.", "")]
    return [replace(finding, fix=_FIXES.get(finding.code, finding.fix)) for finding in findings]


def _read(session: Session, path: Path) -> Found:
    if path.is_dir():
        return _read_vtune_result(session, path)
    if path.suffix in (".vtune", ".amplxe"):
        return _read_vtune_result(session, path.parent)
    with path.open("rb") as file:
        if (start := file.read(8)) in recording.BYTE_ORDERS:
            return _read_perf_data(session, path)
        return read_file(start + file.read())


def _read_perf_data(session: Session, path: Path) -> Found:
    recording.require_whole(path)
    if not shutil.which("perf"):
        message = f"{path}: only perf can read this, and this computer has none on the PATH."
        raise PerfplanError(message, PROFILERS["perf"].how_to_install)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "raw").mkdir()
        (folder / "raw" / "perf.data").symlink_to(path.resolve())
        try:
            _convert_perf_data(session, folder)
        except ScriptFailed as error:
            fix = "If a newer perf recorded it, import it where that is installed. Else record it again."
            raise ValueError(f"perf can't read this file.\n{error}\n{fix}") from error
        events = perf_data.read_events(folder)
    return Found("perf", [({"event": event} if len(events) > 1 else {}, one) for event, one in events.items()])


def _convert_perf_data(session: Session, folder: Path) -> None:
    settings, perf = Settings(profiler="perf", command=("true",)), PROFILERS["perf"]
    try:
        convert(session.machine(settings), settings, "perf", folder)
    except ScriptFailed:
        if not (files := perf.repairable(folder)):
            raise
        # This replaces our link, and not the user's file.
        perf.repair(*files)
        convert(session.machine(settings), settings, "perf", folder)


def _read_vtune_result(session: Session, path: Path) -> Found:
    if not any(marker for pattern in ("*.vtune", "*.amplxe") for marker in path.glob(pattern)):
        raise ValueError("this folder is no result directory of VTune.")
    settings = Settings(profiler="vtune", analysis="runsa", command=("true",))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # Finalizing writes to the directory, so it gets a copy.
        shutil.copytree(path, folder / "raw" / f"vtune.{path.resolve().name}")
        convert(session.machine(settings), settings, "vtune", folder)
        return Found("vtune", [({}, PROFILERS["vtune"].read(folder, settings))])
