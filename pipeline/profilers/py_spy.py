"""py-spy: Python stacks, sampled from outside the process."""

import json
import re
import sysconfig
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import ClassVar

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.model import Frame, Line, Profile
from pipeline.profilers.profiler import SWITCH, Knob, Profiler, Reading

_THREAD = re.compile(r'.*Thread (\w+) "(.*)"', re.DOTALL)
_AWAIT_FIRST_WORDS = """import os, sys, time
while not (os.path.exists(sys.argv[1]) and os.path.getsize(sys.argv[1])): time.sleep(0.005)"""


def bundled_executable() -> Path | None:
    """The py-spy that was installed with us, whether or not that is on the PATH."""
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    paths = (Path(sysconfig.get_path("scripts", scheme), "py-spy") for scheme in schemes)
    return next((path for path in paths if path.is_file()), None)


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
        return Reading(parse_speedscope(output.read_bytes()) if output.exists() else Profile())


def parse_speedscope(data: bytes) -> Profile:
    document = json.loads(data)
    described = document["shared"]["frames"]
    # Frames without a file stand for processes, and quote command lines, which may hold secrets.
    frames = [Frame(frame["name"], _module(frame["file"])) if frame.get("file") else None for frame in described]
    profile = Profile()
    for thread in document["profiles"]:
        named = _THREAD.fullmatch(thread["name"])
        label = f"{named[2] or 'thread'} ({named[1]})" if named else thread["name"]
        samples = Counter(zip(map(tuple, thread["samples"]), thread["weights"], strict=True))
        for (indices, weight), count in samples.items():
            if stack := tuple(frame for index in indices if (frame := frames[index])):
                profile.add(label, stack, weight * count, count)
                if (leaf := described[indices[-1]]).get("line"):
                    profile.add_line(Line(stack[-1], leaf["file"], leaf["line"]), weight * count)
    return profile


def _module(file: str) -> str:
    """A library's file from its package on, so that two `__init__.py` differ; else the base name."""
    in_library = re.search(r".*/(?:(?:site|dist)-packages|python\d\.\d+t?)/(.+)", file)
    return in_library[1] if in_library else PurePosixPath(file).name
