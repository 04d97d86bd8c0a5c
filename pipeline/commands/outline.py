"""What `run` would do, without touching a machine."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.engine.subject import Subject
from pipeline.experiment.case import Case
from pipeline.jobs.case_script import case_script
from pipeline.plan.plan import make_plan, pick_cases
from pipeline.plan.profilers import candidates
from pipeline.plan.revisions import find_commits
from pipeline.profilers.registry import PROFILERS
from pipeline.steps.setup import STEPS, root_actions, root_commands, steps_of
from pipeline.store.record import interleave


def outline(subject: Subject, only: Sequence[str]) -> dict[str, Any]:
    experiment = subject.experiment
    find_commits(experiment, subject.folder)
    picked = set(map(id, pick_cases(experiment.cases, only)))
    cases = {number: case for number, case in enumerate(experiment.cases, 1) if id(case) in picked}
    profilers = {number: candidates(case.settings) for number, case in cases.items()}
    stages = any(case.settings.files or case.settings.build or case.settings.revision for case in cases.values())
    with_setup = [case.settings for case in cases.values() if "setup" in case.settings.model_fields_set]
    setup = [step for step in STEPS if any(step in steps_of(settings) for settings in with_setup)]
    return {
        "experiment": str(experiment.path),
        "steps": ["check", *setup, *["stage"] * stages, "collect", "resolve", "fetch", "report"],
        "root-actions": list(dict.fromkeys(action for settings in with_setup for action in root_actions(settings))),
        "root-commands": list(dict.fromkeys(line for settings in with_setup for line in root_commands(settings))),
        "profiler-commands": _command_lines(cases, profilers),
        "cases": len(cases),
        "warmups": sum(case.settings.warmup for case in cases.values()),
        "runs": [
            {
                "name": run.name,
                "params": cases[run.case].params,
                "repetition": run.repetition,
                "machine": cases[run.case].settings.machine,
                "profilers": profilers[run.case],
                "command": cases[run.case].settings.command,
            }
            for run in interleave({number: case.settings.rounds[0] for number, case in cases.items()})
        ],
    }


def _command_lines(cases: dict[int, Case], profilers: dict[int, list[str]]) -> list[dict[str, Any]]:
    """Each distinct line with the cases that may get it. Those that differ only in their program share the work."""
    numbers: dict[str, list[int]] = {}
    alike: dict[str, Any] = {}
    lines: list[str] = []
    for number, case in cases.items():
        if alike != (alike := vars(case.settings) | {"command": profilers[number], "environment": None}):
            lines = [line for name in profilers[number] for line in PROFILERS[name].command_lines(case.settings)]
        for line in lines:
            numbers.setdefault(line, []).append(number)
    return [{"line": line, "cases": found} for line, found in numbers.items()]


def scripts(subject: Subject, only: Sequence[str]) -> Iterator[str]:
    """The part of the job's shell that each case brings, for each profiler that it may get."""
    cases = make_plan(subject.experiment, subject.series.root, subject.repeated).cases
    shared = dict.fromkeys(name for case in cases for name in candidates(case.settings))
    yield from (f"# The part that all cases under {name} share\n{PROFILERS[name].script()}" for name in shared)
    for case in pick_cases(cases, only):
        for profiler in candidates(case.settings):
            title = f"case {case.number}{f' ({case.label})' if case.label else ''} under {profiler}"
            hidden = case.model_copy(update={"secrets": dict.fromkeys(case.secrets, "***")})
            script = case_script(hidden, str(subject.folder), [profiler]).text
            yield f"# {' '.join(title.splitlines())}\n{script}"
