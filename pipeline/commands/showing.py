"""`show`: the part of a result that was asked for, and the function that a name means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pipeline.errors import PerfplanError, UsageError, suggest
from pipeline.grouping import add_up
from pipeline.plan.plan import pick_cases
from pipeline.profile.model import MEMORY, Function, Labels, Profile
from pipeline.profile.naming import display_names, unify
from pipeline.profile.source import Code
from pipeline.reports.text import name_some, printable
from pipeline.store.cases import mean_profile
from pipeline.store.result import Result
from pipeline.store.summary import RunSummary
from pipeline.store.view import View

# The words by which each option knows a sample.
_WORDS: dict[str, Callable[[Labels], Iterable[object]]] = {
    "thread": lambda labels: (labels.thread, labels.thread_id),
    "rank": lambda labels: (labels.rank,),
    "region": lambda labels: labels.region,
}


@dataclass(frozen=True)
class Choice:
    only: Sequence[str] = ()
    run: str | None = None
    thread: str | None = None
    rank: str | None = None
    region: str | None = None
    kind: str | None = None
    """Which bytes of a memory profile."""

    @property
    def labels(self) -> dict[str, str]:
        return {option: word for option in _WORDS if (word := getattr(self, option)) is not None}


@dataclass(frozen=True)
class Part:
    """What was chosen of one case."""

    runs: list[RunSummary]
    profile: Profile
    """The mean of those runs."""
    code: Code


def choose(result: Result, view: View, choice: Choice) -> list[Part]:
    """A part for each case that has samples of the choice. A function has the same name in all of them."""
    runs = _runs(result, view.summary.runs, choice)
    profiled = [(run, profile) for run in runs if (profile := view.profile_of(run))]
    if choice.kind is not None:
        if choice.kind not in (kinds := [kind for _, profile in profiled for kind in profile.memory_kinds]):
            fix = suggest(choice.kind, dict.fromkeys(kinds)) or "Measure with `analysis: memory-consumption`."
            raise UsageError(f"--kind {choice.kind}: {result} has no such bytes.", fix)
        profiled = [(run, one.of_kind(choice.kind)) for run, one in profiled if choice.kind in one.memory_kinds]
    is_empty = not any(profile.total for _, profile in profiled)
    if is_empty and choice.kind:
        raise PerfplanError(f"{result} has no {MEMORY[choice.kind]}.")
    if is_empty:
        fix = "Measure with a profiler and an analysis that take samples. `status` has the times and the counts."
        raise PerfplanError(f"{f'Run {choice.run} of ' * bool(choice.run)}{result} has no stacks to show.", fix)
    for option, word in choice.labels.items():
        known = {one for _, profile in profiled for labels in _labels_of(profile) for one in _words(option, labels)}
        if word not in known:
            names = sorted(known, key=lambda one: (one.isdigit(), len(one) * one.isdigit(), one))
            fix = f"Choose from: {name_some(list(map(printable, names)), 20)}." if known else f"It has no {option}s."
            raise UsageError(f"--{option} {word}: no sample has this {option}.", fix)
        narrowed = ((run, _narrowed(profile, option, word)) for run, profile in profiled)
        # A run without samples there counts towards the mean. Only a thread's id belongs to one run.
        profiled = [(run, profile) for run, profile in narrowed if profile.total or option != "thread"]
    cases = [[(run, profile) for run, profile in profiled if run.params == case.params] for case in result.record.cases]
    cases = [case for case in cases if any(profile.total for _, profile in case)]
    groups = [[run for run, _ in case] for case in cases]
    means = unify([mean_profile([profile for _, profile in case]) for case in cases])
    return [Part(runs, mean, view.code_of(runs)) for runs, mean in zip(groups, means, strict=True)]


def _runs(result: Result, runs: list[RunSummary], choice: Choice) -> list[RunSummary]:
    """A run that is named may have any status."""
    picked = {case.identity for case in pick_cases(result.record.cases, choice.only)}
    runs = [run for run in runs if run.identity in picked]
    if choice.run is not None:
        if not (named := [run for run in runs if run.name == choice.run]):
            where = f"{result} has no run {choice.run}{' in the cases of --only' * bool(choice.only)}."
            raise UsageError(where, f"Choose from: {name_some([run.name for run in runs])}.")
        return named
    if not (good := [run for run in runs if run.status == "ok" and run.step == "fetch"]):
        fix = "See why with `status`. `--run NAME` shows what a failed or invalid run has."
        raise PerfplanError(f"{result} has no ok run that is fetched.", fix)
    return good


def _labels_of(profile: Profile) -> set[Labels]:
    return {sample.labels for values in profile.values.values() for sample in values}


def _words(option: str, labels: Labels) -> set[str]:
    return {str(word) for word in _WORDS[option](labels) if word is not None}


def _narrowed(profile: Profile, option: str, word: str) -> Profile:
    kept = {labels for labels in _labels_of(profile) if word in _words(option, labels)}
    return profile.where(kept.__contains__)


def find_function(parts: Sequence[Part], name: str) -> Function:
    """By the name that `show` prints, by its bare name, or by a piece of its name that no other has."""
    totals = add_up((cost.function, cost.total) for part in parts for cost in part.profile.functions())
    names = display_names(sorted(totals, key=totals.__getitem__, reverse=True))
    tests: list[Callable[[Function], bool]] = [
        lambda one: name in (names[one], printable(names[one])),
        lambda one: name in (one.name, one.signature),
        lambda one: one.name.endswith((f"::{name}", f".{name}")),
        lambda one: all(piece in names[one].lower() for piece in name.lower().split("...")),
    ]
    found = next(filter(None, (list(filter(test, names)) for test in tests)), [])
    if len(found) == 1:
        return found[0]
    if found:
        listed = "".join(f"\n    {printable(names[one])}" for one in found[:10]) + "\n    ..." * bool(found[10:])
        raise UsageError(f"{name} fits {len(found)} functions.", f"Name one of them:{listed}")
    fix = suggest(name, names.values())
    is_close = fix.startswith("Did")
    raise UsageError(f"No sample is in a function {name}.", fix if is_close else "`show` alone lists the functions.")
