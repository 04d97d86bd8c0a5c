"""`summary.json`: what a result holds, run by run."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from pipeline.experiment.case import OfCase
from pipeline.experiment.sections import REGION_METRIC
from pipeline.profile.details import HotLine, StackEnd, ThreadTimes, Wait
from pipeline.profile.findings import Finding
from pipeline.profile.model import FunctionCost
from pipeline.profile.parallel import Parallel
from pipeline.profile.ranks import Imbalance

FORMAT = 2

RunStatus = Literal["pending", "running", "ok", "failed", "invalid"]


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class RegionSummary(Stored):
    """A part of the run that the program has marked."""

    name: str
    count: int = Field(description="How often it began.")
    elapsed: float = Field(description="The wall time in which it was open, without pauses.")


class RankSummary(Stored):
    """One profiled rank of an MPI run."""

    rank: int
    host: str
    exit_code: int | None
    peak_memory: int | None = Field(None, description="The most bytes that one of its processes had resident.")
    own: float = Field(description="The weight of its samples outside MPI and the OpenMP runtime.")
    mpi: float = Field(description="The weight of its samples inside MPI, which is mostly waiting.")
    spinning: float = Field(0, description="The weight of its samples in the OpenMP runtime.")
    functions: list[FunctionCost]
    regions: list[RegionSummary] = []


class Placement(Stored):
    """Where a rank ran, or a program without ranks."""

    rank: int | None = None
    host: str
    cpus: str = Field(description="The processors that it was bound to at its start, such as 0-3,8.")
    threads: list[str] = Field([], description="Each different binding of its threads, after one second.")


class MemorySummary(Stored):
    """One kind of bytes in a profile of allocations."""

    total: float
    functions: list[FunctionCost] = Field(description="The top 50 by self and by total, sorted by self.")
    stacks: list[StackEnd] = Field([], description="The ends of the largest stacks.")


class RunSummary(Stored, OfCase):
    """One repetition of one case."""

    name: str = Field(description="The run's folder under `runs/`: the number of its case, then its repetition.")
    params: dict[str, str] = Field(description="The case: each axis and its value, as typed.")
    repetition: int
    status: RunStatus = "pending"
    machine: str
    host: str | None = Field(None, description="The node that ran it. Under MPI, that of its first rank.")
    job: str | None = Field(None, description="The id of its job in Slurm, PBS or LSF.")
    placement: list[Placement] = Field([], description="Under MPI or a scheduler, each rank's node and processors.")
    revision: str | None = Field(None, description="Under `revision`, the commit in full, or `working-tree`.")
    profiler: str | None = None
    attempt: int | None = Field(None, description="The attempt that these figures come from. Earlier ones are kept.")
    step: Literal["collect", "resolve", "fetch"] | None = Field(
        None, description="The last step done. Until `fetch`, the status goes by the exit status alone."
    )
    reused_from: str | None = Field(None, description="The result that this run was measured for, if an earlier one.")
    started: datetime | None = Field(None, description="When the program started, by the machine's clock.")
    exit_code: int | None = Field(None, description="The program's own status; 128 + N after signal N.")
    elapsed: float | None = Field(None, description="The program's own wall time in seconds.")
    cpu_time: float | None = Field(None, description="User and system seconds of the program and its children.")
    peak_memory: int | None = Field(None, description="The most bytes that one process of the program had resident.")
    clock: str | None = Field(None, description="The source and resolution of `elapsed`.")
    program: str | None = Field(None, description="The executable that was started.")
    chosen: dict[str, str] = Field({}, description="The program's runtime, and the settings that it was given for it.")
    inputs: dict[str, str] = Field({}, description="The SHA-256 of it and of the other files that the run read.")
    cut: bool = Field(False, description="Whether `duration` ended the program.")
    metrics: dict[str, float] = Field({}, description="The program's own figures.")
    metric_groups: list[str] = Field([], description="The entries that gave several `metrics`, as ENTRY.FIGURE.")
    outputs: list[str] = Field([], description="The files that it wrote, by their paths in its attempt's `outputs/`.")
    profiler_metrics: dict[str, float] = Field({}, description="The profiler's own figures, such as CPI Rate.")
    unit: str | None = Field(None, description="What `self` and `total` count: seconds, bytes, or an event.")
    samples: int | None = None
    total: float | None = Field(None, description="The weight of all samples.")
    functions: list[FunctionCost] = Field([], description="The top 50 by self and by total, sorted by self.")
    memory: dict[str, MemorySummary] = Field(
        {}, description="Under `memory-consumption`: peak, allocated and leaked. `functions` repeats the first."
    )
    lines: list[HotLine] = Field([], description="The 20 source lines with the most self weight.")
    threads: list[ThreadTimes] = Field([], description="The 64 busiest threads.")
    waits: list[Wait] = Field([], description="Under `analysis: threading`, the 5 places with the longest waits.")
    regions: list[RegionSummary] = Field([], description="Under MPI, each as in the rank that spent longest in it.")
    ranks: list[RankSummary] = Field([], description="Under MPI, each profiled rank. `functions` is their sum.")
    imbalance: Imbalance | None = None
    workers: int | None = Field(None, description="Ranks times threads, where the settings or the profile tell.")
    parallel: Parallel | None = Field(None, description="With several workers, where their time went.")
    failed_attempts: list[str] = Field(
        [], description="How the program failed in earlier attempts, as findings' codes."
    )
    findings: list[Finding] = []

    def value_of(self, metric: str | None) -> float | None:
        """None stands for the wall time. The program's own metrics come before ours."""
        ours = {"cpu_time": self.cpu_time, "peak_memory": self.peak_memory}
        ours |= {REGION_METRIC + one.name: one.elapsed for one in self.regions}
        return self.elapsed if metric is None else self.metrics.get(metric, ours.get(metric))


class Origin(Stored):
    """The controller that started a result."""

    perfplan: str
    python: str
    system: str
    commit: str | None = Field(None, description="The git commit of the experiment's repository.")
    dirty: bool | None = Field(None, description="Whether that had changes that were not committed.")


class MachineFacts(Stored):
    facts: dict[str, str] = Field({}, description="CPU, kernel, governor, limits, and the versions of the tools.")
    environment: dict[str, str] = Field(
        {}, description="After `init`. Only variables that are known to affect performance have their values."
    )
    packages: dict[str, str] = Field({}, description="The version of each Python package that the program could use.")


class Provenance(Stored):
    created: datetime
    origin: Origin
    overrides: list[str] = Field([], description="What `--set` changed.")
    assumed_unchanged: list[str] = Field([], description="The changes that `--assume-unchanged` overruled.")
    machines: dict[str, MachineFacts] = {}
    nodes: dict[str, dict[str, str]] = Field({}, description="The facts of each node in a run's `placement`.")
    files: dict[str, str] = Field({}, description="A SHA-256 of each entry of `files`, with all that is in it.")


class Summary(Stored):
    """All runs of one experiment."""

    format: int = FORMAT
    path: str
    status: Literal["ok", "failed", "unfinished"]
    experiment: str = Field(description="The stem of the experiment file.")
    description: str = ""
    provenance: Provenance | None = None
    runs: list[RunSummary]
