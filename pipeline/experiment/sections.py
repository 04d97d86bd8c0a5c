"""The keys of the file that hold keys of their own."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipeline.experiment import values
from pipeline.experiment.forms import Arguments, OutputPath, Script, Word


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
    driver: When = Field(
        default="never", description="Build and load the sampling drivers, or install them for the card."
    )
    restart_mpss: When = Field(default="never", description="Restart the mpss service, which takes down every card.")
    sysctl: dict[Annotated[str, AfterValidator(values.sysctl_name)], Annotated[str, Field(pattern=r"^[^\n]+$")]] = (
        Field(default={}, description="Kernel settings for the time of the job. The previous values are restored.")
    )


class Metric(Section):
    file: OutputPath | None = Field(default=None, description="The file that the run writes, in place of its output.")
    pattern: Annotated[str, AfterValidator(values.one_group_pattern)] | None = Field(
        default=None, description="A pattern with one group. Without it, the file is JSON."
    )
    path: str | None = Field(default=None, description="The place in JSON, such as latency.p99 or results.*.mean.")

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if self.pattern and self.path is not None:
            raise values.Invalid("there is both a pattern and a path", "Keep pattern for text, or path for JSON.")
        if not (self.file or self.pattern) and self.path is None:
            raise values.Invalid("nothing says where the figure is", "Write {file: out.json, path: latency.p99}.")
        return self


def pattern_or_metric(value: object) -> str | Metric:
    """Left to itself, pydantic would report the mistakes under both readings."""
    return values.one_group_pattern(value) if isinstance(value, str) else Metric.model_validate(value)


BUILT_IN_METRICS = "elapsed", "cpu_time", "peak_memory"
REGION_METRIC = "region."
"""With a region's name behind it, this is the metric of that region's wall time."""


def is_built_in(metric: str | None) -> bool:
    return metric is None or metric in BUILT_IN_METRICS or metric.startswith(REGION_METRIC)


class Compare(Section):
    baseline: dict[str, str] = Field(
        default={}, description="The case to compare the others with, as in {order: naive}."
    )
    fail_above: Annotated[float, BeforeValidator(values.share, json_schema_input_type=str)] | None = Field(
        default=None,
        description="The worsening that fails the run, such as 5%: against baseline, else the previous result.",
    )
    metric: Annotated[tuple[str, ...], BeforeValidator(values.one_or_more)] = Field(
        default=(),
        description="What to compare in place of the wall time: elapsed, cpu_time, peak_memory, or names in metrics.",
    )
    higher_is_better: bool = Field(default=False, description="Whether the program's own metrics are rates, not costs.")

    @property
    def metrics(self) -> list[str | None]:
        """None stands for the wall time."""
        return [None if name == "elapsed" else name for name in dict.fromkeys(self.metric)] or [None]


class Load(Section):
    ready: Script = Field(min_length=1, description="A shell line that succeeds once the server answers.")
    command: Script = Field(min_length=1, description="Shell lines that put the server under load, and then end.")


class AutoRepeat(Section):
    min: int = Field(default=5, ge=2, description="The fewest measured runs of each case.")
    max: int = Field(default=40, ge=2, description="The most.")


_MOST_RANKS = 100_000
"""Bounds a range in `profile` where the launcher decides how many ranks there are."""


class Mpi(Section):
    ranks: int | None = Field(
        default=None, ge=1, description="How many ranks to start. By default the launcher decides."
    )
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
        end = self.ranks or _MOST_RANKS
        return sorted({rank for span in spans for rank in range(int(span[0]), min(int(span[-1]) + 1, end))})

    @property
    def launch(self) -> tuple[str, ...]:
        return self.launcher, *(("-n", str(self.ranks)) if self.ranks else ()), *self.args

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
