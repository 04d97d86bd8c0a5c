"""Whether a result's measurements still stand for the experiment as it is now."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pipeline.analysis.inputs import Traces, changed_paths, true_inputs
from pipeline.errors import MALFORMED
from pipeline.jobs.job import Job, JobState
from pipeline.jobs.listing import MOST_FILES, mentioned
from pipeline.steps.check.dependencies import is_compared
from pipeline.store.facts import read_facts
from pipeline.store.record import Attempt, InputFile, MachineRecord
from pipeline.store.result import Result
from pipeline.store.series import Series
from pipeline.store.watch import Snapshot
from pipeline.work import snapshots
from pipeline.work.status import measured_on

_WORK_FOLDER = re.compile(r"-[0-9a-f]{12}/work/[0-9a-f]{12}/")
# These differ between two terminals of one user, and change no measurement.
_TRANSIENT_FACTS = {"limit-open-files", "limit-locked-memory"}
_TRANSIENT_VARIABLES = re.compile(
    r"_|PATH|PWD|OLDPWD|SHLVL|COLUMNS|LINES|DISPLAY|HOSTNAME|VIRTUAL_ENV|(TERM|TMUX|PERFPLAN_|SSH_|XDG_SESSION).*"
    r"|(SLURM|SRUN_|PBS_|LS[BF]_|PMIX?_).*"
)


def watched_paths(result: Result, machine: str) -> set[str]:
    return {path for files in _outside_work_folders(measured_on(result, machine)).values() for path in files}


def _outside_work_folders(traces: Mapping[Attempt, Traces]) -> dict[Attempt, dict[str, InputFile]]:
    """Leaves out the files of work folders, which may be gone, and which follow from `files` and `build`."""
    return {
        attempt: {path: file for path, file in files.items() if not _WORK_FOLDER.search(path)}
        for attempt, files in true_inputs(traces).items()
    }


@dataclass
class MachineChanges:
    """What differs on one machine from when a result was measured there."""

    general: list[str] = field(default_factory=list)
    """The changes that may affect every run."""
    by_attempt: dict[Attempt, list[str]] = field(default_factory=dict)
    """The changed files that each attempt names or has samples in."""
    of_some_cases: list[str] = field(default_factory=list)
    """The changed files that only some cases name, and that no other file mentions."""
    unexplained: list[str] = field(default_factory=list)
    """Files that changed during a run, and that nothing has read since. A later run of the result would show more."""
    files: Snapshot = field(default_factory=dict)

    def all(self) -> list[str]:
        named = (path for paths in self.by_attempt.values() for path in paths)
        return list(dict.fromkeys([*self.general, *self.of_some_cases, *named]))

    def spares(self, attempt: Attempt) -> bool:
        return not self.general and not self.unexplained and self.by_attempt.get(attempt) == []


@dataclass
class Staleness:
    result: Result
    series: Series
    name: str
    job: Job
    state: JobState

    @property
    def machine(self) -> MachineRecord:
        return self.result.record.machines[self.name]

    def find_changes(self, now: MachineRecord | None, *, in_depth: bool) -> MachineChanges:
        """`now` is the machine as `check` has just found it. The files can't be judged while a job runs."""
        traces = self._traces()
        overruled = set(self.result.record.assumed_unchanged)
        inputs = _outside_work_folders(traces)
        found = MachineChanges(
            general=list(self._changed_surroundings(now)) if now else [],
            by_attempt={
                attempt: [path for path in changed_paths(files, self.state.files) if path not in overruled]
                for attempt, files in inputs.items()
            },
        )
        if self.name not in self.result.snapshots:
            if traces and not self.state.alive:
                found.general.append("perhaps the project's files, of which it has no snapshot")
        elif not self.machine.watch.is_complete:
            found.general.append(f"perhaps the project's files, which are more than {MOST_FILES:,}")
        elif not self.state.alive:
            self._add_files(found, {path for files in inputs.values() for path in files}, in_depth)
        if now:
            found.general += self._changed_variables(now, found.files)
        return found

    def _traces(self) -> dict[Attempt, Traces]:
        traces: dict[Attempt, Traces] = dict(measured_on(self.result, self.name))
        for attempt, notes in self.state.notes.items():
            known = self.state.attempts.get(attempt)
            is_current = self.state.alive and attempt in self.state.current
            if attempt not in traces and (is_current or (known and known.verdict != "unfinished")):
                # Damaged notes make the attempt invalid when it is fetched.
                with suppress(*MALFORMED):
                    traces[attempt] = read_facts(defaultdict(str, notes).__getitem__)
        return traces

    def _add_files(self, found: MachineChanges, named: set[str], in_depth: bool) -> None:
        watch, rebooted = self.machine.watch, self.state.job == "rebooted"
        watch.add(self.state.scans)
        differences = snapshots.differences(
            self.job, watch, self.result.snapshots[self.name], rebooted=rebooted, in_depth=in_depth
        )
        found.files = differences.now
        paths = snapshots.without_others_outputs(self.series, [*differences.changed, *differences.new], found.files)
        stems = {path: PurePosixPath(path).name.partition(".")[0] for path in paths if path in named}
        in_use = self._mentioned(stems.values(), found.files, in_commands=False)
        found.of_some_cases = [path for path in stems if stems[path] and stems[path] not in in_use]
        found.general += [*differences.packages, *(path for path in paths if path not in found.of_some_cases)]
        found.general += self._edits()
        found.unexplained = sorted(watch.unexplained())

    def _edits(self) -> list[str]:
        """An edit before the first run is in all runs alike, unless the build came before it."""
        starts = [record.summary.started for record in measured_on(self.result, self.name).values()]
        is_built = any(case.settings.build for case in self.result.record.cases)
        first = 0 if is_built else min((start.timestamp() for start in starts if start), default=0)
        return [path for path, time in self.machine.watch.edits().items() if time > first]

    def _changed_surroundings(self, now: MachineRecord) -> Iterator[str]:
        before = self.machine
        for name, value in now.surroundings.items():
            if before.surroundings.get(name, value) != value:
                yield name.partition("#")[0]
        # Under Slurm these are the facts of a login node, which measures nothing.
        if not any(case.settings.slurm for case in self.result.record.cases if case.settings.machine == self.name):
            # The next allocation has other nodes, and may go on if they are of the same kind.
            is_allocated = all("slurm_allocation" in machine.slurm for machine in (before, now))
            transient = _TRANSIENT_FACTS | ({"hostname", "affinity"} if is_allocated else set())
            for name in sorted(before.facts.keys() & now.facts.keys() - transient):
                if not _is_same_fact(name, old := before.facts[name], new := now.facts[name]):
                    yield f"the machine's {name} ({old}, now {new})"

    def _changed_variables(self, now: MachineRecord, files: Snapshot) -> list[str]:
        """A variable counts if it is known to affect performance, or if the project holds its name."""
        old, new = self.machine.inherited, now.inherited
        cases = [case.settings for case in self.result.record.cases if case.settings.machine == self.name]
        names = [
            name
            for name in sorted(old.keys() | new.keys() if old else ())
            if old.get(name) != new.get(name)
            and not _TRANSIENT_VARIABLES.fullmatch(name)
            and not all(name in settings.environment for settings in cases)
        ]
        stored = *self.machine.environment.items(), *now.environment.items()
        known = {name for name, value in stored if is_compared(name, value)}
        used = self._mentioned(set(names) - known, files, in_commands=True)
        return [f"${name}" for name in names if name in known or name in used]

    def _mentioned(self, words: Iterable[str], files: Snapshot, *, in_commands: bool) -> set[str]:
        """The words that occur in the project's files or in the experiment's shell lines."""
        if not (wanted := set(filter(None, words))):
            return set()
        text = ""
        for settings in (case.settings for case in self.result.record.cases):
            arguments = (word for word in settings.command if in_commands or " " in word)
            text += " ".join(["", *settings.scripts.values(), *arguments])
        watch = self.machine.watch
        paths = (path for path, (_, digest) in files.items() if digest and path not in watch.experiments)
        return wanted & {*re.findall(r"[\w-]+", text), *mentioned(self.job, wanted, paths)}


def _is_same_fact(name: str, old: str, new: str) -> bool:
    """The kernel keeps a little more or less memory for itself at each boot."""
    return abs(int(old.split()[0]) / int(new.split()[0]) - 1) < 0.01 if name == "memory" else old == new
