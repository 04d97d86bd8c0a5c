"""The tasks. A `tasks.py` gets them with `from pipeline.cli import ns`."""

import atexit
import sys

from pipeline.cli import repository, results, tasks  # noqa: F401 (they add tasks)
from pipeline.cli.command import ns
from pipeline.cli.streams import guard_streams, report_lost_output

__all__ = ["ns"]

# Invoke prints help and lists without calling a task. At other times the streams are also those of the user's tasks.
if "invoke.main" in sys.modules and not {"--help", "-h", "--list", "-l"}.isdisjoint(sys.argv):
    guard_streams()
    atexit.register(report_lost_output)
