"""A case as plain data: every key of the experiment file, after its placeholders are filled in.

A new key is a field of `Settings` or of a nested `Section`. The loader reads its type to convert what was typed.
It validates one top-level key at a time, so a rule between such keys belongs in `Settings.objections`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from pipeline.errors import suggest
from pipeline.experiment import values
from pipeline.experiment.launchers import is_launcher, names_hosts, split_launch
from pipeline.shell import join


class Form(Enum):
    """Marks a type whose text the loader converts."""

    WORD = auto()
    ARGUMENTS = auto()
    SCRIPT = auto()
    CONTROLLER_PATH = auto()


Word = Annotated[str, Form.WORD]
"""Text that may name the machine's variables, in the form that `pipeline.shell` describes."""

Arguments = Annotated[tuple[Word, ...], Form.ARGUMENTS]
"""A list of words, or a string that is split into them."""

Script = Annotated[str, Form.SCRIPT]
MachinePath = Annotated[Word, Field(min_length=1)]
ControllerPath = Annotated[str, Form.CONTROLLER_PATH]
Name = Annotated[str, StringConstraints(to_lower=True, min_length=1)]
Seconds = Annotated[float, Field(ge=0), BeforeValidator(values.seconds, json_schema_input_type=float | str)]
PositiveSeconds = Annotated[float, Field(gt=0), BeforeValidator(values.seconds, json_schema_input_type=float | str)]
Bytes = Annotated[int, Field(gt=0), BeforeValidator(values.size_in_bytes, json_schema_input_type=float | str)]


@dataclass(frozen=True)
class Objection:
    """What is wrong with a case. The caret goes to the value under `key`, or with `at_key` to the key itself."""

    key: tuple[str, ...]
    message: str
    fix: str
    at_key: bool = False


class Section(BaseModel):
    """A mapping of the file with fixed, kebab-case keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, alias_generator=lambda name: name.replace("_", "-"), serialize_by_alias=True
    )


class Ssh(Section):
    client: Literal["fabric", "openssh"] = Field(
        default="fabric",
        description="openssh is the system's ssh: for ControlMaster, two-factor login and old servers.",
    )


When = Literal["never", "if-needed", "always"]


class Setup(Section):
    driver: When = Field(default="never", description="Build and load VTune's drivers, or install them for the card.")
    restart_mpss: When = Field(default="never", description="Restart the mpss service, which takes down every card.")
    sysctl: dict[Annotated[str, AfterValidator(values.sysctl_name)], Annotated[str, Field(pattern=r"^[^\n]+$")]] = (
        Field(default={}, description="Kernel settings for the time of the job. The previous values are restored.")
    )


class Compare(Section):
    baseline: dict[str, str] = Field(
        default={}, description="The case to compare the others with, as in {order: naive}."
    )
    fail_above: Annotated[float, BeforeValidator(values.share, json_schema_input_type=str)] | None = Field(
        default=None,
        description="The slowdown that fails the run, such as 5%: against baseline, else the previous result.",
    )
    metric: str | None = Field(default=None, description="One of metrics, to compare in place of the time.")
    higher_is_better: bool = Field(default=False, description="Whether that metric is a rate, and not a cost.")


class Mpi(Section):
    ranks: int = Field(ge=1, description="How many ranks to start.")
    launcher: Word = Field(default="mpirun", description="mpirun, mpiexec or srun, by name or path.")
    args: Arguments = Field(default=(), description="Further arguments for the launcher.")
    profile: tuple[Annotated[str, AfterValidator(values.rank_range)], ...] = Field(
        default=("all",), min_length=1, description="The ranks to profile: all, or numbers and ranges such as 0-3."
    )

    @property
    def profiled(self) -> list[int] | None:
        """None for all."""
        if "all" in self.profile:
            return None
        spans = (span.split("-") for text in self.profile for span in text.split(","))
        return sorted({rank for span in spans for rank in range(int(span[0]), min(int(span[-1]) + 1, self.ranks))})

    @property
    def launch(self) -> tuple[str, ...]:
        return self.launcher, "-n", str(self.ranks), *self.args

    def profiles(self, rank: int) -> bool:
        return "all" in self.profile or rank in (self.profiled or ())


class Slurm(Section):
    partition: str | None = Field(default=None, description="The partition to run in.")
    account: str | None = Field(default=None, description="The account to charge.")
    time: Annotated[float, Field(gt=0), BeforeValidator(values.slurm_time, json_schema_input_type=str)] | None = Field(
        default=None, description="The time limit of one run, with its warm-ups and symbols: 30m, 2h or 1:30:00."
    )
    nodes: int | None = Field(default=None, ge=1, description="The nodes of one run.")
    exclusive: bool = Field(default=True, description="Whether a run has its nodes to itself.")
    parallel: int = Field(default=1, ge=1, description="How many runs of an array may go at once. They share a folder.")
    options: Arguments = Field(default=(), description="Further options for sbatch, such as --cpus-per-task=4.")


class Settings(Section):
    """What to run, where, and under which profiler."""

    machine: Annotated[str, AfterValidator(values.machine_name)] = Field(
        default="local", description="Where the profiler runs: local, or [user@]name[:port], which may be an SSH alias."
    )
    ssh: Ssh = Field(default=Ssh(), description="How to reach the machine.")
    target: Annotated[str, AfterValidator(values.target_name)] = Field(
        default="host", description="What the profiler measures there: host, mic-native:N or mic-host-launch:N."
    )
    profiler: Name = Field(default="auto", description="vtune, perf, py-spy, none (times only), or auto.")
    analysis: Name = Field(
        default="hotspots", description="hotspots, threading, counters, page-faults, or any VTune type."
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
    build: Script = Field(default="", description="Shell lines that build the program in the work folder.")
    before: Script = Field(default="", description="Shell lines run before each run, not measured.")
    after: Script = Field(default="", description="Shell lines run after each run, not measured.")
    inputs: tuple[MachinePath, ...] = Field(
        default=(), description="Further files on the machine whose contents decide whether a run is still current."
    )
    metrics: dict[str, Annotated[str, AfterValidator(values.one_group_pattern)]] = Field(
        default={}, description="The program's own figures by name, each a pattern with one group over its output."
    )
    symbols: tuple[MachinePath, ...] = Field(
        default=(), description="Folders to search for binaries, debug information and sources."
    )
    delay: Seconds = Field(default=0.0, description="Start collecting this long after launch.")
    duration: PositiveSeconds | None = Field(
        default=None, description="Stop after collecting for this long, as a success."
    )
    timeout: PositiveSeconds | None = Field(default=None, description="Give up this long after launch, as a failure.")
    repeat: int = Field(default=1, ge=1, description="Measured runs of each case.")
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
    setup: Setup = Field(default=Setup(), description="All that may be done as root, through sudo -n.")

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
        return self.mpi is not None or is_launcher(self.program_name)

    @property
    def has_ranks(self) -> bool:
        """Whether each rank gets a profiler. For a card, VTune goes outside the launcher."""
        return self.mpi is not None and self.card is None

    @property
    def launched(self) -> tuple[str, ...]:
        """What the profiler starts."""
        if not self.mpi or self.has_ranks:
            return self.command
        to_card = () if self.runs_on_card or names_hosts(self.mpi.args) else ("-host", f"mic{self.card}")
        return *self.mpi.launch, *to_card, *self.command

    def _launches_from_host(self) -> bool:
        launch = self.mpi.args if self.mpi else self.command if self.starts_mpi else ()
        return names_hosts(launch) or self.program_name in ("ssh", "micnativeloadex")

    def _mpi_objections(self) -> Iterator[Objection]:
        if is_launcher(self.program_name) and (self.mpi or (self.card is None and self.profiler != "none")):
            launcher, ranks, args, program = split_launch(self.command)
            keys = {"ranks": ranks or "N", "launcher": launcher} | ({"args": join(args)} if args else {})
            lines = [f"command: {join(program)}", "mpi:", *(f"  {key}: {text}" for key, text in keys.items())]
            message = (
                f"a profiler outside {self.program_name} can't tell the ranks apart, or follow them to other nodes"
            )
            yield Objection(("command",), message, "\n    ".join(["Write:", *lines]))
        if self.mpi and self.attach:
            yield Objection(("attach",), "`mpi` starts a program", "Remove one of the two.", at_key=True)
        if self.mpi and self.mpi.profiled == []:
            yield Objection(("mpi", "profile"), f"there are only {self.mpi.ranks} rank(s)", "Ranks count from 0.")
        if self.slurm and any(option.startswith(("-M", "--cluster=", "--clusters")) for option in self.slurm.options):
            fix = "Make `machine` a login node of that cluster."
            yield Objection(("slurm", "options"), "a job on another cluster can't be followed", fix)
        if self.slurm and self.setup.sysctl and not self.slurm.exclusive:
            yield Objection(("setup", "sysctl"), "others would share the node", "Set `slurm.exclusive`.", at_key=True)
        if self.slurm and (self.setup.driver, self.setup.restart_mpss) != ("never", "never"):
            message = "under Slurm this would act on the login node"
            yield Objection(("setup",), message, "Remove it, and ask the cluster's administrators.", at_key=True)

    def objections(self) -> Iterator[Objection]:
        """The mistakes that lie between keys."""
        if "command" in self.model_fields_set and not self.attach and not any(self.command[:1]):
            yield Objection(
                ("command",), "there is no program to run", "Write it with its arguments, such as ./app 100."
            )
        if self.slurm or self.starts_mpi:
            yield from self._mpi_objections()
        if (metric := self.compare.metric) and metric not in self.metrics:
            yield Objection(("compare", "metric"), f'"{metric}" is not in metrics', suggest(metric, self.metrics))
        if self.attach and self.command:
            yield Objection(("attach",), "there is a command too", "Keep one: `command` starts a program.", at_key=True)
        if self.attach and not self.duration:
            yield Objection(
                ("attach",), "nothing would end this collection", "Add a duration, such as `duration: 30s`."
            )
        if self.runs_on_card and self._launches_from_host():
            yield Objection(
                ("command",),
                f"under {self.target} the command runs on the card, but this one belongs on the host",
                f"Write the card's own program, since VTune logs in itself, or `target: mic-host-launch:{self.card}`.",
            )
        if self.program_name in ("vtune", "amplxe-cl"):
            fix = "Write only your program. perfplan starts VTune, always on the host."
            yield Objection(("command",), "this would profile the profiler", fix)
        if self.timeout is not None and self.timeout <= (end := self.delay + (self.duration or 0)):
            yield Objection(
                ("timeout",),
                f"{self.timeout:g} s is not longer than delay and duration together ({end:g} s)",
                "Raise timeout: it counts from launch, and ends the run as a failure.",
            )


class Case(BaseModel):
    """One combination of the axes."""

    params: dict[str, str] = Field(description="The value of each axis, as text.")
    settings: Settings = Field(description="The keys of the file, with those values filled in.")

    @property
    def identity(self) -> frozenset[tuple[str, str]]:
        """The same for one case in two versions of a file, in whatever order the axes stand."""
        return frozenset(self.params.items())

    @property
    def label(self) -> str:
        return label_of(self.params)


def label_of(params: dict[str, str]) -> str:
    return ", ".join(f"{axis}={value}" for axis, value in params.items())
