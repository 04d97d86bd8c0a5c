"""Whether the work was done where the profiler could not see it."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from pipeline.analysis.judging.evidence import Evidence
from pipeline.experiment.launchers import is_installed, is_launcher
from pipeline.profile.findings import Finding
from pipeline.profile.model import OFF_CPU, Labels, Profile
from pipeline.profilers.registry import PROFILERS

_OTHER_LAUNCHERS = re.compile(
    r"ssh|sshd|rsh|hydra_(pmi|bstrap)_\w+|pmi_proxy|sbatch|salloc|qsub|docker|podman|kubectl"
    + "".join(f"|{pattern}" for profiler in PROFILERS.values() for pattern in profiler.launchers)
)
_LOGIN_SERVERS = "sshd", "coi_daemon"
_SHELLS = re.compile(r"(ba|da|z|k|tc)?sh|busybox|env|sleep|timeout|nohup|tee")
_SYSTEM = re.compile(r"\[.*|vmlinux.*|.*\.ko|ld[-.].*|lib(c|m|dl|rt|z|pthread|crypto|ssl|coi_device|ittnotify)[-.].*")
_LIBRARY = re.compile(r".*\.so[.\d]*")


def launcher_only(evidence: Evidence) -> Finding | None:
    """A name only raises the suspicion. Where the file came from, and what it did, can clear it."""
    facts, profile = evidence.facts, evidence.reading.profile
    if evidence.settings.attach:
        return None
    if (left := facts.noted.get("left-running")) and not evidence.cut:
        message = f"The command returned while what it had started was still at work: {left}."
        return Finding("launcher-only", message, "Start the program in the foreground, or end the script with `wait`.")
    if not profile or not evidence.reading.expects_functions:
        return None
    weights, running = _weights_by_suspect(profile)
    names = [*weights, evidence.settings.program_name]
    cleared = {name for name in names if not name or _is_the_program(name, running[name], evidence, profile)}
    launchers = [name for name in names if _may_launch(name) and name not in cleared]
    if launchers and sum(weights[name] for name in cleared) <= 0.02 * profile.total:
        fix = "Make `machine` or `target` the place where the program runs, use `mpi`, and name the program itself."
        return Finding("launcher-only", f"The profile shows {launchers[0]}, and not the program that it starts.", fix)
    return None


def _may_launch(name: str) -> bool:
    return is_launcher(name) or bool(_OTHER_LAUNCHERS.fullmatch(name))


def _weights_by_suspect(profile: Profile) -> tuple[dict[str, float], dict[str, float]]:
    """All weight, and that on a core, by the launcher or shell that it may belong to. The rest has no name."""
    weights: dict[str, float] = defaultdict(float)
    running: dict[str, float] = defaultdict(float)
    for labels, stacks in profile.stacks_by(lambda sample: sample.labels).items():
        modules = {frame.module for stack in stacks for frame in stack}
        process = labels.thread
        # A program can give its threads any name, so one that runs another executable's code goes by that.
        if not all(name == process or _SYSTEM.fullmatch(name) or _LIBRARY.fullmatch(name) for name in modules):
            process = ""
        suspects = {name for name in (process, *modules) if _may_launch(name) or _SHELLS.fullmatch(name)}
        for stack, weight in stacks.items():
            own = [frame.module for frame in stack]
            is_system = labels.thread == Labels().thread and all(map(_SYSTEM.fullmatch, own))
            name = next((name for name in (process, *own) if name in suspects), "[system]" * is_system)
            weights[name] += weight
            running[name] += weight * (stack[-1] not in OFF_CPU)
    return weights, running


def _is_the_program(name: str, running: float, evidence: Evidence, profile: Profile) -> bool:
    facts, settings = evidence.facts, evidence.settings
    # Where the profiler starts the program, the login that it uses for that can be all that it measures.
    if PROFILERS[evidence.profiler].starts_program and name in _LOGIN_SERVERS and name != settings.program_name:
        return False
    # A script of that name may have started the real launcher.
    has_namesake = any(PurePosixPath(path).name == name and path != facts.program for path in facts.inputs)
    if name == settings.program_name and not is_installed(settings.command[0]) and not has_namesake:
        return True
    if any(line.function.module == name for line in profile.lines):
        return True
    # The system's own ssh can spend most of a short run on its key exchange.
    is_the_systems = any(f"{folder}/{name}" in facts.inputs for folder in ("/bin", "/usr/bin", "/usr/sbin"))
    if not facts.timing or not running or name == "[system]" or is_the_systems:
        return False
    # A launcher works for a moment, and then waits.
    busy = running if profile.unit == "seconds" else (facts.cpu_time or 0) * running / profile.total
    return busy >= min(0.8 * facts.timing.elapsed, 0.2 + 0.25 * facts.timing.elapsed)
