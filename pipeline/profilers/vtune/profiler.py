"""VTune: its command lines, what its driver and the Xeon Phi card need, and the reading of what it exports."""

import math
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar

from pipeline import shell
from pipeline.experiment.case import Objection, Settings
from pipeline.profilers.profiler import NO_SUDO, Export, Imported, Obstacle, Profiler, Reading, Target
from pipeline.profilers.vtune import card_messages, rules
from pipeline.profilers.vtune.messages import MESSAGES
from pipeline.profilers.vtune.patterns import DRIVER_FAULT, FATAL
from pipeline.profilers.vtune.translation import translate
from pipeline.protocol import Answer
from pipeline.store.facts import Facts

if TYPE_CHECKING:
    from pipeline.profilers.selftest import Measure, Verdict

_QUIET = re.compile(r"--?q(uiet)?")
_MOST_CLOCK_DIFFERENCE = 60


class VTune(Profiler):
    name = "vtune"
    how_to_install = "Put VTune's set-up in `init`, as in `source /opt/intel/oneapi/setvars.sh`."
    starts_program = True
    exports = ("exported",)
    analyses = rules.ANALYSES
    executables = "vtune", "amplxe-cl"
    launchers = "micnativeloadex", "amplxe-.*", "coi_daemon"
    placeholders: ClassVar[dict[str, str]] = {"vtune": "vtune", "card_dir": "CARD"}
    accepts_unlisted = True
    is_fragile = True
    messages = card_messages.MESSAGES
    # VTune quotes other tools, and its list ends in catch-alls.
    vague_messages = MESSAGES
    translate = staticmethod(translate)

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return True

    def obstacles(self, settings: Settings, probe: Answer) -> Iterator[Obstacle]:
        if not probe.all("cards"):
            return
        card, states = f"mic{settings.card}", probe.table("card")
        listed = ", ".join(f"{name} ({state})" for name, state in states.items())
        if not states:
            fix = "`machine` must be the card's host, with MPSS installed."
            yield "there is no Xeon Phi card here, or no micctrl.", fix
        elif card not in states:
            yield f"there is no card {card}. The cards are: {listed}.", "Correct the number in `target`."
        elif states[card] != "online" and settings.setup.restart_mpss == "never":
            fix = "Boot it, or add\n    setup: {restart-mpss: if-needed}"
            yield f"{card} is not online. The cards are: {listed}.", fix
        elif states[card] != "online" and probe.all("no-sudo"):
            yield NO_SUDO
        elif said := probe.last("card-login"):
            need = f"VTune needs `ssh {card}` to work without a prompt."
            yield f"key login to {card} fails: {said}", f"{need} As root, `micctrl --sshkeys=USER` installs your key."
        for proxy in probe.all("card-lacks-proxy"):
            fix = f"Copy the card's build of it, mic/bin/pmi_proxy in Intel MPI, to {proxy or '/bin'} on {card}."
            yield f"MPI's pmi_proxy is not on {card}.", fix

    def cautions(self, settings: Settings, probe: Answer) -> Iterator[str]:
        card, host = probe.last("card-clock"), probe.last("host-clock")
        if card and host and abs(difference := int(card) - int(host)) > _MOST_CLOCK_DIFFERENCE:
            yield f"the card's clock is {difference:+} s from the host's, which can spoil VTune's times"
        if group := probe.last("driver-group"):
            yield f"you are not in the group {group}, which owns VTune's driver, so hardware sampling can't use it"
        yield from self.notes(settings)

    def trial_advice(self, settings: Settings, *, hung: bool) -> str:
        if not hung or settings.card is None:
            return super().trial_advice(settings, hung=hung)
        cure = "Reinstalling the card's driver and restarting mpss usually cures this"
        if settings.setup.restart_mpss != "never":
            return f"{cure}, but has not here."
        return f"{cure}. To allow that, add\n    setup: {{driver: if-needed, restart-mpss: if-needed}}"

    def target(self, settings: Settings) -> Target | None:
        """Offloaded code gets MIC_NAME as NAME only under a prefix, and Intel MPI reaches a card only if told to."""
        if settings.card is None:
            return None
        implied = {}
        if not settings.runs_on_card:
            if any(name.startswith("MIC_") and name != "MIC_LD_LIBRARY_PATH" for name in settings.environment):
                implied["MIC_ENV_PREFIX"] = "MIC"
            if settings.starts_mpi:
                implied["I_MPI_MIC"] = "enable"
        return Target(f"mic{settings.card}", settings.runs_on_card, implied, "card-host.sh", "card.sh")

    def setup_steps(self, settings: Settings) -> dict[str, str]:
        found, on_card = {}, settings.card is not None
        if (when := settings.setup.driver) != "never":
            action = "install VTune's driver for the cards" if on_card else "build and load VTune's drivers"
            found["driver"] = f"{action} on {settings.machine} ({when})"
        if on_card and (when := settings.setup.restart_mpss) != "never":
            found["mpss"] = f"restart mpss, and so every card, on {settings.machine} ({when})"
        return found

    def root_commands(self, settings: Settings) -> list[str]:
        on_host = ["VTUNE/sepdk/src/build-driver -ni", "VTUNE/sepdk/src/insmod-sep -r -g GROUP"]
        commands = {
            "driver": on_host if settings.card is None else ["VTUNE/bin64/k1om/micboot_install.sh"],
            "mpss": ["service mpss restart", f"micctrl --boot mic{settings.card}"],
        }
        return [line for step in self.setup_steps(settings) for line in commands[step]]

    def expected_seconds(self, facts: Facts) -> float:
        """The job's figure includes VTune's own work."""
        return 0

    def peak_memory(self, facts: Facts) -> int | None:
        """The job's figure is the larger of VTune's and the program's. The trial has shown what VTune's is."""
        own = 1024 * int(facts.noted.get("profiler-peak", 0))
        return facts.peak_memory if own and (facts.peak_memory or 0) > 2 * own else None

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
        reading = Reading(report.profile, expects_functions=False, elapsed=report.elapsed, regions=report.regions)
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
        values["collects_for"] = str(math.ceil(settings.duration) + 1) if settings.delay and settings.duration else ""
        return {name: "yes" * on for name, on in switches.items()} | values | {"driver_fault": DRIVER_FAULT}

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        search = [word for path in settings.symbols for word in ("-search-dir", path, "-source-search-dir", path)]
        finalize = shell.expand_all(["${pp_vtune}", "-finalize", "-result-dir", "${pp_result}", *search])
        stdin = f" <{shell.expand(settings.stdin)}" if settings.stdin and not settings.runs_on_card else ""
        return {
            "exec_profiler": [f"exec {shell.expand_all(_collect(settings))}{stdin}"],
            "finalize_result": [f'{finalize} "$@" $pp_in_full'],
        }

    def read(self, folder: Path, settings: Settings) -> Reading:
        from pipeline.profilers.vtune.exported import read_exported

        return read_exported(folder, settings)

    def selftest(self, measure: "Measure") -> "Iterator[Verdict]":
        from pipeline.profilers.vtune.contract import verdicts

        return verdicts(measure)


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
    # The delay counts from one of VTune's messages.
    words += (word for word in settings.profiler_args if not (settings.delay and _QUIET.fullmatch(word)))
    if settings.attach == "system":
        return words
    if settings.attach and settings.runs_on_card:
        option = "-target-pid" if settings.attach.isdigit() else "-target-process"
        return [*words, option, shell.escape(settings.attach)]
    if settings.attach:
        return [*words, "-target-pid", "${pp_attached}"]
    program = ["${pp_card_dir}/launch.sh"] if settings.runs_on_card else settings.launched
    return [*words, "-follow-child", "-return-app-exitcode", "--", *program]
