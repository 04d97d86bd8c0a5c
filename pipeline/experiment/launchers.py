"""The `mpi:` lines for a command that begins with a launcher."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

# Distributions add the implementation to the name, as in mpirun.openmpi or mpiexec-mpich-gcc12.
_LAUNCHER = re.compile(r"mpi(run|exec)([.-](openmpi|mpich|mvapich|hydra|gforker|mpd).*|_rsh|_mpt)?|srun|[op]rterun")
_COUNTS = "-n", "-np", "--np", "--n", "-c", "--ntasks"
_SWITCHES = re.compile(
    r"--?(oversubscribe|allow-run-as-root|use-hwthread-cpus|(report|display|print)-[\w-]+|(tag|timestamp)-output|[lKkOQuv]"
    r"|exclusive|exact|overlap|overcommit|label|unbuffered|pty|verbose|quiet|kill-on-bad-exit|g?env(all|none)|nolocal"
    r"|prepend-rank|ordered-output|check[-_]mpi|trace|aps|by(core|node|slot|socket)|bind-to-\w+|pernode)|-[A-Za-z][0-9$].*"
)
_TWO_VALUES = {"mca", "gmca", "genv", "env"}


class Launch(NamedTuple):
    launcher: str
    ranks: str | None
    args: list[str]
    program: list[str]


def is_launcher(program: str) -> bool:
    """Whether it has the name of one of MPI's launchers."""
    return bool(_LAUNCHER.fullmatch(program.rpartition("/")[2]))


def is_installed(program: str) -> bool:
    """A program that is named from the starting folder is the project's own, whatever it is called."""
    return "/" not in program or program.startswith(("/", "$"))


def starts_launcher(command: Sequence[str]) -> bool:
    """A launcher that is named by its path counts only if it is used like one, with a program to start."""
    if len(command) < 2 or not is_launcher(command[0]):
        return False
    if "/" not in command[0]:
        return True
    _, ranks, _, program = split_launch(command)
    signs = [is_installed(command[0]), ranks is not None, "/" in "".join(program[:1])]
    return bool(program) and sum(signs) >= 2


def names_hosts(words: Sequence[str]) -> bool:
    options = {word.lstrip("-") for word in words if word.startswith("-")}
    return not options.isdisjoint(["host", "hosts", "f", "hostfile", "machinefile"])


def split_launch(command: Sequence[str]) -> Launch:
    launcher, *rest = command
    ranks, args = None, []
    while rest and rest[0].startswith("-"):
        option, equals, _ = rest[0].partition("=")
        is_switch = equals or _SWITCHES.fullmatch(option) or re.match(r"--?[A-Za-z]|--$|$", "".join(rest[1:2]))
        values = 0 if is_switch else 2 if option.lstrip("-") in _TWO_VALUES else 1
        if values == 2 and "=" in "".join(rest[1:2]):
            values = 1
        if attached := re.fullmatch(r"-np?([0-9$<].*)", rest[0]):
            ranks, values = attached[1], 0
        elif option in _COUNTS and (option != "-c" or "srun" not in launcher):
            ranks = "=".join(rest[: 1 + values]).partition("=")[2]
        elif option != "--":
            args += rest[: 1 + values]
        rest = rest[1 + values * (option != "--") :]
    return Launch(launcher, ranks, args, rest)


def name_after(command: Sequence[str]) -> str:
    """A name for an experiment: its program's, or that of the script or module which Python runs."""
    program = PurePosixPath(command[0])
    if re.fullmatch(r"python[\d.]*", program.name):
        script = next((word for word in command[1:] if word == "-c" or word[:1] != "-"), "-c")
        program = PurePosixPath("python" if script == "-c" else script)
    return re.sub(r"[^\w-]", "-", program.stem)[:50].strip("-") or "experiment"
