"""The events of a perf.data that someone else recorded."""

import re
from collections import defaultdict
from pathlib import Path

from pipeline.profile.model import UNKNOWN
from pipeline.profilers.perf.output import event_name, parse_stacks
from pipeline.profilers.profiler import Reading


def read_events(folder: Path) -> dict[str, Reading]:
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
        reading.profile.lines = {line: own for line, own in reading.profile.lines.items() if line.frame.name != UNKNOWN}
    return readings
