"""The events of a perf.data that someone else recorded."""

import re
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.machines.machine import ScriptFailed
from pipeline.profile.model import UNKNOWN
from pipeline.profilers.perf import recording
from pipeline.profilers.perf.output import event_name, parse_stacks
from pipeline.profilers.perf.repair import repair
from pipeline.profilers.profiler import Export, Imported, Reading


def import_recording(path: Path, export: Export, how_to_install: str) -> Imported:
    recording.require_whole(path)
    if not shutil.which("perf"):
        raise PerfplanError(f"{path}: only perf can read this, and this computer has none on the PATH.", how_to_install)
    with TemporaryDirectory() as temporary:
        (raw := Path(temporary, "raw")).mkdir()
        (raw / "perf.data").symlink_to(path.resolve())
        try:
            _export(export, raw.parent)
        except ScriptFailed as error:
            fix = "If a newer perf recorded it, import it where that is installed. Else record it again."
            raise ValueError(f"perf can't read this file.\n{error}\n{fix}") from error
        events = _read_events(raw.parent)
    return Imported("perf", [({"event": event} if len(events) > 1 else {}, one) for event, one in events.items()])


def _export(export: Export, folder: Path) -> None:
    settings = Settings(profiler="perf", command=("true",))
    try:
        export(settings, folder)
    except ScriptFailed:
        if not (folder / "raw/needs-repair").exists():
            raise
        # This replaces our link, and not the user's file.
        repair(folder / "raw/perf.data")
        export(settings, folder)


def _read_events(folder: Path) -> dict[str, Reading]:
    """What export.sh wrote to an attempt's folder, by event."""
    stacks, lines = (
        file.read_text("utf-8", "replace") if file.exists() else ""
        for file in (folder / "raw/stacks.txt", folder / "raw/lines.txt")
    )
    *rows, lost, status = stacks.removesuffix("\n").split("\n")
    events = defaultdict(list)
    for row in rows:
        count, weight, event, rest = row.split(" ", 3)
        event = re.sub(r"^(\w+-clock)/.*", r"\1", event_name(event))
        event = "context-switches" if event == "cs" else event
        events[event].append(f"{count} {weight} {event} {rest}")
    readings = {
        event: parse_stacks("\n".join([*events[event], lost, status]), lines) for event in sorted(events) or [""]
    }
    for reading in readings.values():
        assert reading.profile
        # perf gives no names from a binary that was rebuilt since, but addr2line would give its lines.
        reading.profile.loose_lines = {
            line: own for line, own in reading.profile.lines.items() if line.function.name != UNKNOWN
        }
    return readings
