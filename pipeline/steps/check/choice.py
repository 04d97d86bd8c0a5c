"""Which of a case's profilers a machine has."""

import platform
from collections.abc import Mapping

from pipeline.plan.profilers import candidates
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.store.record import PlannedCase


def worth_probing(case: PlannedCase) -> list[str]:
    """The program may turn out to be Python, or not to be."""
    names = (name for python in (None, True, False) for name in candidates(case.settings, python=python))
    return list(dict.fromkeys(names))


def fitting(case: PlannedCase, probe: Answer) -> list[str]:
    """The candidates for what the program has turned out to be."""
    return candidates(case.settings, python=is_python(probe)) or candidates(case.settings)


def is_python(probe: Answer) -> bool | None:
    return {"yes": True, "no": False}.get(probe.last("python") or "")


def count_as_present(case: PlannedCase, probe: Answer, facts: Mapping[str, str]) -> None:
    """We can lend some tools to a machine like ours, and what a login node lacks may be on the compute nodes."""
    is_alike = (facts["system"], facts["architecture"]) == (platform.system(), platform.machine())
    for name in probe.table("lacks") if is_alike else ():
        if PROFILERS[name].tool_to_lend():
            probe.lines += [("works", name), ("lent", name)]
    if probe.all("login-node") and (last_resort := fitting(case, probe)[-1]) in probe.table("lacks"):
        probe.lines.append(("works", last_resort))


def present(case: PlannedCase, probe: Answer, earlier: str | None) -> list[str]:
    """Best first. An earlier choice stays, though a fragile one is tried again. A version that can't serve goes."""
    versions = probe.table("works")
    found = sorted((name for name in fitting(case, probe) if name in versions), key=lambda name: name != earlier)
    able = [name for name in found if not PROFILERS[name].objections(case.settings, versions[name])]
    return able[:1] if able[:1] == [earlier] and not PROFILERS[able[0]].is_fragile else able or found[:1]
