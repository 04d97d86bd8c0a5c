"""The ways there are to run a job."""

from pipeline.experiment.case import Settings
from pipeline.jobs.job import Task
from pipeline.jobs.runner import Direct, Runner
from pipeline.jobs.slurm import Slurm

RUNNERS: dict[str, type[Runner]] = {Direct.name: Direct, Slurm.name: Slurm}


def runner_for(task: Task, settings: Settings) -> type[Runner]:
    """Builds take place on the login node."""
    return Slurm if settings.slurm and task.kind != "build" else Direct
