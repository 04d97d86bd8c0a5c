"""Memray: a Python program's allocations, by Python stack."""

import json
import shlex
from importlib.util import find_spec
from pathlib import Path

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profile.model import MEMORY, Frame, Labels, Profile, Sample
from pipeline.profilers.allocations import AllocationProfiler
from pipeline.profilers.messages.message import Message, losing
from pipeline.profilers.profiler import SWITCH, Knob, Reading
from pipeline.store.facts import projects_of

_INSTALL = "Install Memray for the program's own Python, with `python -m pip install memray`."
_OBJECTS = Knob("Record each Python object. If false, small ones show as the pools that hold them.", "true", SWITCH)


class Memray(AllocationProfiler):
    name = "memray"
    how_to_install = _INSTALL
    analyses = {"memory-consumption": {"python-objects": _OBJECTS}}

    reads_binaries = False
    why_unseen = "Memray misses a child that is not Python, and does not count what the allocator keeps in reserve."
    messages = (
        losing("memray: not started in (.+)", "Memray could not start in {0}", _INSTALL),
        Message(
            "memray: no Python started it",
            "No Python process started Memray.",
            "Start Python without -E, -I and -S, and let a wrapper add to PYTHONPATH, not replace it.",
            code="no-samples",
        ),
    )

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return python and settings.card is None

    def trial(self, settings: Settings) -> None:
        """The probe has already loaded it into the program's Python."""

    def scripts(self) -> dict[str, str]:
        own = {f"memray_{name}.py": shell.script(__package__, f"{name}.py") for name in ("start", "fold")}
        return super().scripts() | own | {"outline.py": shell.script("pipeline.profilers.py_spy", "outline.py")}

    def script(self) -> str:
        """A Python without Memray can borrow ours, if it is of the same version and sees our files."""
        spec = find_spec("memray")
        spare = str(Path(spec.origin).parents[1]) if spec and spec.origin else ""
        return f"{super().script()}\npp_spare_memray={shlex.quote(spare)}\n"

    def variables(self, settings: Settings) -> dict[str, str]:
        return {"python_objects": self.knobs(settings)["python-objects"]}

    def command_lines(self, settings: Settings) -> list[str]:
        return ["PYTHONPATH=RUN/site PROGRAM  # The sitecustomize.py there starts memray in each Python process."]

    def read(self, folder: Path, settings: Settings) -> Reading:
        from pipeline.formats.readers.frames import NO_STACK, Place
        from pipeline.profilers.py_spy.recording import python_frames

        folded = json.loads((folder / "raw/allocations.json").read_bytes())
        profile = Profile("bytes", values={kind: {} for kind in MEMORY})
        places = {number: Place(*frame) for number, *frame in folded["frames"]}
        named = python_frames(places.values(), projects_of(folder), folded["outlines"])
        frames = {number: profile.frame_index(named[place]) for number, place in places.items()}
        for process, stack, sizes in folded["stacks"]:
            indices = tuple(map(frames.__getitem__, stack)) or (profile.frame_index(Frame(NO_STACK)),)
            sample = Sample(profile.stack_index(indices), Labels(process=process), 0)
            for kind, size in zip(MEMORY, sizes, strict=True):
                if size:
                    profile.add_value(sample, size, kind)
        return Reading(profile)
