"""Linux perf: its analyses and command lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.perf import checks
from pipeline.profilers.perf.counters import CLOCKS, event_name, parse_counts
from pipeline.profilers.perf.messages import MESSAGES
from pipeline.profilers.perf.translation import translate
from pipeline.profilers.profiler import Export, Imported, Knob, Profiler, Reading
from pipeline.protocol import Answer
from pipeline.store.facts import Facts, read_log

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
    messages = MESSAGES
    translate = staticmethod(translate)
    why_unseen = (
        "A process that ends within one sampling-interval gets no sample: lower it. Or the kernel throttled perf."
    )
    exports = "samples.txt", "symbols.txt", "piece-*"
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
        return "\n".join([super().script(), *(shell.script(__package__, name) for name in ("export.sh", "symbols.sh"))])

    def scripts(self) -> dict[str, str]:
        return {f"{self.name}.sh": self.script()}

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
            *("perf", "--buildid-dir", "${pp_dir}/build-ids", "script", "--force", "--no-inline", "--no-demangle"),
            *("--max-stack", "1024", "--show-lost-events", *["--show-switch-events"] * threading),
            *("--fields", "comm,pid,tid,time,period,event,ip,sym,symoff,dso${pp_offset_field}"),
        ]
        return {
            "exec_profiler": [f'exec setsid perf record "$@" {shell.expand_all(record)}'],
            "print_samples": [f'{shell.expand_all(script)} "$@"'],
        }

    def read(self, folder: Path, settings: Settings) -> Reading:
        from pipeline.profilers.perf.samples import read_events

        log = read_log(folder, "profiler.log")
        if settings.analysis == "counters":
            return parse_counts(log)
        if (folder / "raw/stacks.txt").exists() and not (folder / "raw/samples.txt").exists():
            finding = Finding("unreadable", "An earlier perfplan has resolved this run.", "Give `resolve --redo`.")
            return Reading(None, [finding], needs_repair=True)
        events, asked = read_events(folder), event_name(self._event(settings))
        if len(events) > 1:
            raise ValueError(f"it mixes several events ({', '.join(events)})")
        [(event, reading)] = events.items()
        # Only the unwinding of copied stacks can lose its way.
        reading.needs_repair &= not reading.profile or self.knobs(settings)["call-graph"] == "dwarf"
        if event in CLOCKS and asked not in CLOCKS:
            message = f"perf sampled the CPU clock, not {asked}, which this machine does not count."
            reading.findings.append(Finding("wrong-event", message, "Remove the knob `event`, or use other hardware."))
        if "size limit reached" in log:
            message = "perf stopped recording at the data limit."
            reading.findings.append(Finding("truncated", message, "Raise data-limit, or the sampling-interval."))
        return reading

    def cautions(self, settings: Settings, probe: Answer) -> Iterator[str]:
        if settings.analysis == "counters" and probe.all("no-counters"):
            yield "this machine has no hardware counters, so only the kernel's own events are counted"

    def expected_seconds(self, facts: Facts) -> float:
        return (facts.cpu_time or 0) - (facts.system_time if checks.is_user_only(facts) else 0)

    def findings(self, settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
        yield from checks.hidden_kernel(settings, facts, profile)
        if settings.attach != "system":
            yield from checks.broken_stacks(profile, self.knobs(settings).get("call-graph", "none"))

    def import_path(self, path: Path, export: Export) -> Imported | None:
        from pipeline.profilers.perf import importing, recording

        return importing.import_recording(path, export, self.how_to_install) if recording.is_recording(path) else None

    def repair(self, folder: Path, copy: Path) -> None:
        from pipeline.profilers.perf.repair import cut_into_pieces

        for raw in (data.parent for data in (*folder.glob("raw/perf.data"), *folder.glob("ranks/*/raw/perf.data"))):
            said = Answer.parse(read_log(raw, "samples.txt"))
            slot_seconds = float(said.last("too-large") or said.last("recording") or 0)
            cut_into_pieces(copy / raw.relative_to(folder) / "perf.data", slot_seconds)

    def _event(self, settings: Settings) -> str:
        return self.knobs(settings).get("event", "page-faults" if settings.analysis == "page-faults" else "cpu-clock")
