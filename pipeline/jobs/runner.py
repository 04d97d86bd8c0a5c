"""What it takes to run a job, and how that is done directly on its machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from pipeline.errors import PerfplanError
from pipeline.experiment.case import Settings
from pipeline.jobs import calls
from pipeline.jobs.job import Job, JobState, Task
from pipeline.protocol import Answer

OnEvent = Callable[[int, list[str]], None]

MEASURES_REST = "The same command measures what is left."
_ENDINGS = {
    "stopped": "The job on {} was stopped.",
    "killed": "The job on {} was killed, or could not go on.",
    "rebooted": "{} was rebooted while the job ran.",
}


@dataclass(frozen=True)
class Runner(ABC):
    name: ClassVar[str]
    job: Job

    @abstractmethod
    def start(self, tasks: Sequence[Task], settings: Mapping[int, Settings], files: Mapping[str, str]) -> None:
        """Starts the job unless it is under way. `settings` are each case's, and `files` go into the job's folder."""

    @abstractmethod
    def follow(self, on_event: OnEvent) -> JobState:
        """Waits for the job's end. Each event comes with its number, and may come more than once."""

    def explain(self, state: JobState) -> PerfplanError | None:
        """Why the job ended early, if it did."""
        if state.job not in _ENDINGS:
            return None
        log = state.answer.all("log") if state.job == "killed" else []
        return PerfplanError("\n".join([_ENDINGS[state.job].format(self.job.machine.name), *log]), MEASURES_REST)

    def describe(self, state: JobState) -> str:
        """Where the job stands, in a few words."""
        return state.job


class Direct(Runner):
    name = "direct"

    def start(self, tasks: Sequence[Task], settings: Mapping[int, Settings], files: Mapping[str, str]) -> None:
        queue = "".join(f"{kind} {case} {name}\n" for kind, case, name in tasks)
        stays = tasks[0].kind == "build" or any(one.attach for one in settings.values())
        place = "anywhere" * ("slurm_allocation" in self.job.slurm and not stays)
        self.job.machine.run(calls.call("start", self.job.variables, place, files={**files, "queue": queue}))

    def follow(self, on_event: OnEvent) -> JobState:
        return self.job.machine.persist(lambda: self._follow(on_event))

    def _follow(self, on_event: OnEvent) -> JobState:
        with self.job.machine.converse(calls.call("follow", self.job.variables)) as shell:
            for number, (key, value) in enumerate(Answer.stream(shell.stdout, until="ended")):
                on_event(number, [key, *value.split()])
            answer = Answer.parse(shell.stdout.read().decode(errors="backslashreplace"))
        for number, (key, value) in enumerate(answer.nested("event").lines):
            on_event(number, [key, *value.split()])
        return JobState.read(answer)
