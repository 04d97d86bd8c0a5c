"""Probes a machine for its cases, and tries their profilers."""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline import shell
from pipeline.errors import Obstructed, PerfplanError
from pipeline.experiment.secrets import short_hash
from pipeline.experiment.sections import Setup
from pipeline.grouping import group_by
from pipeline.jobs.case_script import case_script, inherited_variables
from pipeline.jobs.survey import Survey, survey
from pipeline.machines.machine import Machine
from pipeline.plan.profilers import candidates
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.steps.check import choice, dependencies
from pipeline.steps.check.cautions import case_cautions, cluster_cautions, machine_cautions
from pipeline.steps.check.obstacles import allocation_obstacles, obstacles
from pipeline.steps.check.trial import alike_in_trial, explain_trial, trial_script
from pipeline.store.record import MachineRecord, PlannedCase, digest_of

_TRANSIENT_FACTS = "variable", "inherited", "clock", "load"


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
    """The fix for each obstacle."""
    notes: dict[str, None] = field(default_factory=dict)
    lent: set[str] = field(default_factory=set)
    """The profilers that the machine lacks, and gets from us."""
    has_room: bool = True

    def require_clear(self, machine: str) -> None:
        if self.obstacles:
            lines = (f"{machine}: {obstacle}\n{fix}" for obstacle, fix in self.obstacles.items())
            raise (Obstructed if self.has_room else PerfplanError)("\n\n".join(lines))


@dataclass
class Inspector:
    machine: Machine
    cases: Sequence[PlannedCase]
    folder: str
    series: Path
    earlier: Mapping[int, str]
    """The profiler that each case had in the latest result. It is kept while it works."""
    staged_dir: str = ""
    """The experiment's folder on the machine, once it is staged. Until then, missing files are no obstacle."""
    with_trials: bool = False
    """If not set, a trial is made only to choose between profilers, since `collect` makes its own."""
    with_dependencies: bool = True

    def inspect(self) -> Inspection:
        groups = list(group_by(self.cases, _needs).values())
        found = self._survey(groups)
        inspection = Inspection(self._describe(found))
        probes = {case.number: found.cases[group[0].number] for group in groups for case in group}
        options: dict[int, list[str]] = {}
        for group in groups:
            probe = probes[group[0].number]
            choice.count_as_present(group[0], probe, inspection.machine.facts)
            options |= {case.number: choice.present(case, probe, self.earlier.get(case.number)) for case in group}
            self._record_surroundings(group[0], probe, inspection.machine)
        self._try_out(options, probes, inspection)

        for group in groups:
            probe = probes[group[0].number]
            declared = {path: digest for digest, path in probe.nested("declared").lines}
            for case in group:
                inspection.cases[case.number] = CaseCheck(next(iter(options[case.number]), None), declared)
            self._judge(group[0], probe, inspection)
        inspection.obstacles.update(allocation_obstacles(self.cases, inspection.machine.slurm))
        inspection.notes |= dict.fromkeys(cluster_cautions(self.cases, inspection.machine.slurm))
        if not any(probe.all("login-node") for probe in found.cases.values()):
            inspection.notes |= dict.fromkeys(machine_cautions(inspection.machine.facts, found.machine))
        if not inspection.machine.site and not inspection.obstacles:
            inspection.obstacles["`scratch` names a variable that is not set."] = "Set it, or write the folder out."
        return inspection

    def _record_surroundings(self, case: PlannedCase, probe: Answer, machine: MachineRecord) -> None:
        versions = probe.table("works") | probe.table("tool")
        machine.facts |= {name: version for name, version in versions.items() if version}
        machine.slurm |= probe.table("slurm")
        if case.settings.slurm or case.settings.mpi:
            machine.surroundings["the allocation's size"] = probe.last("allocation-size") or ""
        machine.environment |= (environment := probe.table("environment"))
        group = digest_of(_needs(case))[:8]
        if "/" not in (name := next(iter(case.settings.command), "/")) and not case.work:
            # Another virtual environment makes the same name another program.
            machine.surroundings[f"where {name} is found#{group}"] = probe.last("program") or ""
        for name, path in probe.table("found").items() if not case.contents or self.staged_dir else ():
            if not dependencies.is_within(path, self.staged_dir):
                machine.surroundings[f"what {name} leads to#{group}"] = path
        for name, value in environment.items() if case.settings.init else ():
            if dependencies.is_compared(name, value):
                machine.surroundings[f"${name}#{group}"] = digest_of(value)[:4]
        machine.watch.roots |= dependencies.roots(probe, self.staged_dir)
        machine.watch.outputs = sorted({*machine.watch.outputs, *dependencies.outputs(probe)})
        if self.machine.name == "local" and not case.contents:
            machine.surroundings["the experiment's folder"] = self.folder

    def _judge(self, case: PlannedCase, probe: Answer, inspection: Inspection) -> None:
        profiler, deferred = inspection.cases[case.number].profiler, self._is_deferred(case)
        inspection.obstacles.update(obstacles(case, probe, profiler, deferred))
        inspection.has_room &= not (probe.all("full") or probe.all("unwritable"))
        inspection.notes |= dict.fromkeys(case_cautions(case.settings, probe, profiler))
        inspection.lent |= {name for name in probe.all("lent") if name == profiler}
        for library in () if deferred else probe.all("missing-library"):
            # Under `run` the loader has the last word, and the run fails at once if it agrees.
            obstacle = f"{probe.last('program')} needs the library {library}, which the loader does not find"
            if self.with_trials and not case.settings.before:
                inspection.obstacles[f"{obstacle}."] = "Add its folder to LD_LIBRARY_PATH under `environment`."
            else:
                inspection.notes[obstacle] = None

    def _try_out(self, options: dict[int, list[str]], probes: Mapping[int, Answer], inspection: Inspection) -> None:
        """A profiler that fails its trial gives way to the case's next, or else is an obstacle."""
        untried = [case for case in self.cases if options[case.number]]
        while untried := [case for case in untried if self._can_try(case, options[case.number], probes[case.number])]:
            best = {case.number: options[case.number][0] for case in untried}
            groups, untried = alike_in_trial(untried, best), []
            scripts = {}
            for case, *_ in groups:
                script = trial_script(case, self.folder, best[case.number], anywhere=self._is_deferred(case))
                scripts[f"trial-{case.number}"] = script
            tried = survey(self.machine, self.staged_dir, scripts, ()).cases if scripts else {}
            for group in (group for group in groups if tried[group[0].number].last("verdict") == "failed"):
                name = best[group[0].number]
                obstacle, fix = explain_trial(group[0], name, "\n".join(tried[group[0].number].all("log")))
                for case in group:
                    if options[case.number][1:]:
                        inspection.notes[f"not {name}, since {obstacle}"] = None
                        del options[case.number][0]
                        untried.append(case)
                    else:
                        inspection.obstacles[obstacle] = fix

    def _can_try(self, case: PlannedCase, names: list[str], probe: Answer) -> bool:
        settings, deferred = case.settings, self._is_deferred(case)
        needs_setup = settings.target != "host" or probe.all("login-node") or settings.setup != Setup()
        needs_staging = deferred and (settings.init or not PROFILERS[names[0]].reads_binaries)
        needs_files = names[0] in probe.all("lent") or needs_staging
        is_ready = (deferred or probe.last("phase") == "done") and not needs_setup and not needs_files
        return is_ready and (self.with_trials or len(names) > 1)

    def _is_deferred(self, case: PlannedCase) -> bool:
        return bool(case.work and not self.staged_dir)

    def _survey(self, groups: list[list[PlannedCase]]) -> Survey:
        scripts = {}
        for group in groups:
            script = case_script(group[0], self.folder, choice.worth_probing(group[0]))
            mentions = dependencies.mentions(group) if self.with_dependencies else ""
            scripts[str(group[0].number)] = script._replace(text=script.text + mentions)
        names = sorted({name for group in groups for name in inherited_variables(group[0].settings)})
        found, name = survey(self.machine, self.staged_dir, scripts, names), self.machine.name
        if tool := found.machine.last("lacks"):
            raise PerfplanError(f"{name} has no `{tool}`.", "Install coreutils and util-linux, or BusyBox.")
        if not found.cases:
            system = found.machine.last("system")
            raise PerfplanError(f"{name} runs {system}, and measuring needs Linux.", "Set `machine` to one.")
        return found

    def _describe(self, found: Survey) -> MachineRecord:
        scratch = next(filter(None, (probe.last("scratch") for probe in found.cases.values())), "")
        typed = {name: short_hash(value) for case in self.cases for name, value in case.secrets.items()}
        return MachineRecord(
            site=scratch and f"{scratch}/{scratch_dir_name(self.series, self.machine.name)}",
            facts={key: value for key, value in found.machine.lines if key not in _TRANSIENT_FACTS},
            surroundings={f"${name}": digest for name, digest in (found.machine.table("variable") | typed).items()},
            inherited=found.machine.table("inherited"),
        )


def scratch_dir_name(series: Path, machine: str) -> str:
    """The name of the experiment's folder in a scratch folder. A copy of the repository gets another."""
    owner = digest_of([platform.node(), str(series.resolve()), machine])[:12]
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '_', series.name)}-{owner}"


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
