"""The tasks. A `tasks.py` gets them with `from pipeline.cli import ns`."""

from pipeline.cli import comparing, exchange, repository, tasks  # noqa: F401 (each registers its tasks)
from pipeline.cli.command import ns

__all__ = ["ns"]
