"""The step `check`: every obstacle on a machine, and the choice of profiler. It changes nothing."""

import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pipeline import shell
from pipeline.errors import PerfplanError
from pipeline.jobs.case_script import case_script, inherited_variables
from pipeline.jobs.survey import Probe, survey
from pipeline.machines.machine import Machine
from pipeline.plan.profilers import candidates
from pipeline.profilers.py_spy import bundled_executable
from pipeline.profilers.registry import PROFILERS
from pipeline.store.record import MachineRecord, PlannedCase, digest_of


@dataclass(frozen=True)
class CaseCheck:
    profiler: str | None
    declared: dict[str, str]
    """The digest of `stdin` and of each of `inputs`, by path."""


@dataclass
class Inspection:
    machine: MachineRecord
    cases: dict[int, CaseCheck] = field(default_factory=dict)
    obstacles: dict[str, str] = field(default_factory=dict)
    """Each with its fix."""
    borrows_py_spy: bool = False
    """Whether the machine has none of its own, and gets ours."""

    def require_clear(self, machine: str) -> None:
        if self.obstacles:
            lines = (f"{machine}: {obstacle}\n{fix}" for obstacle, fix in self.obstacles.items())
            raise PerfplanError("\n\n".join(lines))


def inspect(
    machine: Machine,
    cases: Sequence[PlannedCase],
    folder: str,
    series: Path,
    earlier: Mapping[int, str],
    staged_site: str = "",
) -> Inspection:
    """`earlier` holds the profilers to keep while they work. Until there is a `staged_site`, much is deferred."""
    groups: dict[str, list[PlannedCase]] = {}
    for case in cases:
        groups.setdefault(_needs(case), []).append(case)
    scripts = {first.number: case_script(first, folder, _worth_probing(first)) for first, *_ in groups.values()}
    names = sorted({name for first, *_ in groups.values() for name in inherited_variables(first.settings)})
    found = survey(machine, staged_site, scripts, names)
    if not found.cases:
        if tool := found.machine.last("lacks"):
            raise PerfplanError(f"{machine.name} has no `{tool}`.", "Install coreutils and util-linux, or BusyBox.")
        system = found.machine.last("system")
        raise PerfplanError(f"{machine.name} runs {system}, and measuring needs Linux.", "Set `machine` to one.")

    scratch = next(filter(None, (probe.last("scratch") for probe in found.cases.values())), "")
    owner = digest_of([platform.node(), str(series.resolve()), machine.name])[:12]
    site = f"{scratch}/{re.sub(r'[^A-Za-z0-9_.-]', '_', series.name)}-{owner}"
    facts = {key: value for key, value in found.machine.lines if key != "variable"}
    variables = {f"${name}": digest for name, digest in found.machine.table("variable").items()}
    inspection = Inspection(MachineRecord(site=site, facts=facts, surroundings=variables))
    for first, *others in groups.values():
        probe = found.cases[first.number]
        borrowed = "py-spy" in probe.table("lacks") and _can_lend_py_spy(facts)
        if borrowed:
            probe.lines = [line for line in probe.lines if not line[1].startswith("py-spy ")] + [("works", "py-spy")]
        deferred = bool(first.work and not staged_site)
        declared = {path: digest for digest, _, path in (line.partition(" ") for line in probe.all("declared"))}
        for case in first, *others:
            profiler = _choose(case, probe, earlier.get(case.number))
            inspection.cases[case.number] = CaseCheck(profiler, declared)
            inspection.borrows_py_spy |= borrowed and profiler == "py-spy"
        if "/" not in (name := first.settings.command[0]) and not first.work and (path := probe.last("program")):
            # Another virtual environment makes the same name another program.
            inspection.machine.surroundings[f"where {name} is found#{digest_of(_needs(first))[:8]}"] = path
        inspection.obstacles.update(_obstacles(first, probe, deferred))
        inspection.machine.facts |= {name: version for name, version in probe.table("works").items() if version}
    if not scratch and not inspection.obstacles:
        inspection.obstacles["`scratch` names a variable that is not set."] = "Set it, or write the folder out."
    return inspection


def _needs(case: PlannedCase) -> str:
    """Cases that need the same things are probed once."""
    settings = case.settings
    environment = sorted(
        (name, word if name.endswith("PATH") or shell.variables(word) else "")
        for name, word in settings.environment.items()
    )
    named = [settings.environment.get(name) for name in sorted(inherited_variables(settings))]
    paths = [settings.command[0], settings.workdir, settings.stdin, settings.inputs, settings.scratch]
    scripts = [settings.init, bool(settings.before), case.work]
    return repr([candidates(settings), sorted(inherited_variables(settings)), environment, named, paths, scripts])


def _can_lend_py_spy(facts: Mapping[str, str]) -> bool:
    alike = (facts["system"], facts["architecture"]) == (platform.system(), platform.machine())
    return alike and bundled_executable() is not None


def _worth_probing(case: PlannedCase) -> list[str]:
    return list(dict.fromkeys([*candidates(case.settings), *candidates(case.settings, python_script=True)]))


def _choose(case: PlannedCase, probe: Probe, earlier: str | None) -> str | None:
    fitting = candidates(case.settings, python_script=probe.last("python-script") is not None)
    working = [name for name in fitting if name in probe.table("works")]
    return earlier if earlier in working else next(iter(working), None)


def _obstacles(case: PlannedCase, probe: Probe, deferred: bool) -> Iterator[tuple[str, str]]:
    settings, phase = case.settings, probe.last("phase")
    if folder := probe.last("unwritable"):
        yield f"the scratch folder is not writable: {folder}", "Set `scratch` to a folder that you can write to."
    elif probe.all("full"):
        yield f"the disk of the scratch folder {probe.last('scratch')} is full.", "Free some space, or set `scratch`."

    if phase in ("variables", "workdir", "done") and probe.all("lacks") and not _choose(case, probe, None):
        lacking = {name: why for name, why in probe.table("lacks").items() if name in candidates(settings)}
        fixes = [PROFILERS[name].how_to_install for name in lacking]
        yield "; ".join(lacking.values()) + ".", " ".join([*fixes, "`profiler: none` measures times only."])

    said = "".join(f"\n    {_without_script_name(line)}" for line in probe.all("log"))
    if phase == "variables":
        yield f"a variable is missing:{said}", "Variables are taken on the machine, after `init`."
    elif phase == "init" and not (deferred and case.contents):
        yield f"`init` failed:{said}", "Every line of it must succeed, within two minutes, without a terminal."
    elif phase in ("folder", "workdir", None) and not deferred:
        yield f"the program has no folder to start in:{said}", "Create it, or correct `workdir`."
    elif phase == "done" and not deferred and not settings.before:
        yield from _missing_files(case, probe)


def _missing_files(case: PlannedCase, probe: Probe) -> Iterator[tuple[str, str]]:
    name = shell.unescape(case.settings.command[0])
    if not probe.last("program"):
        if "/" in name:
            copy = f"To copy it there, list it in `files` and write ./{PurePosixPath(name).name}."
            yield f"the program {name} was not found.", f"Paths are the machine's, from the starting folder. {copy}"
        else:
            yield f"the program {name} is not on the PATH.", f"Write ./{name} for one in the starting folder."
    elif probe.last("not-executable") is not None:
        yield f"the program {probe.last('program')} is not executable.", "Run chmod +x on it, or name its interpreter."
    for path in probe.all("missing"):
        yield f"the input {path} is missing or unreadable.", "Correct `stdin` or `inputs`."


def _without_script_name(line: str) -> str:
    return re.sub(r"^.*/(?:bin|cases)/[\w.-]+\.sh: (?:line )?\d+: ", "", line)
