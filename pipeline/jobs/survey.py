"""A look at a machine and at what each case needs there. It changes nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pipeline.jobs import calls
from pipeline.machines.machine import Machine


@dataclass
class Probe:
    """What probe.sh found for one case."""

    lines: list[tuple[str, str]] = field(default_factory=list)

    def all(self, key: str) -> list[str]:
        return [value for name, value in self.lines if name == key]

    def last(self, key: str) -> str | None:
        return next(reversed(self.all(key)), None)

    def table(self, key: str) -> dict[str, str]:
        return dict(calls.fields("\n".join(self.all(key))))


@dataclass
class Survey:
    machine: Probe
    cases: dict[int, Probe]


def survey(machine: Machine, site: str, cases: Mapping[str, str], variables: Iterable[str]) -> Survey:
    """Until the site is known there are no work folders, so any name will do."""
    context = {"site": site or "/nonexistent", "job": "/nonexistent"}
    script = calls.call("survey", context, *cases, files=calls.job_files(context, cases), variables=variables)
    found = Survey(probe := Probe(), {})
    for key, value in calls.fields(machine.run(script)):
        if key == "case":
            probe = found.cases[int(value)] = Probe()
        else:
            probe.lines.append((key, value))
    return found
