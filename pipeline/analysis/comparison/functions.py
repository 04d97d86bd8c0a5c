"""Which functions have changed, beyond the noise of their repetitions."""

import math
from collections import defaultdict
from pathlib import PurePosixPath

from pipeline.analysis.comparison.model import FunctionChange, Shift
from pipeline.analysis.comparison.verdict import Runs, profilers_of, share_measurements
from pipeline.analysis.statistics import Sample, corrected, p_value
from pipeline.profile.model import Function, Profile
from pipeline.profile.naming import unify
from pipeline.store.cases import ProfileOf, ok

FALSE_ALARMS = 0.025
"""The chance, in a case where nothing has changed, that any function is called significant."""

_Pair = tuple[Sample, Sample]


class _Weights:
    """Each function's weight in each run of one side."""

    def __init__(self, profiles: list[Profile]) -> None:
        self.runs = len(profiles)
        self.own: dict[Function, list[float]] = defaultdict(self._zeros)
        self.total: dict[Function, list[float]] = defaultdict(self._zeros)
        for place, profile in enumerate(profiles):
            for function in profile.functions():
                frame = function.function
                self.own[frame][place] += function.self
                self.total[frame][place] += function.total
        self.frames = set(self.total)
        self.grain = max(map(_grain, profiles))
        self.whole = Sample.of([profile.total for profile in profiles], self.grain)

    def samples(self, frame: Function) -> _Pair:
        return Sample.of(self.own[frame], self.grain), Sample.of(self.total[frame], self.grain)

    def _zeros(self) -> list[float]:
        return [0.0] * self.runs


def compare_functions(
    old_runs: Runs, new_runs: Runs, old_profile_of: ProfileOf, new_profile_of: ProfileOf
) -> tuple[str | None, list[FunctionChange]]:
    """The unit and the changes. There are none unless both sides have profiles that count the same thing."""
    if not (ok(old_runs) and ok(new_runs)) or share_measurements(old_runs, new_runs):
        return None, []
    before, after = _profiles(old_runs, old_profile_of), _profiles(new_runs, new_profile_of)
    if not (before and after) or len({profile.unit for profile in before + after}) > 1:
        return None, []
    profiles = unify(before + after, {_program(old_runs): _program(new_runs)})
    old, new = _Weights(profiles[: len(before)]), _Weights(profiles[len(before) :])
    testable = min(old.runs, new.runs) > 1 and _measured_alike(old_runs, new_runs)
    pairs = {frame: list(zip(old.samples(frame), new.samples(frame), strict=True)) for frame in old.frames | new.frames}
    # A leaf's self and total are one test. So is the self of a function that only calls.
    tests = [test for both in pairs.values() for test in set(both) if testable and (test[0].mean or test[1].mean)]
    p_values = dict(zip(tests, corrected([p_value(*test) for test in tests]), strict=True))
    whole = new.whole.mean - old.whole.mean if testable and p_value(old.whole, new.whole) < 0.05 else None

    def change_of(frame: Function) -> FunctionChange:
        own, total = (_shift(pair, p_values.get(pair)) for pair in pairs[frame])
        return FunctionChange(
            name=frame.name,
            module=frame.module,
            file=frame.file,
            signature=frame.signature,
            self=own,
            total=total,
            presence="new" if frame not in old.frames else "vanished" if frame not in new.frames else "both",
            significant=own.significant or total.significant,
            explains=own.change / whole if whole else None,
        )

    return before[0].unit, sorted(map(change_of, pairs), key=_interest)


def _shift(pair: _Pair, p: float | None) -> Shift:
    old, new = pair
    return Shift(old.mean, new.mean, new.mean - old.mean, p, p is not None and p < FALSE_ALARMS)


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
    sampled = list(filter(None, profile.running_stacks().values()))
    if profile.samples:
        return sum(sampled) / profile.samples
    # Some reports don't count samples. The lightest stack has at least one, and may have thousands.
    return min([*sampled, profile.total / 100])
