"""The `mpi:` lines for a command that begins with a launcher."""

from collections.abc import Sequence
from typing import NamedTuple

_COUNTS = "-n", "-np", "--np", "--n", "-c", "--ntasks"
_SWITCHES = {"oversubscribe", "allow-run-as-root", "use-hwthread-cpus", "report-bindings", "exclusive", "genvall", "l"}
_TWO_VALUES = {"mca", "genv", "env"}


class Launch(NamedTuple):
    launcher: str
    ranks: str | None
    args: list[str]
    program: list[str]


def is_launcher(program: str) -> bool:
    name = program.rpartition("/")[2]
    return name.startswith(("mpirun", "mpiexec")) or name in ("srun", "orterun")


def names_hosts(words: Sequence[str]) -> bool:
    return any(
        word.lstrip("-") in ("host", "hosts", "f", "hostfile", "machinefile") for word in words if word[:1] == "-"
    )


def split_launch(command: Sequence[str]) -> Launch:
    launcher, *rest = command
    ranks, args = None, []
    while rest and rest[0].startswith("-"):
        option, equals, _ = rest[0].partition("=")
        values = 0 if equals or option.lstrip("-") in _SWITCHES else 2 if option.lstrip("-") in _TWO_VALUES else 1
        if values == 2 and "=" in "".join(rest[1:2]):
            values = 1
        if option.startswith("-n") and option[2:].isdigit():
            ranks, values = option[2:], 0
        elif option in _COUNTS and (option != "-c" or "srun" not in launcher):
            ranks = "=".join(rest[: 1 + values]).partition("=")[2]
        elif option != "--":
            args += rest[: 1 + values]
        rest = rest[1 + values * (option != "--") :]
    return Launch(launcher, ranks, args, rest)
