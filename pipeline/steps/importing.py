"""`import`: an existing profile or report becomes a result."""

import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.errors import UsageError
from pipeline.experiment.case import Settings
from pipeline.jobs.conversion import convert
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.steps import report
from pipeline.steps.judging.assess import conclude, summarize_profile
from pipeline.steps.opening import Opened
from pipeline.steps.provenance import origin
from pipeline.steps.session import Session
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase, Record, Run
from pipeline.store.series import Series


def import_profile(session: Session) -> Opened:
    path = session.request.path
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    try:
        profiler, reading = _read(session, path)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error

    case = PlannedCase(number=1, params={}, settings=Settings(profiler=profiler), contents={}, key="", work=None)
    attempt = Attempt(Run(1, 1), 1)
    summary = case.blank_summary(attempt, profiler)
    summarize_profile(summary, reading)
    conclude(summary, reading.findings)

    name = path.resolve().stem
    result = Series(Path(f"{name}.yaml"), session.request.results).next()
    session.resources.enter_context(result.locked())
    record = Record(
        id=secrets.token_hex(6),
        experiment=name,
        description=f"Imported from {path.resolve().name}.",
        folder=str(Path.cwd()),
        created=datetime.now(UTC),
        origin=origin(Path.cwd()),
        overrides=[],
        cases=[case],
        picked={1},
        profilers={1: profiler},
    )
    result.create(record, "")
    (result.incoming / attempt.name).mkdir(parents=True)
    result.admit(attempt, AttemptRecord(summary=summary), reading.profile)
    report.report(result)
    return Opened(result, {})


def _read(session: Session, path: Path) -> tuple[str, Reading]:
    from pipeline.profilers.vtune.reports.reader import read_report

    if path.suffix in (".vtune", ".amplxe") and path.is_file():
        path = path.parent
    if path.is_file():
        found = read_report(path.read_bytes())
        for note in found.notes:
            session.progress.note(f"{path}: note: {note}")
        return "vtune", Reading(found.profile, elapsed=found.elapsed)
    if not any(marker for pattern in ("*.vtune", "*.amplxe") for marker in path.glob(pattern)):
        raise ValueError("this folder is no result directory of VTune.")
    settings = Settings(profiler="vtune", analysis="runsa", command=("true",))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # Finalizing writes to the directory, so it gets a copy.
        shutil.copytree(path, folder / "raw" / f"vtune.{path.resolve().name}")
        convert(session.machine(settings), settings, "vtune", folder)
        return "vtune", PROFILERS["vtune"].read(folder, settings)
