"""Holds a run's output against `expect` while its job waits, so that `--fail-fast` can stop there."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.failures import unexpected_output
from pipeline.experiment.case import Settings
from pipeline.jobs.job import Job
from pipeline.store.facts import PROGRAM_LOGS


def is_as_expected(job: Job, attempt: str, settings: Settings) -> bool:
    with TemporaryDirectory() as folder:
        for log in PROGRAM_LOGS:
            with Path(folder, log).open("wb") as file:
                file.writelines(job.read_all(f"runs/{attempt}/{log}", unmasked=True))
        return not unexpected_output(Evidence(Path(folder), settings, "none"))
