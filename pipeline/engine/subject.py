"""The experiment that a command is about, and where its results go."""

from pathlib import Path
from typing import NamedTuple

from pipeline.experiment.loader import Experiment
from pipeline.plan.plan import load_experiment
from pipeline.store.result import Result
from pipeline.store.series import Series, series_of, stored_at
from pipeline.work.session import Request


class Subject(NamedTuple):
    experiment: Experiment
    series: Series
    file: str = ""
    """The name of the experiment's own file, if it has one."""
    repeated: Result | None = None
    """The result whose experiment is measured again."""

    @property
    def folder(self) -> Path:
        return self.repeated.home() if self.repeated else self.experiment.path.parent.resolve()


def load_subject(request: Request) -> Subject:
    """From an experiment file, or from a result."""
    if stored := stored_at(request.path):
        experiment = load_experiment(stored.experiment_file, request.overrides)
        return Subject(experiment, series_of(stored, request.results), stored.record.file, stored)
    series = Series(request.path, request.results)
    return Subject(load_experiment(request.path, request.overrides), series, request.path.name)
