"""py-spy: Python stacks, sampled from outside the process."""

import json
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.formats.readers.speedscope import parse_speedscope
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.profiler import SWITCH, Knob, Profiler, Reading
from pipeline.profilers.py_spy.messages import MESSAGES
from pipeline.profilers.py_spy.translation import translate
from pipeline.store.facts import Facts

_AWAIT_FIRST_WORDS = """import os, sys, time
while not (os.path.exists(sys.argv[1]) and os.path.getsize(sys.argv[1])): time.sleep(0.005)"""


class PySpy(Profiler):
    name = "py-spy"
    how_to_install = "Install it there with `pip install py-spy`."
    analyses: ClassVar[dict[str, dict[str, Knob]]] = {
        "hotspots": {
            "sampling-interval": Knob("Milliseconds between samples.", "10", bounds=(1, 1000)),
            "native": Knob("Show C frames under the Python ones.", "false", SWITCH),
        }
    }

    attaches_to = ("process",)
    executables = ("py-spy",)
    messages = MESSAGES
    translate = staticmethod(translate)
    # A Python program never falls back to a profile of its interpreter.
    is_exclusive = True
    reads_binaries = False
    overcounts = True
    why_unseen = "py-spy sees only Python: write `profiler: perf`. Or it fell behind: raise the sampling-interval."

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return python and settings.card is None

    def tool_to_lend(self) -> Path | None:
        """The py-spy that was installed with us, whether or not that is on the PATH."""
        schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
        paths = (Path(sysconfig.get_path("scripts", scheme), "py-spy") for scheme in schemes)
        return next((path for path in paths if path.is_file()), None)

    def expected_seconds(self, facts: Facts) -> float:
        """Native threads have no Python stack."""
        return min(facts.cpu_time or 0, facts.timing.elapsed if facts.timing else 0)

    def findings(self, settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
        if (
            facts.cpu_time
            and not settings.delay
            and not settings.has_ranks
            and profile.total > 2 * facts.cpu_time + 0.5
        ):
            message = f"The profile has {profile.total:.2f} s, but the program used only {facts.cpu_time:.2f} s of CPU."
            fix = (
                "py-spy holds a program up while it reads deep stacks: raise the sampling-interval. Or other work did."
            )
            yield Finding("inflated-time", message, fix)

    def trial(self, settings: Settings) -> Settings | None:
        """Only the case's own interpreter will do, and `before` may be what makes that."""
        trial = super().trial(settings)
        if not trial or settings.before or not re.fullmatch(r"(.*/)?python[\d.]*t?", next(iter(settings.command), "")):
            return None
        command = settings.command[0], "-c", _AWAIT_FIRST_WORDS, "${pp_dir}/profiler.log"
        return trial.model_copy(update={"command": command, "environment": settings.environment})

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        knobs = self.knobs(settings)
        # Python's frames alone don't tell the time inside MPI.
        native = knobs["native"] == "true" or (settings.mpi and "native" not in settings.knobs)
        record = [
            *("${pp_spy}", "record", "--pid", "${pp_root}", "--subprocesses", "--full-filenames"),
            *("--rate", str(round(1000 / float(knobs["sampling-interval"])))),
            *(["--native"] if native else []),
            *("--format", "speedscope", "--output", "${pp_dir}/raw/py-spy.json"),
            *settings.profiler_args,
        ]
        return {"exec_profiler": [f"exec setsid {shell.expand_all(record)}"]}

    def read(self, folder: Path, settings: Settings) -> Reading:
        output = folder / "raw" / "py-spy.json"
        # py-spy writes nothing when the program ends before it has attached.
        return Reading(parse_speedscope(json.loads(output.read_bytes())) if output.exists() else Profile())
