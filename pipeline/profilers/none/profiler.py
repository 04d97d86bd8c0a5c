"""No profiler: times only."""

from pathlib import Path
from typing import ClassVar

from pipeline.experiment.case import Settings
from pipeline.profilers.profiler import Knob, Profiler, Reading


class NoProfiler(Profiler):
    name = "none"
    analyses: ClassVar[dict[str, dict[str, Knob]]] = {"hotspots": {}}

    attaches_to = ()

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return False

    def has_window(self, settings: Settings) -> bool:
        return True

    def trial(self, settings: Settings) -> None:
        return None

    def commands(self, settings: Settings) -> dict[str, list[str]]:
        return {}

    def read(self, folder: Path, settings: Settings) -> Reading:
        return Reading()
