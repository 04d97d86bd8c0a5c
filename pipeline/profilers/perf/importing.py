"""The events of a perf.data that someone else recorded, or of its text."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.machines.machine import ScriptFailed
from pipeline.profilers.perf import recording
from pipeline.profilers.perf.repair import cut_into_pieces
from pipeline.profilers.perf.samples import read_events
from pipeline.profilers.perf.script_text import is_script_text, read_script_text
from pipeline.profilers.profiler import Export, Imported, Reading


def import_recording(path: Path, export: Export, how_to_install: str) -> Imported:
    recording.require_whole(path)
    if not shutil.which("perf"):
        fix = f"{how_to_install} Or run `perf script > perf.txt` where it was recorded, and import that."
        raise PerfplanError(f"{path}: only perf can read this, and this computer has none on the PATH.", fix)
    with TemporaryDirectory() as temporary:
        (raw := Path(temporary, "raw")).mkdir()
        (raw / "perf.data").symlink_to(path.resolve())
        try:
            events = _export(export, raw.parent)
        except (ScriptFailed, ValueError) as error:
            fix = "If a newer perf recorded it, import it where that is installed. Else record it again."
            raise ValueError(f"perf can't read this file.\n{error}\n{fix}") from error
    return _as_cases(events)


def import_text(path: Path) -> Imported | None:
    with path.open("rb") as file:
        start = file.read(1 << 17)
    if not is_script_text(start.decode(encoding := json.detect_encoding(start), "ignore")):
        return None
    with path.open(encoding=encoding, errors="backslashreplace") as lines:
        return _as_cases(read_script_text(lines))


def _as_cases(events: dict[str, Reading]) -> Imported:
    return Imported("perf", [({"event": event} if len(events) > 1 else {}, one) for event, one in events.items()])


def _export(export: Export, folder: Path) -> dict[str, Reading]:
    settings = Settings(profiler="perf", command=("true",))
    export(settings, folder)
    events = read_events(folder)
    if any(reading.needs_repair and not reading.profile for reading in events.values()):
        cut_into_pieces(folder / "raw/perf.data")
        export(settings, folder)
        return read_events(folder)
    return events
