"""Whole scripts, put together from the shell files and a call's data."""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

from pipeline import shell
from pipeline.experiment.secrets import awk_rules
from pipeline.jobs.slurm_states import FINAL_STATES

_CONSTANTS = {"secret_rules": awk_rules(), "slurm_final_states": "|".join(FINAL_STATES)}


class CaseScript(NamedTuple):
    text: str
    needs: Mapping[str, str] = {}
    """The shell files of its profilers, by name."""


def library(variables: Mapping[str, str]) -> str:
    return shell.assignments({**variables, **_CONSTANTS}) + "".join(shell.scripts(__package__, "sh/lib").values())


def job_files(variables: Mapping[str, str], cases: Mapping[str, CaseScript]) -> dict[str, str]:
    """The scripts that a job's folder holds, by their path there."""
    tools = {name: shell.script(__package__, f"c/{name}") for name in ("stamp.c", "itt.c")}
    version = sha256("".join(tools.values()).encode()).hexdigest()[:12]
    scripts = {
        "lib.sh": library({**variables, "tools_version": version}),
        **shell.scripts(__package__, "sh/job"),
        **tools,
    }
    for case in cases.values():
        scripts |= case.needs
    files = {f"bin/{name}": text for name, text in scripts.items()}
    return files | {f"cases/{name}.sh": case.text for name, case in cases.items()}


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
            shell.script(__package__, f"sh/calls/{name}.sh"),
        ]
    )


def seconds(text: str) -> float:
    """A reading of the machine's clock. Its locale may have a decimal comma, and BusyBox's `date` no fraction."""
    return float(re.sub(r"\.\D*$", "", text.replace(",", ".")))
