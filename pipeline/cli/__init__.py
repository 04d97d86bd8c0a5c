"""The tasks. A `tasks.py` gets them with `from pipeline.cli import ns`."""

from pipeline.cli import comparing as _registers_compare  # noqa: F401
from pipeline.cli import exchange as _registers_export_and_import  # noqa: F401
from pipeline.cli import tasks as _registers_the_tasks  # noqa: F401
from pipeline.cli.command import ns

__all__ = ["ns"]
