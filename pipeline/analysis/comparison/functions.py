"""Which functions have changed, beyond the noise of their repetitions.

There are few repetitions and many functions, as in studies of gene expression, and the remedy is theirs. A function's
variance is drawn towards what is to be expected: its counting noise, and the scatter that all functions share.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from statistics import fmean
from typing import NamedTuple

from pipeline.analysis.comparison.model import CONFIDENCE, FunctionChange, Shift
from pipeline.analysis.comparison.sides import Runs, profilers_of, share_measurements
from pipeline.analysis.statistics import Estimate, difference_of_means, weighted_median
from pipeline.profile.model import NOT_SAMPLED, RUNNING, Function, Profile
from pipeline.profile.naming import unify
from pipeline.store.cases import ProfileOf, ok

FALSE_ALARMS = 0.025
"""The chance, in a case where nothing has changed, that any function is called significant."""
_PRIOR_FREEDOM = 10
_SHARE_OF_SELF = 0.8
_HINT = 0.1


class ProfileChange(NamedTuple):
    unit: str | None = None
    functions: list[FunctionChange] = []
    proven: Estimate | None = None
    """What the changes that are beyond doubt add up to, as a share of the old profile."""


_Series = tuple[tuple[float, ...], tuple[float, ...]]
"""A weight in each old run, and in each new one."""


def compare_functions(
    old_runs: Runs,
    new_runs: Runs,
    old_profile_of: ProfileOf,
    new_profile_of: ProfileOf,
    *,
    paired: bool,
    looks: int,
    level: float,
) -> ProfileChange:
    """There are no changes unless both sides have profiles that count the same thing.

    `level` is the chance of a false alarm that a verdict may take from the profile, and `looks` how often it is asked.
    """
    if not (ok(old_runs) and ok(new_runs)) or share_measurements(old_runs, new_runs):
        return ProfileChange()
    before, after = _profiles(old_runs, old_profile_of), _profiles(new_runs, new_profile_of)
    if not (before and after) or len({(profile.unit, profile.main_kind) for profile in before + after}) > 1:
        return ProfileChange()
    profiles = unify(before + after, {_program(old_runs): _program(new_runs)})
    own, total = _series(profiles, len(before))
    tests: dict[_Series, tuple[Estimate, float]] = {}
    if min(len(before), len(after)) > 1 and _measured_alike(old_runs, new_runs):
        is_paired = paired and len(before) == len(after) == len(ok(old_runs))
        grain = max(map(_grain, profiles))
        mixing = {own[function]: share for function, share in _mixing(profiles, grain).items()}
        tests = _test(list(own.values()), list(total.values()), grain, mixing, is_paired)

    def shift(series: _Series) -> Shift:
        old, new = map(fmean, series)
        p = min(1, looks * tests[series][1]) if series in tests else None
        return Shift(old, new, new - old, p, p is not None and p < FALSE_ALARMS)

    shifts = {function: (shift(own[function]), shift(total[function])) for function in total}
    net = sum(one.change for one, _ in shifts.values() if one.significant)
    whole = sum(one.change for one, _ in shifts.values())
    # The plain difference of two noisy profiles is no yardstick, unless it is close to what the tests have found.
    explained = whole if abs(whole - net) < 0.25 * abs(net) else net
    functions = [
        FunctionChange(
            name=function.name,
            module=function.module,
            file=function.file,
            signature=function.signature,
            self=in_self,
            total=in_total,
            presence="new" if not in_total.old else "vanished" if not in_total.new else "both",
            significant=in_self.significant or in_total.significant,
            explains=in_self.change / explained if abs(net) > 1e-9 else None,
        )
        for function, (in_self, in_total) in shifts.items()
    ]
    proven = _proven(own.values(), tests, level / looks) if tests else None
    return ProfileChange(before[0].unit, sorted(functions, key=_interest), proven)


def _series(profiles: list[Profile], old: int) -> list[dict[Function, _Series]]:
    """The self weights and the totals. The first `old` profiles are the old side's."""
    own: dict[Function, list[float]] = defaultdict(lambda: [0.0] * len(profiles))
    total: dict[Function, list[float]] = defaultdict(lambda: [0.0] * len(profiles))
    for place, profile in enumerate(profiles):
        for function, weights in profile.costs().items():
            own[function][place], total[function][place] = weights
    return [{one: (tuple(row[:old]), tuple(row[old:])) for one, row in rows.items()} for rows in (own, total)]


def _mixing(profiles: list[Profile], grain: float) -> dict[Function, float]:
    """The share of Poisson's variance that each function's count of samples has.

    Samples come at even intervals, so chance only decides among the functions that share a slot of time.
    """
    weights: dict[Function, float] = defaultdict(float)
    uncertain: dict[Function, float] = defaultdict(float)
    for profile in (profile for profile in profiles if profile.slot_seconds):
        functions = [frame.function for frame in profile.frames]
        leaves = [functions[stack[-1]] for stack in profile.call_stacks]
        slots: dict[int, dict[Function, float]] = defaultdict(lambda: defaultdict(float))
        for sample, weight in profile.values.get(RUNNING, {}).items():
            if leaves[sample.stack] != NOT_SAMPLED:
                slots[sample.slot][leaves[sample.stack]] += weight
        for slot in slots.values():
            whole = sum(slot.values())
            for function, weight in slot.items():
                weights[function] += weight
                uncertain[function] += weight * (min(1, (whole - weight) / (whole - grain)) if whole > 2 * grain else 1)
    return {function: uncertain[function] / weight for function, weight in weights.items() if weight}


def _size(series: _Series) -> float:
    return max(map(fmean, series))


def _test(
    own: list[_Series], totals: list[_Series], grain: float, mixing: Mapping[_Series, float], paired: bool
) -> dict[_Series, tuple[Estimate, float]]:
    """The change in the logarithm of each weight, and its p-value after allowing for all the other tests.

    The chance of a false alarm is shared out by size, so a thousand tiny functions cost a large one nothing.
    """
    own, leaves = [series for series in own if _size(series)], set(own)
    totals = [series for series in set(totals) - leaves if _size(series)]
    shares: dict[_Series, float] = defaultdict(float)
    for family, share in (own, _SHARE_OF_SELF), (totals, 1 - _SHARE_OF_SELF):
        whole = sum(map(_size, family))
        for series in family:
            shares[series] += share * _size(series) / whole
    logs = {series: [[math.log(weight + grain) for weight in side] for side in series] for series in shares}
    estimates = {series: difference_of_means(*logs[series], paired=paired) for series in shares}
    counting = {
        series: mixing.get(series, 1) * sum(grain / (fmean(side) + grain) / len(side) for side in series)
        for series in shares
    }
    # Without slots the counting noise is only a bound. The largest functions have least of it, so they tell the most.
    power = 1 if mixing else 2
    shared = weighted_median([(max(0, estimates[one].variance - counting[one]), _size(one) ** power) for one in own])
    tests = {}
    for series, (change, variance, freedom) in estimates.items():
        # A few functions can't tell much about what they share.
        prior = min(_PRIOR_FREEDOM, freedom * (len(own) - 1))
        # No weight is known more exactly than to one sample.
        least = sum((grain / (fmean(side) + grain)) ** 2 / len(side) for side in series)
        moderated = (freedom * variance + prior * (counting[series] + shared)) / (freedom + prior)
        estimate = Estimate(change, max(least, moderated), freedom + prior)
        tests[series] = estimate, min(1, estimate.p_value / shares[series])
    return tests


def _proven(own: Iterable[_Series], tests: dict[_Series, tuple[Estimate, float]], level: float) -> Estimate | None:
    """Work that has merely moved is no change, so a hint of the opposite in other functions counts against the sum."""
    rows = [(series, *tests[series]) for series in own if series in tests]
    whole = sum(fmean(series[0]) for series, _, _ in rows)
    certain = [(series, estimate) for series, estimate, p in rows if p < level]
    if not (net := sum(map(_change, certain))):
        return None
    others = [(series, estimate) for series, estimate, p in rows if p >= level]
    offsets = [
        row for row in others if _change(row) * net < 0 and (row[1].p_value < _HINT or not all(map(any, row[0])))
    ]
    counted = certain + offsets
    change, variance = sum(map(_change, counted)), sum(map(_variance, counted))
    found = Estimate(change / whole, variance / whole**2, min(estimate.freedom for _, estimate in certain))
    return found if change * net > 0 and found.p_value < 1 - CONFIDENCE else None


def _variance(row: tuple[_Series, Estimate]) -> float:
    """Of its change. The logarithm says nothing of a function that only one side has."""
    series, estimate = row
    if all(map(any, series)):
        return estimate.variance * fmean(fmean(side) ** 2 for side in series)
    return difference_of_means(*series).variance


def _change(row: tuple[_Series, Estimate]) -> float:
    (old, new), _ = row
    return fmean(new) - fmean(old)


def _interest(function: FunctionChange) -> tuple[bool, float, float, str, str]:
    own, total = function.self, function.total
    return not own.significant, -abs(own.change), -abs(total.change), function.name, function.module


def _profiles(runs: Runs, profile_of: ProfileOf) -> list[Profile]:
    return [profile for run in ok(runs) if (profile := profile_of(run)) and profile.total]


def _program(runs: Runs) -> str:
    """Two builds often stand side by side under two names, and their functions are the same ones."""
    return PurePosixPath(ok(runs)[0].program or "").name


def _measured_alike(old_runs: Runs, new_runs: Runs) -> bool:
    """Runs that were cut can be held against others that were cut at the same time."""
    runs = ok(old_runs + new_runs)
    if any(run.cut for run in runs):
        times = [run.elapsed or 0 for run in runs]
        if not (all(run.cut for run in runs) and math.isclose(min(times), max(times), rel_tol=0.1)):
            return False
    return profilers_of(old_runs) == profilers_of(new_runs)


def _grain(profile: Profile) -> float:
    """The weight of one sample. A function that has one in every run is not known any better than that."""
    if profile.samples:
        return profile.sampled / profile.samples
    if profile.memory_kinds:
        # Allocations are counted and not sampled, but a change of a few bytes is of no interest.
        return profile.total / 1000
    # Some reports don't count samples. The lightest stack has at least one, and may have thousands.
    return min([*filter(None, profile.running_stacks().values()), profile.total / 100])
