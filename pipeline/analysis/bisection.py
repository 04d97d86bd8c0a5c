"""The search for the commits that made a program slower. It knows a commit only as its place in a line of them.

Halving is cheap and may take a wrong turn. So its answer is compared with its parent, and both stretches beside it are
compared from end to end. That finds the step that a wrong turn has passed by, and any further one.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from pipeline.analysis.comparison.model import CaseChange
from pipeline.analysis.statistics import Sample
from pipeline.store.cases import ProfileOf
from pipeline.store.summary import RunSummary

Signals = Mapping[str, Sequence[float]]
"""For each thing that may tell two commits apart, how it differs in each pair of runs."""

_PAIRS = 3, 5, 8, 12, 18
_LOG_ODDS = 5
_USUAL_FLOOR = 0.05
# Without this share of the profile, a function that is new would have no logarithm.
_CUSHION = 0.02


class Broken(Exception):
    """A commit does not build, or its runs fail."""

    def __init__(self, place: int, reason: str) -> None:
        super().__init__(reason)
        self.place = place


@dataclass(frozen=True)
class Span:
    """Two commits, compared in the case that has suffered most."""

    old: int
    new: int
    case: CaseChange
    signals: Signals

    @property
    def functions(self) -> list[str]:
        """Those that have grown beyond their noise."""
        return [one.name for one in self.case.suspects if one.self.significant and one.self.change > 0]

    @property
    def size(self) -> float:
        """The slowdown, also of a rate. It is zero unless there is one."""
        return abs(self.case.change or 0) if self.case.is_worse else 0

    @property
    def most(self) -> float:
        return max(abs(self.case.low or 0), abs(self.case.high or 0)) if self.size else 0


class Bench(Protocol):
    """Both methods measure two commits interleaved, and may raise `Broken`. Asking again measures nothing."""

    def compare(self, old: int, new: int, *, thorough: bool) -> Span: ...

    def probe(self, span: Span, place: int, pairs: int) -> Signals:
        """The span's signals, from its old end to this commit."""


class Bisection(NamedTuple):
    whole: Span
    steps: list[Span]
    """The oldest comes first. All commits within one were skipped."""
    skipped: dict[int, str]
    is_searched: bool


def signals_of(case: CaseChange, old: list[RunSummary], new: list[RunSummary], profile_of: ProfileOf) -> Signals:
    """The metric, and what has changed with it in `case`. Functions that shrank count too, so renaming cancels."""
    names = {one.name for one in case.suspects if one.self.significant}

    def levels(run: RunSummary) -> dict[str, float]:
        value = run.value_of(case.metric)
        found = {} if value is None else {"metric": math.log(max(value, 1e-12))}
        if case.metric is None and run.cpu_time:
            found["cpu-time"] = math.log(run.cpu_time)
        if names and (profile := profile_of(run)) and profile.total:
            weight = sum(cost.self for cost in profile.functions() if cost.function.name in names)
            found |= {"share": weight / profile.total, "weight": math.log(weight + _CUSHION * profile.total)}
        return found

    pairs = [(levels(before), levels(after)) for before, after in zip(old, new, strict=False)]
    shared = (name for name in pairs[0][0] if all(name in run for pair in pairs for run in pair))
    return {name: [after[name] - before[name] for before, after in pairs] for name in shared}


def search(bench: Bench, last: int, fail_above: float | None) -> Bisection:
    """Commit 0 is the good one and `last` the bad one. Only these two can end the search by being `Broken`."""
    whole = bench.compare(0, last, thorough=True)
    skipped: dict[int, str] = {}
    if not whole.size or whole.most <= (fail_above or 0):
        return Bisection(whole, [], skipped, is_searched=False)
    floor = min(fail_above or _USUAL_FLOOR, whole.size / 3)
    while True:
        try:
            return Bisection(whole, list(_steps(bench, whole, floor, skipped)), skipped, is_searched=True)
        except Broken as broken:
            if broken.place in (0, last):
                raise
            skipped[broken.place] = str(broken)


def _steps(bench: Bench, span: Span, floor: float, skipped: dict[int, str]) -> Iterator[Span]:
    if span.most < floor:
        return
    old, new = _halve(bench, span, skipped)
    step = span if (old, new) == (span.old, span.new) else bench.compare(old, new, thorough=True)
    is_all = step.most >= span.size
    if span.old < old:
        yield from _steps(bench, bench.compare(span.old, old, thorough=not is_all), floor, skipped)
    if step.most >= floor:
        # The runs that decide a verdict may be too few to name a function.
        source = span if is_all and not step.functions else step
        yield replace(step, case=replace(step.case, functions=source.case.functions))
    if new < span.new:
        yield from _steps(bench, bench.compare(new, span.new, thorough=not is_all), floor, skipped)


def _halve(bench: Bench, span: Span, skipped: dict[int, str]) -> tuple[int, int]:
    old, new = span.old, span.new
    while untried := [place for place in range(old + 1, new) if place not in skipped]:
        # Broken commits come in stretches, so the next try keeps away from them.
        known = [old, new, *skipped]
        _, middle = max((min(abs(place - other) for other in known), place) for place in untried)
        try:
            old, new = (old, middle) if _is_slow(bench, span, middle) else (middle, new)
        except Broken as broken:
            if broken.place != middle:
                raise
            skipped[middle] = str(broken)
    return old, new


def _is_slow(bench: Bench, span: Span, place: int) -> bool:
    """Wald's sequential test of which end the commit is like, by the signal that tells the ends apart best."""
    samples = {name: Sample.of(values) for name, values in span.signals.items()}
    name, ends = max(samples.items(), key=lambda item: item[1].mean ** 2 / (item[1].variance + 1e-12))
    for pairs in _PAIRS:
        # Only the metric is sure to be there: a commit may have no profile.
        if not (values := bench.probe(span, place, pairs).get(name)):
            return _is_slow(bench, replace(span, signals={"metric": span.signals["metric"]}), place)
        here = Sample.of(values)
        lead = here.size * ends.mean * (here.mean - ends.mean / 2)
        # The signal was chosen for its small variance, so that variance alone would flatter it.
        if abs(lead) >= _LOG_ODDS * max(ends.variance, here.variance):
            break
    return lead > 0
