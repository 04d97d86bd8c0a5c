"""What a probe's findings mean for a case: each obstacle with its fix."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from pipeline import shell
from pipeline.experiment.launchers import is_installed
from pipeline.plan.profilers import misfit
from pipeline.profilers.profiler import NO_SUDO
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.steps.check.choice import fitting, is_python
from pipeline.store.record import NOT_MEASURED, PlannedCase

Obstacles = Iterator[tuple[str, str]]


def obstacles(case: PlannedCase, probe: Answer, profiler: str | None, deferred: bool) -> Obstacles:
    """While the case is `deferred`, its files and its build may yet supply what is missing."""
    settings = case.settings
    if folder := probe.last("unwritable"):
        yield f"the scratch folder is not writable: {folder}", "Set `scratch` to a folder that you can write to."
    elif probe.all("full"):
        yield f"the disk of the scratch folder {probe.last('scratch')} is full.", "Free some space, or set `scratch`."
    elif probe.all("noexec-scratch") and (program := _started_from_scratch(case, probe, profiler)):
        fix = "Set `scratch` to a folder that may hold programs. `findmnt -O noexec` lists those that may not."
        yield f"the scratch folder {probe.last('scratch')} is mounted noexec, so {program} can't start there.", fix

    if profiler:
        for objection in PROFILERS[profiler].objections(settings, probe.table("works")[profiler]):
            yield f"{'.'.join(objection.key)}: {objection.message}", objection.fix
    elif lacking := {name: why for name, why in probe.table("lacks").items() if name in fitting(case, probe)}:
        if mistake := misfit(settings, python=is_python(probe)):
            yield f"{'.'.join(mistake.key)}: {mistake.message}.", mistake.fix
        else:
            fixes = [PROFILERS[name].how_to_install for name in lacking]
            alone = ["`profiler: none` measures times only."] if settings.card is None else []
            yield "; ".join(lacking.values()) + ".", " ".join([*fixes, *alone])
    for name in fitting(case, probe):
        yield from PROFILERS[name].obstacles(settings, probe)
    if probe.all("no-sudo") and "always" in dict(settings.setup).values():
        yield NO_SUDO
    elif probe.all("no-sudo") and (differing := shell.join(probe.all("sysctl-differs"))):
        yield NO_SUDO[0], f"{NO_SUDO[1]} Or have an administrator run `sysctl -w {differing}`."
    for name in probe.all("no-sysctl") if not probe.all("login-node") else ():
        yield f"this kernel has no setting {name}.", "Correct `setup.sysctl`. `sysctl -a` lists them."
    if said := probe.last("sbatch-refuses"):
        fix = "Check `slurm` and `mpi.ranks` against your limits, and the nodes that `sinfo` shows to be up."
        fix += " `machine` must be a login node."
        yield f"Slurm refuses the request: {_without_script_name(said).strip()}", fix
    if settings.mpi and probe.all("no-launcher") and not deferred:
        yield f"the launcher {settings.mpi.launcher} was not found.", "Load MPI in `init`, or set `mpi.launcher`."
    program, launcher = probe.last("program-mpi"), probe.last("launcher-mpi")
    if settings.mpi and program and launcher and program != launcher:
        fix = f"Each rank would run alone. Set `mpi.launcher` to {program}'s, such as {_LAUNCHERS[program]}."
        yield f"the program is built with {program}, but {settings.mpi.launcher} is {launcher}'s.", fix
    yield from _program(case, probe, deferred)


def allocation_obstacles(cases: Sequence[PlannedCase], slurm: Mapping[str, str]) -> Obstacles:
    """`slurm` is what the probes have learnt of the scheduler."""
    requests = (case.settings.slurm for case in cases)
    kinds = {request and request.model_dump_json(exclude=NOT_MEASURED["slurm"]) for request in requests}
    if len(kinds) > 1 and (allocation := slurm.get("slurm_allocation")):
        fix = "Submit them with `env -u SLURM_JOB_ID` before the command, or pick those that fit with --only."
        yield f"the cases differ in `slurm`, but all would run on the nodes of this allocation ({allocation}).", fix


_LAUNCHERS = {"MPICH": "mpirun.mpich", "Open MPI": "mpirun.openmpi"}


def _started_from_scratch(case: PlannedCase, probe: Answer, profiler: str | None) -> str | None:
    if _is_in_work_folder(case, probe):
        return shell.unescape(case.settings.command[0])
    return f"the {profiler} that perfplan brings" if profiler in probe.all("lent") else None


def _is_in_work_folder(case: PlannedCase, probe: Answer) -> bool:
    settings = case.settings
    if not case.contents or not settings.command or settings.runs_on_card:
        return False
    if program := probe.last("program"):
        return program.startswith(f"{probe.last('scratch')}/")
    # Before staging, the program is not there to be found.
    return not is_installed(settings.command[0]) and not (settings.workdir or "").startswith(("/", "$"))


def _program(case: PlannedCase, probe: Answer, deferred: bool) -> Obstacles:
    settings, phase = case.settings, probe.last("phase")
    said = "".join(f"\n    {_without_script_name(line)}" for line in probe.all("log")[-10:])
    if phase == "variables":
        where = "on the card" if settings.runs_on_card else "on the machine, after `init`"
        yield f"a variable is missing:{said}", f"Variables are taken {where}."
    elif phase == "init" and not (deferred and case.contents):
        yield f"`init` failed:{said}", "Every line of it must succeed, within two minutes, without a terminal."
    elif phase in ("folder", "workdir", None) and not deferred:
        yield f"the program has no folder to start in:{said}", "Create it, or correct `workdir`."
    elif phase == "done" and not deferred and not settings.before:
        if why := probe.last("not-attached"):
            yield why, "Correct `attach`."
        elif settings.command:
            yield from _missing_files(case, probe)


def _missing_files(case: PlannedCase, probe: Answer) -> Obstacles:
    settings = case.settings
    name = shell.unescape(settings.command[0])
    place = "card" if settings.runs_on_card else "machine"
    if not probe.last("program"):
        if "/" in name:
            copy = f"To copy it there, list it in `files` and write ./{PurePosixPath(name).name}."
            yield f"the program {name} was not found.", f"Paths are the {place}'s, from the starting folder. {copy}"
        else:
            yield f"the program {name} is not on the {place}'s PATH.", f"Write ./{name} for one in the starting folder."
    elif probe.all("noexec-program"):
        if not (probe.all("noexec-scratch") and _is_in_work_folder(case, probe)):
            fix = "Move it to a folder that may hold programs, or list it in `files` and set `scratch` to one."
            yield f"the program {probe.last('program')} is in a folder that is mounted noexec.", fix
    elif probe.all("crlf-script"):
        fix = "Save it with LF, or list it in `files`, which converts it. In .gitattributes, `eol=lf` keeps it so."
        yield f"the script {probe.last('program')} has the line ends of Windows, so Linux can't start it.", fix
    elif probe.last("not-executable") is not None:
        yield f"the program {probe.last('program')} is not executable.", "Run chmod +x on it, or name its interpreter."
    for path in probe.all("missing"):
        yield f"the input {path} is missing or unreadable.", "Correct `stdin` or `inputs`."


def _without_script_name(line: str) -> str:
    return re.sub(r"^(?:.*/(?:bin|cases)/[\w.-]+\.sh|sh): (?:line )?\d+: ", "", line)
