"""Linux perf."""

import re
from functools import cache
from pathlib import Path
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import UNKNOWN, Frame, Profile
from pipeline.profilers.profiler import Knob, Profiler, Reading

_CLOCKS = {"cpu-clock", "task-clock"}
_FRAME = re.compile(r"\s*[0-9a-f]+ (.*?) \(([/\[].*|inlined)\)")
_MOST_LOST = 0.01


class Perf(Profiler):
    name = "perf"
    how_to_install = "Install it there: linux-perf on Debian, linux-tools-generic on Ubuntu, perf on Red Hat."
    exports = ("stacks.txt",)
    analyses: ClassVar[dict[str, dict[str, Knob]]] = {
        "hotspots": {
            # Just off the millisecond, so that sampling doesn't fall into step with the program's own timers.
            "sampling-interval": Knob("Milliseconds between samples.", "1.001", bounds=(0.01, 1000)),
            "call-graph": Knob("How stacks are found.", "dwarf", ("dwarf", "fp", "lbr", "none")),
            "event": Knob("What to sample. Any but a clock gives counts in place of seconds.", "cpu-clock"),
        }
    }

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        knobs = self.knobs(settings)
        record = [
            *("--no-bpf-event", "--no-buildid-cache", "--event", shell.escape(knobs["event"])),
            *("--freq", str(round(1000 / float(knobs["sampling-interval"])))),
            *(() if knobs["call-graph"] == "none" else ("--call-graph", knobs["call-graph"])),
            *("--max-size", f"{int(settings.data_limit)}B", "--delay=-1", "--control", "fd:7,8"),
            *("--output", "${pp_dir}/raw/perf.data"),
            *(["--all-cpus"] if settings.attach == "system" else ["--pid", "${pp_pid}"]),
            *settings.profiler_args,
        ]
        script = [
            *("perf", "--buildid-dir", "${pp_dir}/build-ids", "script", "--input", "${pp_dir}/raw/perf.data"),
            *("--force", "--no-inline", "--show-lost-events", "--max-stack", "1024"),
            *("--fields", "comm,pid,tid,period,event,ip,sym,dso"),
        ]
        return {
            "exec_profiler": [f'exec setsid perf record "$@" {shell.expand_all(record)}'],
            "print_samples": [shell.expand_all(script)],
        }

    def read(self, folder: Path, settings: Settings) -> Reading:
        reading = parse_stacks((folder / "raw" / "stacks.txt").read_text("utf-8", "replace"))
        asked = _event_name(self.knobs(settings)["event"])
        if reading.profile and reading.profile.samples and reading.profile.unit == "seconds" and asked not in _CLOCKS:
            message = f"perf sampled the CPU clock, not {asked}, which this machine does not count."
            reading.findings.append(Finding("wrong-event", message, "Remove the knob `event`, or use other hardware."))
        if "size limit reached" in (folder / "profiler.log").read_text("utf-8", "replace"):
            message = "perf stopped recording at the data limit."
            reading.findings.append(Finding("truncated", message, "Raise data-limit, or the sampling-interval."))
        return reading


def parse_stacks(text: str) -> Reading:
    """Reads the samples as `fold_samples` in perf.sh adds them up."""
    *rows, lost_row, status_row = text.removesuffix("\n").split("\n")
    if status_row != "status 0":
        raise ValueError("perf could not read its own data")
    profile, units = Profile(), set()
    for row in rows:
        head, *frames = row.split("\t")
        count, weight, event, ids, name = head.split(" ", 4)
        event = _event_name(event)
        units.add("seconds" if event in _CLOCKS else event)
        stack = tuple(map(_frame, reversed(frames))) or (Frame(UNKNOWN, UNKNOWN),)
        thread = f"{name.strip()} ({ids.partition('/')[2]})"
        profile.add(thread, stack, int(weight) / (1e9 if event in _CLOCKS else 1), int(count))
    if len(units) > 1:
        raise ValueError(f"it mixes several events ({', '.join(sorted(units))})")
    profile.unit = units.pop() if units else "seconds"

    reading = Reading(profile)
    lost = int(lost_row.removeprefix("lost "))
    if lost > _MOST_LOST * (lost + profile.samples):
        message = f"perf lost {lost} of {lost + profile.samples} samples."
        reading.findings.append(Finding("lost-samples", message, "Raise the sampling-interval, or use call-graph: fp."))
    return reading


def _event_name(event: str) -> str:
    """Without its modifiers and, on hybrid processors, its kind of core: `cpu_core/cycles/u:` is `cycles`."""
    return re.sub(r"^cpu_\w+/([^/]+)/.*|(:[ukhpPGH]+)?:?$", r"\1", event)


@cache
def _frame(text: str) -> Frame:
    parts = _FRAME.fullmatch(text)
    if not parts:
        return Frame(UNKNOWN, UNKNOWN)
    return Frame(parts[1], parts[2].removesuffix(" (deleted)").rpartition("/")[2])
