"""Whole scripts, put together from the shell files and a call's data."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources

from pipeline import shell
from pipeline.experiment.secrets import awk_rules
from pipeline.profilers.registry import PROFILERS

_LIBRARY = "basics processes lock card digests folder slurm sysctl probing surroundings watching"
_MASKING = f"pp_secret_rules={shell.quote(awk_rules())}\n"


@cache
def _script(name: str) -> str:
    return shell.script(__package__, f"sh/{name}.sh")


def library(variables: Mapping[str, str]) -> str:
    assignments = (f"pp_{name}={shell.quote(value)}\n" for name, value in variables.items())
    return "".join(
        [*assignments, _MASKING, _script("lib/secrets"), *(_script(f"lib/{name}") for name in _LIBRARY.split())]
    )


@cache
def _job_scripts() -> dict[str, str]:
    names = sorted(file.name for file in resources.files(__package__).joinpath("sh/job").iterdir())
    scripts = {name: _script(f"job/{name.removesuffix('.sh')}") for name in names}
    scripts |= {f"{name}.sh": profiler.script() for name, profiler in PROFILERS.items()}
    return {f"bin/{name}": script for name, script in scripts.items()}


def job_files(variables: Mapping[str, str], cases: Mapping[str, str]) -> dict[str, str]:
    """The scripts that a job's folder holds, by their path there."""
    return {
        "bin/lib.sh": library(variables),
        **_job_scripts(),
        **{f"cases/{name}.sh": script for name, script in cases.items()},
    }


def call(
    name: str,
    variables: Mapping[str, str],
    /,
    *arguments: object,
    files: Mapping[str, str] | None = None,
    **lists: Iterable[str],
) -> str:
    """The script of a call. Its `write_files` writes `files`, and its `list_NAME` prints the list of that name."""
    writes = (f"printf %s {shell.quote(text)} >{path} || return" for path, text in (files or {}).items())
    return "".join(
        [
            library(variables),
            shell.function("write_files", writes),
            *(shell.function(f"list_{key}", (f"pp_say {shell.quote(item)}" for item in lists[key])) for key in lists),
            f"set -- {shell.join(map(str, arguments))}\n",
            _script(f"calls/{name}"),
        ]
    )


def seconds(text: str) -> float:
    """A reading of the machine's clock. Its locale may have a decimal comma, and BusyBox's `date` no fraction."""
    return float(re.sub(r"\.\D*$", "", text.replace(",", ".")))
