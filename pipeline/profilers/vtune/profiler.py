"""VTune's command lines, and the reading of what it exports."""

import math
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline import shell
from pipeline.experiment.case import Objection, Settings
from pipeline.profilers.profiler import Export, Imported, Obstacle, Profiler, Reading, Target
from pipeline.profilers.vtune import card_messages, rules, setup
from pipeline.profilers.vtune.messages import MESSAGES
from pipeline.profilers.vtune.patterns import DRIVER_FAULT, FATAL
from pipeline.profilers.vtune.translation import translate
from pipeline.protocol import Answer
from pipeline.store.facts import Facts

REPORTS = {
    "summary": ["-report", "summary"],
    "hotspots": ["-report", "hotspots"],
    "top-down": ["-report", "top-down", "-call-stack-mode", "all"],
    "lines": ["-report", "hotspots", "-group-by", "function,source-line"],
    "hw-events": ["-report", "hw-events"],
}
AS_CSV = ["-format", "csv", "-csv-delimiter", "tab"]

_PROCESSES = ["${pp_vtune}", "-report", "hotspots", "-group-by", "process", "-result-dir", "${pp_result}"]
_WITHOUT_FUNCTIONS = {"performance-snapshot", "platform-profiler", "system-overview", "io", "disk-io", "throttling"}


class VTune(Profiler):
    name = "vtune"
    how_to_install = "Put VTune's set-up in `init`, as in `source /opt/intel/oneapi/setvars.sh`."
    starts_program = True
    exports = ("exported",)
    analyses = rules.ANALYSES
    executables = "vtune", "amplxe-cl"
    launchers = "micnativeloadex", "amplxe-.*", "coi_daemon"
    accepts_unlisted = True
    is_fragile = True
    messages = card_messages.MESSAGES
    # VTune quotes other tools, and its list ends in catch-alls.
    vague_messages = MESSAGES
    translate = staticmethod(translate)

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return True

    def obstacles(self, settings: Settings, probe: Answer) -> Iterator[Obstacle]:
        return setup.card_obstacles(settings, probe)

    def cautions(self, settings: Settings, probe: Answer) -> Iterator[str]:
        yield from setup.cautions(probe)
        yield from self.notes(settings)

    def trial_advice(self, settings: Settings, *, hung: bool) -> str:
        is_the_cards = hung and settings.card is not None
        return setup.cure_for_hang(settings) if is_the_cards else super().trial_advice(settings, hung=hung)

    def target(self, settings: Settings) -> Target | None:
        return None if settings.card is None else setup.card_target(settings)

    def setup_steps(self, settings: Settings) -> dict[str, str]:
        return setup.steps(settings)

    def expected_seconds(self, facts: Facts) -> float:
        """The job's figure includes VTune's own work."""
        return 0

    def import_path(self, path: Path, export: Export) -> Imported | None:
        result = path.parent if path.suffix in (".vtune", ".amplxe") else path
        if not any(marker for pattern in ("*.vtune", "*.amplxe") for marker in result.glob(pattern)):
            return None
        settings = Settings(profiler=self.name, analysis="runsa", command=("true",))
        with TemporaryDirectory() as temporary:
            # Finalizing writes to the directory, so it gets a copy.
            shutil.copytree(result, Path(temporary, "raw", f"vtune.{result.resolve().name}"))
            export(settings, Path(temporary))
            return Imported(self.name, [({}, replace(self.read(Path(temporary), settings), expects_functions=False))])

    def import_report(self, data: bytes) -> Imported:
        """A summary report has figures, and no functions."""
        from pipeline.profilers.vtune.reports.reader import read_report

        report = read_report(data)
        reading = Reading(report.profile, expects_functions=False, elapsed=report.elapsed)
        return Imported(self.name, [({}, reading)], tuple(report.notes))

    def objections(self, settings: Settings, version: str = "") -> list[Objection]:
        year = re.search(r"\b20\d\d\b", version)
        return rules.objections(settings, int(year[0]) if year else None)

    def notes(self, settings: Settings) -> list[str]:
        return rules.notes(settings)

    def variables(self, settings: Settings) -> dict[str, str]:
        allowed, uses_driver = settings.setup, rules.uses_driver(settings)
        curable = uses_driver and (allowed.driver if settings.card is None else allowed.restart_mpss) != "never"
        switches = {"uses_driver": uses_driver, "wants_stacks": rules.wants_stacks(settings), "curable": curable}
        values = {"driver": allowed.driver, "restart_mpss": allowed.restart_mpss, "fatal": FATAL}
        return {name: "yes" * on for name, on in switches.items()} | values | {"driver_fault": DRIVER_FAULT}

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        search = [word for path in settings.symbols for word in ("-search-dir", path, "-source-search-dir", path)]
        finalize = shell.expand_all(["${pp_vtune}", "-finalize", "-result-dir", "${pp_result}", *search])
        reports = [name for name in REPORTS if name != "hw-events" or rules.uses_driver(settings)]
        stdin = f" <{shell.expand(settings.stdin)}" if settings.stdin and not settings.runs_on_card else ""
        return {
            "exec_profiler": [f"exec {shell.expand_all(_collect(settings))}{stdin}"],
            "finalize_result": [f'{finalize} "$@" $pp_in_full'],
            "list_processes": [shell.expand_all([*_PROCESSES, *AS_CSV])],
            "write_reports": [f'{shell.expand_all(report_command(name))} "$@"' for name in reports],
        }

    def read(self, folder: Path, settings: Settings) -> Reading:
        results = sorted((folder / "raw" / "exported").glob("vtune*"))
        if not results:
            raise ValueError("VTune left no result directory")
        reading = read_exported(results[0])
        reading.expects_functions = settings.analysis not in _WITHOUT_FUNCTIONS
        return reading


def report_command(name: str) -> list[str]:
    output = ["-report-output", f"${{pp_exported}}/{name}.csv"]
    return ["${pp_vtune}", *REPORTS[name], "-result-dir", "${pp_result}", *AS_CSV, *output]


def read_exported(folder: Path) -> Reading:
    from pipeline.profilers.vtune.reports.reader import combine, read_report

    reports = [read_report((folder / "summary.csv").read_bytes())]
    for file in sorted(set(folder.glob("*.csv")) - {folder / "summary.csv"}):
        # A report that doesn't fit the analysis comes out empty.
        with suppress(ValueError):
            reports.append(read_report(file.read_bytes()))
    report = combine(reports)
    return Reading(report.profile, elapsed=report.elapsed)


def _collect(settings: Settings) -> list[str]:
    analysis = settings.analysis
    words = ["${pp_vtune}", "-collect-with" if rules.is_custom(analysis) else "-collect", shell.escape(analysis)]
    for name, text in settings.knobs.items():
        words += ["-knob", shell.escape(f"{name}={rules.knob_value(analysis, name, text)}")]
    if settings.card is not None:
        words.append(f"-target-system={settings.target}")
    words += ["-trace-mpi"] * settings.has_ranks
    words += ["-result-dir", "${pp_run_dir}/raw/vtune", "-data-limit", str(math.ceil(settings.data_limit / 1e6))]
    words += ["-no-summary", "${pp_defer}"]
    if settings.duration:
        words += ["-duration", str(math.ceil(settings.delay + settings.duration))]
    if settings.delay:
        words.append("-start-paused")
    words += settings.profiler_args
    if settings.attach == "system":
        return words
    if settings.attach and settings.runs_on_card:
        return [
            *words,
            "-target-pid" if settings.attach.isdigit() else "-target-process",
            shell.escape(settings.attach),
        ]
    if settings.attach:
        return [*words, "-target-pid", "${pp_attached}"]
    program = ["${pp_card_dir}/launch.sh"] if settings.runs_on_card else settings.launched
    return [*words, "-follow-child", "-return-app-exitcode", "--", *program]
