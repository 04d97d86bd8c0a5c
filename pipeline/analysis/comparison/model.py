"""A comparison as plain data. `dataclasses.asdict` gives its JSON. Relative changes are shares: 0.05 is 5%."""

from dataclasses import dataclass, field
from typing import Literal

from pipeline.experiment.case import OfCase
from pipeline.profile.model import Function

CONFIDENCE = 0.99

Verdict = Literal["slower", "faster", "larger", "smaller", "unchanged", "inconclusive"]
"""Memory is larger or smaller. All else is slower or faster."""
Evidence = Literal["own", "cpu-time", "profile"]
Refusal = Literal[
    "unmatched",
    "failed-runs",
    "failed-attempts",
    "same-runs",
    "no-values",
    "missing-values",
    "different-profilers",
    "cut",
    "not-positive",
    "one-repetition",
]


@dataclass(frozen=True)
class Shift:
    """A function's mean weight in a run, before and after."""

    old: float
    new: float
    change: float
    """`new - old`."""
    p_value: float | None
    """Corrected for all the tests of its case. None where the runs allow no test."""
    significant: bool


@dataclass(frozen=True)
class FunctionChange:
    name: str
    module: str
    self: Shift
    total: Shift
    presence: Literal["both", "new", "vanished"]
    significant: bool
    """Whether `self` or `total` is. All else may be noise."""
    explains: float | None
    """Its self change as a share of the whole profile's. None unless the whole has changed beyond its noise."""
    file: str = ""
    signature: str = ""

    @property
    def function(self) -> Function:
        return Function(self.name, self.module, self.file, self.signature)


@dataclass(frozen=True)
class Difference:
    kind: Literal["machine", "environment", "package", "program", "input", "file", "setting"]
    name: str
    old: str | None
    """None where it is absent."""
    new: str | None


@dataclass(frozen=True)
class Side(OfCase):
    params: dict[str, str]
    repetitions: int
    """Those that are `ok` and have a value."""
    mean: float | None
    failed: int
    """The runs that are failed or invalid."""
    failed_attempts: int = 0
    """How often the program failed in runs that were then tried again."""
    missing: int = 0
    """The `ok` runs that have no value."""


@dataclass
class CaseChange(OfCase):
    params: dict[str, str]
    old: Side
    new: Side
    metric: str | None = None
    """None for the wall time."""
    metric_unit: str | None = "seconds"
    """None for a metric of the program's own."""
    paired: bool = False
    evidence: Evidence | None = None
    """What decided the verdict: the metric's own values or, for a noisy time, the CPU time or the profile."""
    change: float | None = None
    """Of the mean, by that evidence. An interval comes only with a verdict."""
    low: float | None = None
    high: float | None = None
    verdict: Verdict | None = None
    refusal: Refusal | None = None
    reason: str = ""
    """The refusal in words."""
    repetitions_needed: int | None = None
    """The `repeat` that would probably decide an inconclusive case."""
    regression: bool = False
    unit: str | None = None
    """What the functions' weights count."""
    weight: str = "CPU time"
    """The same in words, which tell one kind of seconds from another."""
    functions: list[FunctionChange] = field(default_factory=list)
    """All of them: first those whose self change is significant, then by its size."""
    differences: list[Difference] = field(default_factory=list)

    @property
    def is_worse(self) -> bool:
        return self.verdict in ("slower", "larger")

    @property
    def has_changed(self) -> bool:
        return self.is_worse or self.verdict in ("faster", "smaller")

    @property
    def is_memory(self) -> bool:
        return self.metric == "peak_memory"

    @property
    def suspects(self) -> list[FunctionChange]:
        """The functions, if they can explain the metric: time says nothing of memory, nor memory of time."""
        return self.functions if self.is_memory == (self.unit == "bytes") else []


@dataclass(frozen=True)
class Gate:
    fail_above: float
    status: Literal["passed", "regression", "undecidable"]
    message: str


@dataclass(frozen=True)
class Comparison:
    kind: Literal["results", "baseline"]
    old: str
    """A result's path, or the baseline's values."""
    new: str
    metric: str | None
    """The first of the metrics, or None for the wall time. With several, each case is listed once for each."""
    higher_is_better: bool
    cases: list[CaseChange]
    caveats: list[str]
    gate: Gate | None
    confidence: float = CONFIDENCE

    @property
    def exit_status(self) -> int:
        return {"passed": 0, "undecidable": 1, "regression": 3}[self.gate.status] if self.gate else 0

    @property
    def gate_failure(self) -> str:
        """Why the gate failed, if it did."""
        if not self.gate or self.gate.status == "passed":
            return ""
        return f"The gate failed{f' against {self.old}' if self.kind == 'results' else ''}. {self.gate.message}"
