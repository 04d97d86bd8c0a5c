"""A look at a machine and at what each case needs there. It changes nothing."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pipeline.jobs import calls
from pipeline.machines.machine import Machine
from pipeline.protocol import Answer


class Survey(NamedTuple):
    machine: Answer
    cases: dict[int, Answer]


def survey(
    machine: Machine, scratch_dir: str, cases: Mapping[str, calls.CaseScript], variables: Iterable[str]
) -> Survey:
    """Until the scratch folder is known there are no work folders, so any name will do."""
    context = {"scratch_dir": scratch_dir or "/nonexistent", "job": "/nonexistent"}
    script = calls.call("survey", context, *cases, files=calls.job_files(context, cases), variables=variables)
    (_, of_machine), *probes = Answer.parse(machine.run(script)).sections("case")
    return Survey(of_machine, {int(number): probe for number, probe in probes})
