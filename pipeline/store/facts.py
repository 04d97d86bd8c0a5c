"""Reads what the job noted about an attempt."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from pipeline.protocol import Answer
from pipeline.store.marks import Marks, read_marks
from pipeline.store.record import InputFile, digest_of

PROGRAM_LOGS = "stdout", "stderr"


@dataclass(frozen=True)
class Timing:
    started: float
    elapsed: float
    clock: str


@dataclass
class Facts:
    phases: list[str] = field(default_factory=list)
    timed_out: str | None = None
    """The phase that outlasted the timeout."""
    cut: bool = False
    program: str | None = None
    exit_code: int | None = None
    timing: Timing | None = None
    ended: float = 0
    cpu_time: float | None = None
    system_time: float = 0
    peak_memory: int | None = None
    """The most bytes that one of the processes which the job started had resident."""
    busy: tuple[float, float] | None = None
    """The CPU seconds that the whole machine used meanwhile, and those that it had."""
    runnable: int | None = None
    """How many threads of the whole machine wanted a core, at the start or at the end."""
    forks: int = 0
    """How many threads and processes the whole machine started meanwhile."""
    unobserved: float = 0
    """How long the program ran on after its profiler had stopped."""
    written: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)
    inputs: dict[str, InputFile] = field(default_factory=dict)
    chosen: dict[str, str] = field(default_factory=dict)
    """What the job has chosen for the program's runtime."""
    noted: dict[str, str] = field(default_factory=dict)
    marks: Marks = field(default_factory=Marks)
    """If they have a window, the times above are the window's."""

    @property
    def profiler_crashed(self) -> bool:
        return "profiler-crashed" in self.noted

    @property
    def phase(self) -> str:
        return self.phases[-1] if self.phases else "start"


def read_log(folder: Path, name: str, last_bytes: int = 1 << 30) -> str:
    if not (folder / name).exists():
        return ""
    with (folder / name).open("rb") as file:
        file.seek(max(0, (folder / name).stat().st_size - last_bytes))
        return file.read().decode(errors="replace")


def read_facts(read: Callable[[str], str]) -> Facts:
    """`read` gives an attempt's file by its name, or nothing."""
    said = Answer.parse(read("facts"))
    noted = dict(said.lines)
    facts = Facts(phases=said.all("phase"), chosen=said.table("chosen"), noted=noted)
    facts.written, facts.declared = set(said.all("written")), set(said.all("declared"))
    for phase, during in said.sections("phase"):
        facts.timed_out = (phase or "start") if during.all("timeout") else facts.timed_out
    facts.peak_memory = max((1024 * int(size) for size in said.all("peak-memory") if size.isdigit()), default=None)
    facts.cut, facts.program = "duration" in noted, noted.get("program") or None
    if {"start", "end", "exit"} <= noted.keys():
        facts.exit_code = int(noted["exit"])
        facts.timing = _timing(noted["start"], noted.get("duration") or noted.get("timeout") or noted["end"])
        facts.ended = facts.timing.started + facts.timing.elapsed
        # The processes of a program that we end are not waited for, and so not counted.
        if not facts.cut and not facts.timed_out:
            user, system = map(operator.sub, _children(read("times")), _children(read("times.before")))
            facts.cpu_time = max(0, round(user + system - int(noted.get("held", 0)) / 1e9, 3))
            facts.system_time = min(system, facts.cpu_time)
        if "ticks-start" in noted and "ticks-end" in noted:
            start, end = ([int(ticks) for ticks in noted[key].split()[:8]] for key in ("ticks-start", "ticks-end"))
            spent = [(after - before) / 100 for before, after in zip(start, end, strict=True)]
            facts.busy = (sum(spent) - spent[3] - spent[4], sum(spent)) if any(spent) else None
        if all(loads := [re.search(r"(\d+)/\d+ (\d+)", noted.get(key, "")) for key in ("load-start", "load-end")]):
            runnable, last_pids = zip(*(map(int, load.groups()) for load in loads if load), strict=True)
            facts.runnable, facts.forks = max(runnable), max(0, last_pids[1] - last_pids[0])
    if len(writes := noted.get("last-writes", "").split(",")[:-1]) == 2:
        profiler_stopped, program_ended = map(datetime.fromisoformat, writes)
        facts.unobserved = (program_ended - profiler_stopped).total_seconds()
    facts.inputs, facts.marks = _inputs(read, facts), read_marks(read("regions"))
    _narrow_to_window(facts)
    return facts


def _narrow_to_window(facts: Facts) -> None:
    if not facts.timing or not (window := facts.marks.window):
        return
    share, own = window.seconds / (facts.timing.elapsed or 1), facts.cpu_time or 0
    facts.timing = replace(facts.timing, elapsed=window.seconds)
    facts.cpu_time, facts.system_time = window.cpu_times(facts.cpu_time, facts.system_time)
    if facts.busy and share:
        # Other work is taken to have been spread evenly over the run.
        used, capacity = facts.busy
        facts.busy = (
            (used - own) * share + (own * share if facts.cpu_time is None else facts.cpu_time),
            capacity * share,
        )


def _children(times: str) -> list[float]:
    """The user and the system time of a shell's children, as its `times` prints them."""
    found = re.findall(r"(\d+)m *([\d.]+)s", times.replace(",", "."))
    return [int(minutes) * 60 + float(seconds) for minutes, seconds in found[2:]] or [0, 0]


def _timing(start: str, end: str) -> Timing:
    """Each reading is the wall clock and the uptime. The first is finer, but can be set while a program runs."""
    (wall_start, up_start), (wall_end, up_end) = start.replace(",", ".").split(), end.replace(",", ".").split()
    started, by_uptime = int(wall_start.partition(".")[0]), float(up_end) - float(up_start)
    if re.fullmatch(r"\d+\.\d+", wall_start):
        by_wall = float(wall_end) - float(wall_start)
        if abs(by_wall - by_uptime) < 0.05:
            return Timing(float(wall_start), round(by_wall, 6), "wall clock, 1 ms")
    return Timing(started, round(by_uptime, 2), "uptime, 10 ms")


def _inputs(read: Callable[[str], str], facts: Facts) -> dict[str, InputFile]:
    inputs = _described(read("inputs"))
    earlier = _described(read("inputs.before")) if "before" in facts.phases else inputs
    sampled = _described(read("inputs.sampled"))
    return {path: InputFile(signature=sampled[path][0], digest=sampled[path][1]) for path in sampled} | {
        path: InputFile(
            signature=signature,
            digest=digest,
            # Of a run that has not ended, nobody knows yet what it writes.
            written=path in facts.written or facts.phase != "done",
            declared=path in facts.declared,
            prepared=earlier.get(path) != (signature, digest),
        )
        for path, (signature, digest) in inputs.items()
    }


def _described(text: str) -> dict[str, tuple[str, str]]:
    rows = (value.split(" ", 2) for _, value in Answer.parse(text).lines)
    return {path: (signature, digest) for signature, digest, path in rows}


def output_key(entry: str) -> str:
    """What stands for an entry of `outputs` in the facts."""
    return digest_of(entry)[:8]


def projects_of(folder: Path) -> list[str]:
    """The folders that an attempt's program was built and started in. A rank has those of its run."""
    return _facts_of_run(folder).all("project")


def choices_of(folder: Path) -> dict[str, str]:
    return _facts_of_run(folder).table("chosen")


def _facts_of_run(folder: Path) -> Answer:
    return Answer.parse(read_log(folder.parents[1] if folder.parent.name == "ranks" else folder, "facts"))
