"""Whether a result's measurements still stand for the experiment as it is now."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pipeline.jobs.facts import read_facts
from pipeline.jobs.job import JobState
from pipeline.plan.changes import describe_changes
from pipeline.plan.plan import Plan
from pipeline.steps.check import Inspection
from pipeline.steps.inputs import Traces, changed_paths, true_inputs
from pipeline.steps.standing import measured_on
from pipeline.store.record import Attempt, InputFile, PlannedCase
from pipeline.store.result import Result


def watched_paths(result: Result, machine: str) -> set[str]:
    inputs = _outside_work_folders(result, machine, measured_on(result, machine))
    return {path for files in inputs.values() for path in files}


def _outside_work_folders(
    result: Result, machine: str, traces: Mapping[Attempt, Traces]
) -> dict[Attempt, dict[str, InputFile]]:
    """A work folder may be gone. What it held follows from `files` and `build`."""
    work = f"{result.record.machines[machine].site}/work/"
    return {
        attempt: {path: file for path, file in files.items() if not path.startswith(work)}
        for attempt, files in true_inputs(traces).items()
    }


@dataclass
class Currency:
    result: Result
    plan: Plan
    inspections: Mapping[str, Inspection]
    states: Mapping[str, JobState]

    def changes(self) -> list[str]:
        """Everything that differs from when the result was measured."""
        found = describe_changes(self.result.record.cases, self.plan.cases)
        for machine in self.states:
            found += self._changed_surroundings(machine)
            found += (path for paths in self._changed_inputs(machine).values() for path in paths)
        if not found and any(self._changed_profiler(old, new) for old, new in self._pairs()):
            found.append("the choice of profiler")
        return list(dict.fromkeys(found))

    def reusable(self) -> Iterator[tuple[Attempt, PlannedCase]]:
        """The fetched attempts that are good and unchanged, each with its case in the new plan."""
        same = {
            old.number: new for old, new in self._pairs() if old.key == new.key and not self._changed_profiler(old, new)
        }
        for machine in self.states.keys() & self.inspections.keys():
            if not self._changed_surroundings(machine):
                changed = self._changed_inputs(machine)
                for attempt, record in measured_on(self.result, machine).items():
                    case = same.get(attempt.run.case)
                    wanted = case and attempt.run.repetition <= case.settings.repeat
                    if case and wanted and record.summary.status == "ok" and changed.get(attempt) == []:
                        yield attempt, case

    def _pairs(self) -> Iterator[tuple[PlannedCase, PlannedCase]]:
        new = {case.identity: case for case in self.plan.cases}
        return ((old, new[old.identity]) for old in self.result.record.cases if old.identity in new)

    def _changed_profiler(self, old: PlannedCase, new: PlannedCase) -> bool:
        inspection = self.inspections.get(new.settings.machine)
        found = inspection and inspection.cases.get(new.number)
        before = self.result.record.profilers.get(old.number)
        return bool(found and found.profiler and before and found.profiler != before)

    def _changed_surroundings(self, machine: str) -> list[str]:
        before = self.result.record.machines[machine].surroundings
        now = self.inspections[machine].machine.surroundings if machine in self.inspections else {}
        return [name.partition("#")[0] for name in now if before.get(name, now[name]) != now[name]]

    def _changed_inputs(self, machine: str) -> dict[Attempt, list[str]]:
        state = self.states[machine]
        traces: dict[Attempt, Traces] = dict(measured_on(self.result, machine))
        for attempt, notes in state.notes.items():
            known = state.attempts.get(attempt)
            if attempt not in traces and (
                (state.alive and attempt in state.current) or (known and known.verdict != "unfinished")
            ):
                traces[attempt] = read_facts(defaultdict(str, notes).__getitem__)
        inputs = _outside_work_folders(self.result, machine, traces)
        return {attempt: changed_paths(files, state.files) for attempt, files in inputs.items()}
