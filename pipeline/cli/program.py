"""The command `perfplan`: the same tasks anywhere, several paths at once, and exit status 2 for a bad call."""

import atexit
import gc
import sys
from itertools import islice
from pathlib import Path

from invoke.collection import Collection
from invoke.config import Config
from invoke.exceptions import Exit, ParseError
from invoke.program import Program

from pipeline import __version__
from pipeline.cli import help, ns
from pipeline.cli.streams import guard_streams, report_lost_output


class Perfplan(Program):
    def run(self, argv: list[str] | None = None, exit: bool = True) -> None:
        try:
            super().run(argv, exit)
        except SystemExit as ending:
            # Help and the version end in this way.
            sys.exit(ending.code or report_lost_output())

    def parse_core(self, argv: list[str] | None) -> None:
        argv = _with_further_paths(argv or sys.argv)
        if argv[1:] and argv[1] in ns.tasks:
            # Invoke builds and copies a parser for each task that it knows.
            self.namespace = Collection(ns.tasks[argv[1]])
        super().parse_core(argv)

    def print_help(self) -> None:
        print("Usage: perfplan TASK [OPTIONS]\n\nTo start: perfplan record -- ./app args\n\nOptions:\n")
        self.print_columns(help.CORE_OPTIONS)
        print("Tasks:\n")
        self.print_columns([(name, ns[name].__doc__) for name in sorted(ns.tasks)])

    def print_task_help(self, name: str) -> None:
        print(f"{help.usage(ns[name])}\n\n{ns[name].__doc__}\n")
        self.print_columns(list(help.rows(ns[name].get_arguments())))

    def parse_tasks(self) -> None:
        try:
            super().parse_tasks()
        except ParseError as error:
            raise Exit(f"perfplan: {error}\nSee `perfplan --help`, or `perfplan TASK --help`.", code=2) from error


class OwnConfig(Config):
    """Leaves alone the invoke.yaml files that a user keeps for other tasks."""

    prefix = "perfplan"

    def load_base_conf_files(self) -> None:
        """We have no settings there, and the home folder may be unreadable, as after `su`."""


def _with_further_paths(argv: list[str]) -> list[str]:
    """Invoke's parser takes one path, so the others go behind `--also`."""
    start = next((place for place, word in enumerate(argv) if place and word in ns.tasks), None)
    if start is None or not {"--help", "-h", "--"}.isdisjoint(argv[:start]):
        return argv
    task = ns.tasks[argv[start]]
    paths, options, _ = task.split(argv[start + 1 :])
    if not {"--help", "-h"}.isdisjoint(options):
        return [argv[0], "--help", argv[start]]
    if not paths and task.positional == ["path"]:
        paths = ["."] if argv[start] == "validate" else _only_experiment()
    first, further = paths[: len(task.positional)], paths[len(task.positional) :]
    flag = "--also=" if "also" in task.iterable else ""
    return [*argv[: start + 1], *first, *options, *(flag + path for path in further)]


def _only_experiment() -> list[str]:
    """The only experiment below the current folder needn't be named."""
    from pipeline.experiment.discovery import discover, yaml_files
    from pipeline.experiment.disk import Disk

    found = list(map(str, discover(islice(yaml_files(Path()), 1000), Disk())))
    return found if len(found) == 1 else []


def program() -> Program:
    return Perfplan(name="perfplan", version=__version__, namespace=ns, config_class=OwnConfig)


def main() -> None:
    # Nothing needs collecting when the process ends.
    atexit.register(gc.freeze)
    guard_streams()
    program().run()
