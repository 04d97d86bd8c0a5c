"""No profiler: times only."""

from pathlib import Path

from pipeline.experiment.case import Settings
from pipeline.profilers.profiler import Profiler, Reading


class NoProfiler(Profiler):
    name = "none"
    analyses = {"hotspots": {}}

    attaches_to = ()

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return False

    def has_window(self, settings: Settings) -> bool:
        return True

    def trial(self, settings: Settings) -> None:
        return None

    def read(self, folder: Path, settings: Settings) -> Reading:
        return Reading()
