"""The steps `driver` and `mpss`: all that is done as root. The job asks the machine first what is needed."""

from collections.abc import Iterator
from typing import Literal

from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs.job import Task
from pipeline.steps.share import Share

Step = Literal["driver", "mpss"]
STEPS: tuple[Step, ...] = "driver", "mpss"


def allowed(step: Step, settings: Settings) -> str:
    if step == "driver":
        return settings.setup.driver
    return "never" if settings.card is None else settings.setup.restart_mpss


def root_actions(settings: Settings) -> Iterator[str]:
    for name, value in settings.setup.sysctl.items():
        yield f"set {name}={value} on {settings.machine}, and restore it"
    if (when := allowed("driver", settings)) != "never":
        action = "build and load VTune's drivers" if settings.card is None else "install VTune's driver for the cards"
        yield f"{action} on {settings.machine} ({when})"
    if (when := allowed("mpss", settings)) != "never":
        yield f"restart mpss, and so every card, on {settings.machine} ({when})"


def set_up(share: Share, step: Step, *, redo: bool = False) -> bool:
    """Says whether `setup` asks for the step at all."""
    profilers = share.result.record.profilers
    distinct = {
        (case.settings.card, repr(case.settings.setup), case.settings.init, case.settings.analysis): case
        for case in share.cases
        if allowed(step, case.settings) != "never" and profilers.get(case.number, "vtune") == "vtune"
    }
    if not distinct:
        return False
    cases = list(distinct.values())
    tasks = [Task(step, case.number, "forced" if redo and case is cases[0] else "-") for case in cases]
    share.start(tasks, {case.number: share.script(case, "vtune") for case in cases})
    told = share.follow()
    for task in share.failed:
        raise PerfplanError(f"{share.name}: {step} failed:\n{share.output_of(task)}", "The same command tries again.")
    if share.state.job != "idle":
        raise PerfplanError(f"{share.name}: {step} did not finish.")
    if not told:
        share.note(f"{step}: up to date")
    return True
