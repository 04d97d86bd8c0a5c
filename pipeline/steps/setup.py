"""The steps `driver` and `mpss`: all that is done as root. The job asks the machine first what is needed."""

from collections.abc import Iterator
from typing import Literal

from pipeline import shell
from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs.job import Task
from pipeline.profilers.registry import PROFILERS
from pipeline.work.machine_work import MachineWork

Step = Literal["driver", "mpss"]
STEPS: tuple[Step, ...] = "driver", "mpss"


def steps_of(settings: Settings) -> dict[str, str]:
    """The profiler of each step that `setup` allows."""
    return {step: name for name, profiler in PROFILERS.items() for step in profiler.setup_steps(settings)}


def root_actions(settings: Settings) -> Iterator[str]:
    for name, value in settings.setup.sysctl.items():
        yield f"set {name}={value} on {settings.machine}, and restore it"
    yield from (action for profiler in PROFILERS.values() for action in profiler.setup_steps(settings).values())


def root_commands(settings: Settings) -> Iterator[str]:
    lines = [f"sysctl -q -w {shell.quote('='.join(setting))}" for setting in settings.setup.sysctl.items()]
    lines += (line for profiler in PROFILERS.values() for line in profiler.root_commands(settings))
    return (f"sudo -n {line}" for line in lines)


def set_up(work: MachineWork, step: Step, *, redo: bool = False) -> bool:
    """Says whether `setup` asks for the step at all."""
    chosen = work.result.record.profilers
    distinct = {
        (case.settings.target, repr(case.settings.setup), case.settings.init, case.settings.analysis): case
        for case in work.cases
        if (owner := steps_of(case.settings).get(step)) and chosen.get(case.number, owner) == owner
    }
    if not distinct:
        return False
    cases = list(distinct.values())
    tasks = [Task(step, case.number, "forced" if redo and case is cases[0] else "-") for case in cases]
    work.start(tasks, {case.number: work.script(case, steps_of(case.settings)[step]) for case in cases})
    told = work.follow()
    for task in work.failed:
        raise PerfplanError(f"{work.name}: {step} failed:\n{work.output_of(task)}", "The same command tries again.")
    if work.state.job != "idle":
        raise PerfplanError(f"{work.name}: {step} did not finish.")
    if not told:
        work.note(f"{step}: up to date")
    return True
