"""Exports raw data that no job measured, with a profiler of this machine."""

from pathlib import Path

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.jobs import calls
from pipeline.jobs.case_script import case_script
from pipeline.machines.machine import Machine
from pipeline.profilers.registry import PROFILERS
from pipeline.store.record import PlannedCase


def convert(machine: Machine, settings: Settings, profiler: str, folder: Path) -> None:
    """`folder` is laid out like an attempt's."""
    case = PlannedCase(number=1, params={}, settings=settings, contents={}, work=None)
    variables = dict.fromkeys(["scratch_dir", "job", "dir", "run_dir"], str(folder))
    parts = [
        shell.function("pp_note", []),
        case_script(case, str(folder), [profiler]).text,
        PROFILERS[profiler].script(),
    ]
    machine.run("".join([calls.library(variables), *parts, shell.script(__package__, "sh/calls/convert.sh")]))
