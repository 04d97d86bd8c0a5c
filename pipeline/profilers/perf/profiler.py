"""Linux perf: its analyses and command lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.perf import checks
from pipeline.profilers.perf.counters import CLOCKS, event_name, parse_counts
from pipeline.profilers.perf.messages import MESSAGES
from pipeline.profilers.perf.stacks import LARGEST_COPY, MOST_FRAMES, USUAL_COPY, broken_stacks, copied_bytes
from pipeline.profilers.perf.translation import translate
from pipeline.profilers.profiler import Export, Imported, Knob, Profiler, Reading
from pipeline.protocol import Answer
from pipeline.store.facts import Facts, choices_of, read_log

_LARGER_COPIES = "dwarf,16384", "dwarf,32768", f"dwarf,{LARGEST_COPY}"
# Just off the millisecond, so that sampling doesn't fall into step with the program's own timers.
_SAMPLING = {
    "sampling-interval": Knob("Milliseconds between samples.", "1.001", bounds=(0.01, 1000)),
    "call-graph": Knob("How stacks are found.", "dwarf", ("dwarf", *_LARGER_COPIES, "fp", "lbr", "none")),
    "runtime": Knob("What runs the program, if it is not recognised.", "auto", ("auto", "java", "node", "go", "none")),
}
_COUNTERS = (
    "task-clock,context-switches,cpu-migrations,page-faults,major-faults,"
    "cycles,instructions,branches,branch-misses,cache-references,cache-misses"
)
_ON_OUR_WORD = "--delay=-1", "--control", "fd:7,8"


def _call_graph_argument(settings: Settings) -> str:
    """What `profiler-args` asks for, which overrides the knob."""
    return next(reversed(re.findall(r"--call-graph[ =](\S+)", " ".join(settings.profiler_args))), "")


class Perf(Profiler):
    name = "perf"
    awaits_quiet = True
    how_to_install = "Install it there: linux-perf on Debian, linux-tools-generic on Ubuntu, perf on Red Hat."
    executables = ("perf",)
    messages = MESSAGES
    translate = staticmethod(translate)
    why_unseen = (
        "A process that ends within one sampling-interval gets no sample: lower it. Or the kernel throttled perf."
    )
    exports = "samples.txt", "symbols.txt", "piece-*"
    analyses = {
        "hotspots": _SAMPLING
        | {"event": Knob("What to sample. Any but a clock gives counts in place of seconds.", "cpu-clock")},
        "threading": _SAMPLING,
        "page-faults": {
            # At a frequency, one sample after a quiet spell would stand for hundreds of faults elsewhere.
            "faults-per-sample": Knob("One fault in so many is sampled.", "47", bounds=(1, 1e9), whole=True),
            "call-graph": _SAMPLING["call-graph"],
            "runtime": _SAMPLING["runtime"],
        },
        "counters": {"event": Knob("What to count, with commas between the events.", _COUNTERS)},
    }

    def has_window(self, settings: Settings) -> bool:
        return settings.analysis != "counters"

    def script(self) -> str:
        parts = (shell.script(__package__, name) for name in ("runtimes.sh", "export.sh", "symbols.sh", "hot.sh"))
        return "\n".join([super().script(), *parts])

    def scripts(self) -> dict[str, str]:
        return {f"{self.name}.sh": self.script()}

    def variables(self, settings: Settings) -> dict[str, str]:
        event = self._event(settings)
        is_optional = event_name(event) in CLOCKS or (settings.analysis == "counters" and "event" not in settings.knobs)
        knobs = self.knobs(settings)
        call_graph = knobs.get("call-graph", "none")
        return {
            "analysis": settings.analysis,
            "needed_event": "" if is_optional else event,
            "copies_stacks": str(copied_bytes(self._call_graph(settings)) or ""),
            "rate": self._rate(settings) if self._may_slow_down(settings) else "",
            "stack_options": "" if call_graph == "none" else f"--call-graph {call_graph}",
            "chooses_stacks": "yes" * ("call-graph" not in settings.knobs and not _call_graph_argument(settings)),
            "runtime_knob": knobs.get("runtime", "none"),
            "asks_for_map": "yes" * bool(re.search("--perf.basic.prof", " ".join(settings.command))),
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
            rate = "--freq", "${pp_rate}" if self._may_slow_down(settings) else self._rate(settings)
        record = [
            *("--no-bpf-event", "--no-buildid-cache", *shared, *["--switch-events"] * threading),
            *(*rate, "--clockid", "monotonic"),
            *("--max-size", f"{int(settings.data_limit)}B", "--output", "${pp_dir}/raw/perf.data"),
            *settings.profiler_args,
        ]
        script = [
            *("perf", "--buildid-dir", "${pp_dir}/build-ids", "script", "--force", "--no-inline", "--no-demangle"),
            *("--max-stack", str(MOST_FRAMES), "--header", "--show-lost-events"),
            *["--show-switch-events"] * threading,
            *("--fields", "comm,pid,tid,time,period,event,ip,sym,symoff,dso${pp_offset_field}"),
        ]
        return {
            "exec_profiler": [
                f'exec setsid perf $pp_shortcut record "$@" $pp_stack_options {shell.expand_all(record)}'
            ],
            "tell_case_runtime": [f"tell_runtime {shell.expand_all(settings.command)}"],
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
        call_graph = self._call_graph(settings, choices_of(folder).get("call-graph"))
        reading.needs_repair &= not reading.profile or bool(copied_bytes(call_graph))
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
            yield from broken_stacks(profile, self._call_graph(settings, facts.chosen.get("call-graph")), facts)

    def import_path(self, path: Path, export: Export) -> Imported | None:
        from pipeline.profilers.perf import importing, recording

        if recording.is_recording(path):
            return importing.import_recording(path, export, self.how_to_install)
        return importing.import_text(path) if path.is_file() else None

    def repair(self, folder: Path, copy: Path) -> None:
        from pipeline.profilers.perf.repair import cut_into_pieces

        for raw in (data.parent for data in (*folder.glob("raw/perf.data"), *folder.glob("ranks/*/raw/perf.data"))):
            said = Answer.parse(read_log(raw, "samples.txt"))
            slot_seconds = float(said.last("too-large") or said.last("recording") or 0)
            # Samples of one slot may lie in different regions.
            is_marked = (raw.parent / "regions").exists()
            cut_into_pieces(copy / raw.relative_to(folder) / "perf.data", 0 if is_marked else slot_seconds)

    def _rate(self, settings: Settings) -> str:
        """Large copies of the stack would overrun perf's buffer at the usual rate."""
        knobs = self.knobs(settings)
        slowing = 1 if "sampling-interval" in settings.knobs else copied_bytes(knobs["call-graph"]) / USUAL_COPY / 2
        return str(round(1000 / float(knobs["sampling-interval"]) / max(1, slowing)))

    def _may_slow_down(self, settings: Settings) -> bool:
        """Whether the job may lower the rate, where ranks leave each other only small buffers."""
        is_ours = "sampling-interval" in self.knobs(settings).keys() - settings.knobs.keys()
        return settings.has_ranks and is_ours and bool(copied_bytes(self._call_graph(settings)))

    def _call_graph(self, settings: Settings, chosen: str | None = None) -> str:
        """`chosen` is what the job has chosen for the program's runtime."""
        return chosen or _call_graph_argument(settings) or self.knobs(settings).get("call-graph", "none")

    def _event(self, settings: Settings) -> str:
        return self.knobs(settings).get("event", "page-faults" if settings.analysis == "page-faults" else "cpu-clock")
