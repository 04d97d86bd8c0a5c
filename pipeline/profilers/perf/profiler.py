"""Linux perf: its analyses and command lines."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.messages.message import Message
from pipeline.profilers.perf import checks
from pipeline.profilers.perf.callers import add_callers
from pipeline.profilers.perf.output import CLOCKS, event_name, parse_counts, parse_stacks
from pipeline.profilers.profiler import Document, Export, Imported, Knob, Profiler, Reading
from pipeline.protocol import Answer
from pipeline.store.facts import Facts

# Just off the millisecond, so that sampling doesn't fall into step with the program's own timers.
_SAMPLING = {
    "sampling-interval": Knob("Milliseconds between samples.", "1.001", bounds=(0.01, 1000)),
    "call-graph": Knob("How stacks are found.", "dwarf", ("dwarf", "fp", "lbr", "none")),
}
_COUNTERS = (
    "task-clock,context-switches,cpu-migrations,page-faults,major-faults,"
    "cycles,instructions,branches,branch-misses,cache-references,cache-misses"
)
_ON_OUR_WORD = "--delay=-1", "--control", "fd:7,8"


class Perf(Profiler):
    name = "perf"
    how_to_install = "Install it there: linux-perf on Debian, linux-tools-generic on Ubuntu, perf on Red Hat."
    executables = ("perf",)
    why_unseen = (
        "A process that ends within one sampling-interval gets no sample: lower it. Or the kernel throttled perf."
    )
    exports = "stacks.txt", "lines.txt", "callers.txt", "modules.txt"
    analyses: ClassVar[dict[str, dict[str, Knob]]] = {
        "hotspots": _SAMPLING
        | {"event": Knob("What to sample. Any but a clock gives counts in place of seconds.", "cpu-clock")},
        "threading": _SAMPLING,
        "page-faults": {
            # At a frequency, one sample after a quiet spell would stand for hundreds of faults elsewhere.
            "faults-per-sample": Knob("One fault in so many is sampled.", "47", bounds=(1, 1e9), whole=True),
            "call-graph": _SAMPLING["call-graph"],
        },
        "counters": {"event": Knob("What to count, with commas between the events.", _COUNTERS)},
    }

    def script(self) -> str:
        return f"{super().script()}\n{shell.script(__package__, 'export.sh')}"

    def variables(self, settings: Settings) -> dict[str, str]:
        event = self._event(settings)
        is_optional = event_name(event) in CLOCKS or (settings.analysis == "counters" and "event" not in settings.knobs)
        return {
            "analysis": settings.analysis,
            "needed_event": "" if is_optional else event,
            "copies_stacks": "yes" * (self.knobs(settings).get("call-graph") == "dwarf"),
        }

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        knobs, threading = self.knobs(settings), settings.analysis == "threading"
        watched = ["--all-cpus"] if settings.attach == "system" else ["--pid", "${pp_pid}"]
        shared = ["--event", shell.escape(self._event(settings)), *_ON_OUR_WORD, *watched]
        if settings.analysis == "counters":
            count = [*shared, "--field-separator", ";", *settings.profiler_args]
            return {"exec_profiler": [f"LC_ALL=C exec setsid perf stat {shell.expand_all(count)}"]}
        if "faults-per-sample" in knobs:
            rate = "--count", knobs["faults-per-sample"]
        else:
            rate = "--freq", str(round(1000 / float(knobs["sampling-interval"])))
        record = [
            *("--no-bpf-event", "--no-buildid-cache", *shared, *["--switch-events"] * threading),
            *rate,
            *(() if knobs["call-graph"] == "none" else ("--call-graph", knobs["call-graph"])),
            *("--max-size", f"{int(settings.data_limit)}B", "--output", "${pp_dir}/raw/perf.data"),
            *settings.profiler_args,
        ]
        script = [
            *_reading("script"),
            *("--show-lost-events", *["--show-switch-events"] * threading),
            *("--fields", "comm,pid,tid,period,event,ip,sym,dso${pp_offset_field}" + ",time" * threading),
        ]
        commands = {
            "exec_profiler": [f'exec setsid perf record "$@" {shell.expand_all(record)}'],
            "print_samples": [f'{shell.expand_all(script)} "$@"'],
        }
        # A wait would be cut in two by a slice.
        if knobs["call-graph"] == "dwarf" and not threading:
            commands["print_times"] = [shell.expand_all([*_reading("script"), "--fields", "time", "--hide-call-graph"])]
        if knobs["call-graph"] == "fp" and not threading and not settings.profiler_args:
            report = [*_reading("report"), "--stdio", "--quiet", "--field-separator", "\t"]
            callers = [
                "--no-children",
                "--call-graph=folded,0,caller,period",
                "--sort=pid,dso",
                "--fields=period,pid,dso",
            ]
            commands["print_callers"] = [shell.expand_all([*report, *callers])]
            commands["print_modules"] = [
                shell.expand_all([*report, "--children", "--call-graph=none", "--sort=dso,sym"])
            ]
        return commands

    def read(self, folder: Path, settings: Settings) -> Reading:
        def text(name: str) -> str:
            return (folder / name).read_text("utf-8", "replace")

        if settings.analysis == "counters":
            return parse_counts(text("profiler.log"))
        lines = text("raw/lines.txt") if (folder / "raw/lines.txt").exists() else ""
        reading, asked = parse_stacks(text("raw/stacks.txt"), lines), event_name(self._event(settings))
        if reading.profile and (folder / "raw/callers.txt").exists():
            add_callers(reading.profile, text("raw/callers.txt"), text("raw/modules.txt"))
        if reading.profile and reading.profile.samples and reading.profile.unit == "seconds" and asked not in CLOCKS:
            message = f"perf sampled the CPU clock, not {asked}, which this machine does not count."
            reading.findings.append(Finding("wrong-event", message, "Remove the knob `event`, or use other hardware."))
        if (folder / "profiler.log").exists() and "size limit reached" in text("profiler.log"):
            message = "perf stopped recording at the data limit."
            reading.findings.append(Finding("truncated", message, "Raise data-limit, or the sampling-interval."))
        return reading

    def cautions(self, settings: Settings, probe: Answer) -> Iterator[str]:
        if settings.analysis == "counters" and probe.all("no-counters"):
            yield "this machine has no hardware counters, so only the kernel's own events are counted"

    def messages(self) -> tuple[Message, ...]:
        from pipeline.profilers.perf.messages import MESSAGES

        return MESSAGES

    def expected_seconds(self, facts: Facts) -> float:
        return (facts.cpu_time or 0) - (facts.system_time if checks.is_user_only(facts) else 0)

    def findings(self, settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
        yield from checks.hidden_kernel(settings, facts, profile)
        if settings.attach != "system":
            yield from checks.broken_stacks(profile, self.knobs(settings).get("call-graph", "none"))

    def import_path(self, path: Path, export: Export) -> Imported | None:
        from pipeline.profilers.perf import importing, recording

        return importing.import_recording(path, export, self.how_to_install) if recording.is_recording(path) else None

    def translate(self, words: list[str]) -> Document | None:
        from pipeline.profilers.perf.translation import translate

        return translate(words[1:], counts=words[0] == "stat") if words[:1] in (["record"], ["stat"]) else None

    def repair(self, folder: Path) -> Callable[[Path], None] | None:
        def repair_copy(copy: Path) -> None:
            from pipeline.profilers.perf.repair import repair

            for mark in _repair_marks(copy):
                with suppress(ValueError):
                    repair(mark.with_name("perf.data"))
                    mark.replace(mark.with_name("repaired"))

        return repair_copy if _repair_marks(folder) else None

    def _event(self, settings: Settings) -> str:
        return self.knobs(settings).get("event", "page-faults" if settings.analysis == "page-faults" else "cpu-clock")


def _repair_marks(folder: Path) -> list[Path]:
    return [*folder.glob("raw/needs-repair"), *folder.glob("ranks/*/raw/needs-repair")]


def _reading(tool: str) -> list[str]:
    start = ["perf", "--buildid-dir", "${pp_dir}/build-ids", tool, "--input", "${pp_dir}/raw/perf.data"]
    return [*start, "--force", "--no-inline", "--max-stack", "1024"]
