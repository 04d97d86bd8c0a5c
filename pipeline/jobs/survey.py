"""A look at a machine and at what each case needs there. It changes nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pipeline.jobs import calls
from pipeline.machines.machine import Machine
from pipeline.protocol import Answer


@dataclass
class Survey:
    machine: Answer
    cases: dict[int, Answer]


def survey(machine: Machine, site: str, cases: Mapping[str, str], variables: Iterable[str]) -> Survey:
    """Until the site is known there are no work folders, so any name will do."""
    context = {"site": site or "/nonexistent", "job": "/nonexistent"}
    script = calls.call("survey", context, *cases, files=calls.job_files(context, cases), variables=variables)
    found = Survey(probe := Answer(), {})
    for key, value in Answer.parse(machine.run(script)).lines:
        if key == "case":
            probe = found.cases[int(value)] = Answer()
        else:
            probe.lines.append((key, value))
    return found
