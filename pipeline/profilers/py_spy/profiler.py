"""py-spy: Python stacks, sampled from outside the process."""

import re
import shlex
import sysconfig
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Objection, Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.profiler import SWITCH, Knob, Profiler, Reading
from pipeline.profilers.py_spy.messages import MESSAGES
from pipeline.profilers.py_spy.mode import (
    FREE_INTERVAL,
    STOPPING_INTERVAL,
    Mode,
    options,
    timeline_options,
    timeline_rate,
)
from pipeline.profilers.py_spy.translation import translate
from pipeline.protocol import Answer
from pipeline.store.facts import Facts

_AWAIT_FIRST_WORDS = """import os, sys, time
while not (os.path.exists(sys.argv[1]) and os.path.getsize(sys.argv[1])): time.sleep(0.005)"""
_NATIVE = Knob("Show C frames under the Python ones.", "false", SWITCH)
# py-spy has options of these names, so they get written as knobs.
_NO_KNOBS = {
    "idle": "Remove it, and write `analysis: threading` to see where threads wait.",
    "gil": "Remove it, and write `analysis: threading` to see who holds the GIL and who waits for it.",
    "rate": "Write `sampling-interval`, in milliseconds.",
    **dict.fromkeys(["nonblocking", "subprocesses", "threads"], "Remove it: perfplan sees to that."),
}


def _interval(default: str) -> Knob:
    return Knob("Milliseconds between samples.", default, bounds=(1, 1000))


class PySpy(Profiler):
    name = "py-spy"
    how_to_install = "Install it there with `pip install py-spy`."
    analyses: ClassVar[dict[str, dict[str, Knob]]] = {
        "hotspots": {"sampling-interval": _interval(FREE_INTERVAL), "native": _NATIVE},
        "threading": {"sampling-interval": _interval(STOPPING_INTERVAL), "native": _NATIVE},
    }

    attaches_to = ("process",)
    executables = ("py-spy",)
    placeholders: ClassVar[dict[str, str]] = {"spy": "py-spy", "root": "PID"}
    messages = MESSAGES
    translate = staticmethod(translate)
    # A Python program never falls back to a profile of its interpreter.
    is_exclusive = True
    reads_binaries = False

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return python and settings.card is None

    def has_window(self, settings: Settings) -> bool:
        return True

    def tool_to_lend(self) -> Path | None:
        """The py-spy that was installed with us, whether or not that is on the PATH."""
        schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
        paths = (Path(sysconfig.get_path("scripts", scheme), "py-spy") for scheme in schemes)
        return next((path for path in paths if path.is_file()), None)

    def objections(self, settings: Settings, version: str = "") -> list[Objection]:
        found = [
            replace(one, fix=_NO_KNOBS.get(one.key[-1], one.fix)) if one.at_key else one
            for one in super().objections(settings)
        ]
        if not found and Mode.of(settings).stops and "--nonblocking" in settings.profiler_args:
            message = "py-spy must stop the program to see its waits or its C frames"
            found.append(Objection(("profiler-args",), message, "Remove --nonblocking."))
        return found

    def cautions(self, settings: Settings, probe: Answer) -> Iterator[str]:
        if wrapper := probe.last("python-behind"):
            yield f"{wrapper} starts Python, which py-spy profiles; `profiler: perf` would show {wrapper} too"

    def expected_seconds(self, facts: Facts) -> float:
        """Unseen time has several causes, which `findings` tells apart."""
        return 0

    def findings(self, settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
        from pipeline.profilers.py_spy.findings import findings

        return findings(settings, facts, profile)

    def script(self) -> str:
        outline = shlex.quote(shell.script(__package__, "outline.py"))
        return f"{super().script()}\npp_outline={outline}\n"

    def trial(self, settings: Settings) -> Settings | None:
        """Only the case's own interpreter will do, and `before` may be what makes that."""
        trial = super().trial(settings)
        if not trial or settings.before or not re.fullmatch(r"(.*/)?python[\d.]*t?", next(iter(settings.command), "")):
            return None
        command = settings.command[0], "-c", _AWAIT_FIRST_WORDS, "${pp_dir}/profiler.log"
        return trial.model_copy(update={"command": command, "environment": settings.environment})

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        record = shell.expand_all(["${pp_spy}", "record", "--pid", "${pp_root}", *options(settings)])
        # Of an old Python that it does not stop, py-spy can't tell which threads sleep. Those hold no GIL.
        is_told = Mode.of(settings).stops or {"-g", "--gil"} & set(settings.profiler_args)
        trace = shell.expand_all(["${pp_spy}", "record", "--pid", "${pp_root}", *timeline_options(settings)])
        return {
            "exec_profiler": [f"exec setsid {record}" + ("" if is_told else " ${pp_is_old:+--gil}")],
            # This log has one line, with the moment from which the trace counts.
            "exec_timeline": [f"RUST_LOG=py_spy::config=debug exec setsid {trace}"],
        }

    def read(self, folder: Path, settings: Settings) -> Reading:
        from pipeline.profilers.py_spy.recording import read_recording

        return read_recording(folder, Mode.of(settings), 1 / timeline_rate(settings))
