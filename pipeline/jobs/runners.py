"""The ways there are to run a job."""

from pipeline.experiment.case import Settings
from pipeline.jobs.job import Job, Task
from pipeline.jobs.runner import Direct, Runner
from pipeline.jobs.slurm import Slurm

RUNNERS: dict[str, type[Runner]] = {Direct.name: Direct, Slurm.name: Slurm}


def runner_for(task: Task, settings: Settings, job: Job) -> Runner:
    """Builds take place on the login node. Within an allocation there is nothing to submit."""
    is_batch = settings.slurm and task.kind != "build" and "slurm_allocation" not in job.slurm
    return Slurm(job) if is_batch else Direct(job)
