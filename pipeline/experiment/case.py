"""A case as plain data: every key of the experiment file, after its placeholders are filled in.

A new key is a field of `Settings` or of a nested `Section`. The loader reads its type to convert what was typed.
It validates one top-level key at a time, so a rule between such keys belongs in conflicts.py.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveInt, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from pipeline.experiment import values
from pipeline.experiment.forms import (
    Arguments,
    Bytes,
    ControllerPath,
    MachinePath,
    Name,
    OutputPath,
    PositiveSeconds,
    Script,
    Seconds,
    Word,
)
from pipeline.experiment.launchers import names_hosts, starts_launcher
from pipeline.experiment.sections import (
    AutoRepeat,
    Compare,
    Load,
    Metric,
    Mpi,
    Section,
    Setup,
    Slurm,
    Ssh,
    is_built_in,
    pattern_or_metric,
)

WORKING_TREE = "working-tree"
"""The revision that stands for the files as they are now."""

Identity = frozenset[tuple[str, str]]
"""The same for one case in two versions of a file, in whatever order the axes stand."""


@dataclass(frozen=True)
class Objection:
    """What is wrong with a case. The caret goes to the value under `key`, or with `at_key` to the key itself."""

    key: tuple[str, ...]
    message: str
    fix: str
    at_key: bool = False


class Settings(Section):
    """What to run, where, and under which profiler."""

    machine: Annotated[str, AfterValidator(values.machine_name)] = Field(
        default="local", description="Where the profiler runs: local, or [user@]name[:port], which may be an SSH alias."
    )
    ssh: Ssh = Field(default=Ssh(), description="How to reach the machine.")
    target: Annotated[str, AfterValidator(values.target_name)] = Field(
        default="host", description="What the profiler measures there: host, mic-native:N or mic-host-launch:N."
    )
    profiler: Name = Field(default="auto", description="The profiler by name, none for times only, or auto.")
    analysis: Name = Field(
        default="hotspots", description="hotspots, threading, counters, page-faults, or a type of the profiler's own."
    )
    knobs: dict[str, str] = Field(default={}, description="The settings of the analysis.")
    profiler_args: Arguments = Field(default=(), description="Further arguments for the profiler, passed unchecked.")
    command: Arguments = Field(
        default=(), description="The program and its arguments: a list, or a string that is split into words once."
    )
    attach: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, description="In place of command: a pid, a process name, or system. Needs duration."
    )
    stdin: MachinePath | None = Field(default=None, description="The file that the program reads as its input.")
    workdir: MachinePath | None = Field(default=None, description="The folder that the program starts in.")
    environment: dict[Annotated[str, AfterValidator(values.variable_name)], Word] = Field(
        default={}, description="The program's variables."
    )
    init: Script = Field(default="", description="Shell lines run before the build and the profiler.")
    files: Annotated[tuple[ControllerPath, ...], AfterValidator(values.distinct_base_names)] = Field(
        default=(), description="Files and folders that are copied to a work folder, each under its base name."
    )
    revision: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, description="Build and run in a copy of the git repository at this commit, or at working-tree."
    )
    keep: tuple[ControllerPath, ...] = Field(
        default=(), description="Files and folders that come from the working tree, whatever the revision."
    )
    build: Script = Field(default="", description="Shell lines that build the program in the work folder.")
    before: Script = Field(default="", description="Shell lines run before each run, not measured.")
    after: Script = Field(default="", description="Shell lines run after each run, not measured.")
    inputs: tuple[MachinePath, ...] = Field(
        default=(), description="Further files on the machine whose contents decide whether a run is still current."
    )
    outputs: tuple[OutputPath, ...] = Field(
        default=(), description="Files, folders and patterns on the machine. What a run writes there is kept with it."
    )
    metrics: dict[str, Annotated[str | Metric, BeforeValidator(pattern_or_metric)]] = Field(
        default={},
        description="The program's own figures by name: a pattern with one group, {file, pattern} or {file, path}.",
    )
    expect: tuple[Annotated[str, Field(min_length=1), AfterValidator(values.pattern)], ...] = Field(
        default=(), description="Patterns that the program's output must match, or the run has failed."
    )
    symbols: tuple[MachinePath, ...] = Field(
        default=(), description="Folders to search for binaries, debug information and sources."
    )
    show_source: bool = Field(
        default=True, description="Keep the hot functions' source text and instructions in the result."
    )
    region: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] | None = Field(
        default=None, description="Profile and time only the region that the program marks with this name."
    )
    load: Load | None = Field(
        default=None, description="The command is a server, which is measured only while this load runs."
    )
    delay: Seconds = Field(default=0.0, description="Start collecting this long after launch.")
    duration: PositiveSeconds | None = Field(
        default=None, description="Stop after collecting for this long, as a success."
    )
    timeout: PositiveSeconds | None = Field(default=None, description="Give up this long after launch, as a failure.")
    repeat: Annotated[PositiveInt | AutoRepeat, BeforeValidator(values.auto_or_count)] = Field(
        default=1, description="Measured runs of each case. auto, or {min, max}, repeats until the answer is clear."
    )
    warmup: int = Field(default=0, ge=0, description="Unmeasured runs of each case, before the measured ones.")
    exit_codes: tuple[Annotated[int, Field(ge=0, le=255)], ...] = Field(
        default=(0,), min_length=1, description="The program's exit statuses that count as success."
    )
    control_run: bool = Field(
        default=True, description="Where the profiler may have caused a failure, run the program once without it."
    )
    data_limit: Bytes = Field(
        default=2_000_000_000, description="The most raw data of one run, such as 500MB or 2GB. A bare number is MB."
    )
    scratch: MachinePath | None = Field(
        default=None, description="The folder on the machine for work folders and raw data."
    )
    mpi: Mpi | None = Field(default=None, description="Start the command as an MPI program, with a profile a rank.")
    slurm: Slurm | None = Field(default=None, description="Measure through Slurm. `machine` is then the login node.")
    compare: Compare = Field(default=Compare(), description="What is compared at the end, and the gate.")
    scaling: Literal["strong", "weak"] = Field(
        default="strong", description="strong if more workers share the same work, weak if the work grows with them."
    )
    setup: Setup = Field(default=Setup(), description="All that may be done as root, through sudo -n.")

    @property
    def rounds(self) -> list[int]:
        """How many runs the case has after each round. Under `auto`, each is half as large again as the one before."""
        if isinstance(self.repeat, int):
            return [self.repeat]
        sizes = [self.repeat.min]
        while sizes[-1] < self.repeat.max:
            sizes.append(min(self.repeat.max, (3 * sizes[-1] + 1) // 2))
        return sizes

    def with_metric_files(self) -> "Settings":
        """A metric's file is an output. So a new file changes the case's key, and a new pattern for it does not."""
        files = (metric.file for metric in self.metrics.values() if isinstance(metric, Metric) and metric.file)
        outputs = tuple(sorted({*self.outputs, *files}))
        return self if outputs == self.outputs else self.model_copy(update={"outputs": outputs})

    def may_give(self, metric: str) -> bool:
        """An entry that reads JSON may give several figures, each named ENTRY.FIGURE."""
        groups = (name for name, one in self.metrics.items() if isinstance(one, Metric) and not one.pattern)
        return metric in self.metrics or is_built_in(metric) or any(metric.startswith(f"{name}.") for name in groups)

    @property
    def scripts(self) -> dict[str, str]:
        """All the shell lines, by their keys."""
        load = {"load.ready": self.load.ready, "load.command": self.load.command} if self.load else {}
        return {"init": self.init, "build": self.build, "before": self.before, **load, "after": self.after}

    @property
    def card(self) -> int | None:
        """The number of the Xeon Phi that is measured."""
        return None if self.target == "host" else int(self.target.partition(":")[2])

    @property
    def runs_on_card(self) -> bool:
        return self.target.startswith("mic-native")

    @property
    def program_name(self) -> str:
        return self.command[0].rpartition("/")[2] if self.command else ""

    @property
    def starts_mpi(self) -> bool:
        return self.mpi is not None or starts_launcher(self.command)

    @property
    def has_ranks(self) -> bool:
        """Whether each rank gets a profiler. For a card, the profiler goes outside the launcher."""
        return self.mpi is not None and self.card is None

    @property
    def launched(self) -> tuple[str, ...]:
        """What the profiler starts."""
        if not self.mpi or self.has_ranks:
            return self.command
        to_card = () if self.runs_on_card or names_hosts(self.mpi.args) else ("-host", f"mic{self.card}")
        return *self.mpi.launch, *to_card, *self.command


class OfCase:
    """Anything that has the `params` of a case."""

    if TYPE_CHECKING:

        @property
        def params(self) -> dict[str, str]: ...

    @property
    def identity(self) -> Identity:
        return identity_of(self.params)

    @property
    def label(self) -> str:
        return label_of(self.params)


class Case(BaseModel, OfCase):
    """One combination of the axes."""

    params: dict[str, str] = Field(description="The value of each axis, as text.")
    settings: Settings = Field(description="The keys of the file, with those values filled in.")
    secrets: SkipJsonSchema[dict[str, str]] = Field(default_factory=dict, exclude=True, repr=False)
    """The secrets that were typed, by the variable that stands for each in `settings`. They are never stored."""


def identity_of(params: dict[str, str]) -> Identity:
    return frozenset(params.items())


def label_of(params: dict[str, str]) -> str:
    return ", ".join(f"{axis}={value}" for axis, value in params.items())
