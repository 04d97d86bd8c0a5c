"""The step `check`: every obstacle on a machine, and the choice of profiler. It changes nothing."""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline import shell
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Setup
from pipeline.jobs.case_script import case_script, inherited_variables
from pipeline.jobs.survey import Probe, Survey, survey
from pipeline.machines.machine import Machine
from pipeline.plan.profilers import candidates
from pipeline.profilers.py_spy import bundled_executable
from pipeline.profilers.registry import PROFILERS
from pipeline.steps.cautions import case_cautions, machine_cautions
from pipeline.steps.obstacles import obstacles
from pipeline.steps.trial import alike_in_trial, explain_trial, trial_script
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
    notes: dict[str, None] = field(default_factory=dict)
    borrows_py_spy: bool = False
    """Whether the machine has none of its own, and gets ours."""

    def require_clear(self, machine: str) -> None:
        if self.obstacles:
            lines = (f"{machine}: {obstacle}\n{fix}" for obstacle, fix in self.obstacles.items())
            raise PerfplanError("\n\n".join(lines))


@dataclass
class Inspector:
    machine: Machine
    cases: Sequence[PlannedCase]
    folder: str
    series: Path
    earlier: Mapping[int, str]
    """The profilers to keep while they work."""
    staged_site: str = ""
    """Until there is one, whatever `files` and `build` may supply is deferred."""
    with_trials: bool = False
    """Without, a trial is made only to choose between profilers: `collect` opens with its own."""

    def inspect(self) -> Inspection:
        groups: dict[str, list[PlannedCase]] = {}
        for case in self.cases:
            groups.setdefault(_needs(case), []).append(case)
        found = self._survey([first for first, *_ in groups.values()])
        inspection = Inspection(self._describe(found))
        probes = {case.number: found.cases[group[0].number] for group in groups.values() for case in group}
        borrowed = {number for number, probe in found.cases.items() if _lend_py_spy(probe, inspection.machine.facts)}
        for first, *_ in groups.values():
            _leave_to_compute_node(first, found.cases[first.number])
        chosen = self._choose(probes, inspection)

        for needs, group in groups.items():
            first, probe = group[0], probes[group[0].number]
            declared = {path: digest for digest, _, path in (line.partition(" ") for line in probe.all("declared"))}
            inspection.cases |= {case.number: CaseCheck(chosen.get(case.number), declared) for case in group}
            inspection.obstacles.update(obstacles(first, probe, chosen.get(first.number), self._is_deferred(first)))
            inspection.borrows_py_spy |= first.number in borrowed and chosen.get(first.number) == "py-spy"
            versions = probe.table("works") | probe.table("tool")
            inspection.machine.facts |= {name: version for name, version in versions.items() if version}
            if (name := next(iter(first.settings.command), "/")).count("/") == 0 and not first.work:
                # Another virtual environment makes the same name another program.
                where = f"where {name} is found#{digest_of(needs)[:8]}"
                inspection.machine.surroundings[where] = probe.last("program") or ""
            inspection.notes |= dict.fromkeys(case_cautions(first.settings, probe, chosen.get(first.number)))
            inspection.machine.slurm |= probe.table("slurm")
            inspection.machine.environment |= probe.table("environment")
            for library in probe.all("missing-library") if not self._is_deferred(first) else ():
                obstacle = f"{probe.last('program')} needs the library {library}, which the loader does not find"
                if self.with_trials and not first.settings.before:
                    inspection.obstacles[f"{obstacle}."] = "Add its folder to LD_LIBRARY_PATH under `environment`."
                else:
                    inspection.notes[obstacle] = None
        if not any(case.settings.slurm for case in self.cases):
            inspection.notes |= dict.fromkeys(machine_cautions(inspection.machine.facts, found.machine))
        if not inspection.machine.site and not inspection.obstacles:
            inspection.obstacles["`scratch` names a variable that is not set."] = "Set it, or write the folder out."
        return inspection

    def _is_deferred(self, case: PlannedCase) -> bool:
        return bool(case.work and not self.staged_site)

    def _survey(self, cases: list[PlannedCase]) -> Survey:
        scripts = {str(case.number): case_script(case, self.folder, _worth_probing(case)) for case in cases}
        names = sorted({name for case in cases for name in inherited_variables(case.settings)})
        found, name = survey(self.machine, self.staged_site, scripts, names), self.machine.name
        if tool := found.machine.last("lacks"):
            raise PerfplanError(f"{name} has no `{tool}`.", "Install coreutils and util-linux, or BusyBox.")
        if not found.cases:
            system = found.machine.last("system")
            raise PerfplanError(f"{name} runs {system}, and measuring needs Linux.", "Set `machine` to one.")
        return found

    def _describe(self, found: Survey) -> MachineRecord:
        scratch = next(filter(None, (probe.last("scratch") for probe in found.cases.values())), "")
        owner = digest_of([platform.node(), str(self.series.resolve()), self.machine.name])[:12]
        return MachineRecord(
            site=scratch and f"{scratch}/{re.sub(r'[^A-Za-z0-9_.-]', '_', self.series.name)}-{owner}",
            facts={key: value for key, value in found.machine.lines if key not in ("variable", "clock", "load")},
            surroundings={f"${name}": digest for name, digest in found.machine.table("variable").items()},
        )

    def _choose(self, probes: Mapping[int, Probe], inspection: Inspection) -> dict[int, str]:
        """The first profiler of each case that is there and, where it has a rival, passes a trial."""
        left = {case.number: _present(case, probes[case.number], self.earlier.get(case.number)) for case in self.cases}
        untried = [case for case in self.cases if left[case.number]]
        while untried := [case for case in untried if self._can_try(case, left[case.number], probes[case.number])]:
            first_choice = {case.number: left[case.number][0] for case in untried}
            groups = alike_in_trial(untried, first_choice)
            scripts = {
                f"trial-{case.number}": trial_script(
                    case, self.folder, first_choice[case.number], anywhere=self._is_deferred(case)
                )
                for case, *_ in groups
            }
            tried = survey(self.machine, self.staged_site, scripts, ()).cases if scripts else {}
            untried = []
            for first, *others in groups:
                if tried[first.number].last("verdict") == "failed":
                    name = first_choice[first.number]
                    obstacle, fix = explain_trial(first, name, "\n".join(tried[first.number].all("log")))
                    for case in first, *others:
                        if left[case.number][1:]:
                            inspection.notes[f"not {name}, since {obstacle}"] = None
                            del left[case.number][0]
                            untried.append(case)
                        else:
                            inspection.obstacles[obstacle] = fix
        return {number: names[0] for number, names in left.items() if names}

    def _can_try(self, case: PlannedCase, names: list[str], probe: Probe) -> bool:
        settings = case.settings
        needs_setup = settings.card is not None or settings.slurm or settings.setup != Setup()
        needs_files = self._is_deferred(case) and (settings.init or names[0] == "py-spy")
        lent = probe.table("works").get(names[0]) == "" and names[0] == "py-spy"
        ready = probe.last("phase") == "done" or self._is_deferred(case)
        return (self.with_trials or len(names) > 1) and ready and not (needs_setup or needs_files or lent)


def _needs(case: PlannedCase) -> str:
    """Cases that need the same things are probed once."""
    settings, variables = case.settings, sorted(inherited_variables(case.settings))
    environment = sorted(
        (name, word if name.endswith("PATH") or name in variables or shell.variables(word) else "")
        for name, word in settings.environment.items()
    )
    paths = [settings.command[:1], settings.attach, settings.workdir, settings.stdin, settings.inputs, settings.scratch]
    profiler = [candidates(settings), settings.analysis, sorted(settings.knobs), settings.target, settings.setup]
    profiler += [settings.mpi, settings.slurm]
    return repr([profiler, variables, environment, paths, settings.init, bool(settings.before), case.work])


def _worth_probing(case: PlannedCase) -> list[str]:
    return list(dict.fromkeys([*candidates(case.settings), *candidates(case.settings, python_script=True)]))


def _present(case: PlannedCase, probe: Probe, earlier: str | None) -> list[str]:
    """A choice that was made before comes first. A version that lacks the analysis comes last."""
    versions = probe.table("works")
    fitting = candidates(case.settings, python_script=probe.last("python-script") is not None)
    present = sorted((name for name in fitting if name in versions), key=lambda name: name != earlier)
    able = [name for name in present if not PROFILERS[name].objections(case.settings, versions[name])]
    return able[:1] if able[:1] == [earlier] and earlier != "vtune" else able or present[:1]


def _lend_py_spy(probe: Probe, facts: Mapping[str, str]) -> bool:
    """Counts ours in where the machine has none and could run it."""
    alike = (facts["system"], facts["architecture"]) == (platform.system(), platform.machine())
    if "py-spy" not in probe.table("lacks") or not alike or not bundled_executable():
        return False
    probe.lines = [line for line in probe.lines if not line[1].startswith("py-spy ")] + [("works", "py-spy")]
    return True


def _leave_to_compute_node(case: PlannedCase, probe: Probe) -> None:
    """A login node's lack of a profiler means nothing. The trial collection finds out."""
    last_resort = candidates(case.settings)[-1]
    if case.settings.slurm and last_resort in probe.table("lacks"):
        probe.lines.append(("works", last_resort))
