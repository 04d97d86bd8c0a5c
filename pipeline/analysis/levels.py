"""Divides a series of measurements into levels, between which it steps."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean, median_low

from pipeline.analysis.statistics import Estimate, Sample, critical_t

SMALLEST_STEP = math.log(1.02)
_SHORTEST_LEVEL = 3
_FALSE_ALARMS = 0.005
# The median distance between two draws from a normal distribution, in standard deviations.
_MEDIAN_GAP = 0.954


def can_show_steps(samples: Sequence[Sample], *, interleaved: bool) -> bool:
    return len(samples) >= 2 * (1 if interleaved and all(sample.size > 1 for sample in samples) else _SHORTEST_LEVEL)


def find_levels(samples: Sequence[Sample], *, interleaved: bool = False) -> list[list[int]]:
    """The indices of each level's samples, whose means must be positive. An outlier is in no level.

    Nothing drifts between interleaved samples, so their repetitions tell the noise, and one sample can be a level.
    """
    logs = [math.log(sample.mean) for sample in samples]
    errors = [sample.variance / sample.size / sample.mean**2 for sample in samples]
    kept, repeats = list(range(len(logs))), sum(sample.size - 1 for sample in samples)
    interleaved = interleaved and all(sample.size > 1 for sample in samples)
    if len(logs) < (2 if interleaved else _SHORTEST_LEVEL):
        return [kept] if kept else []
    noise = own_noise = max(fmean(errors) if interleaved else median_low(errors), 1e-12)
    if not interleaved:
        noise = max(own_noise, (median_low(abs(b - a) for a, b in pairwise(logs)) / _MEDIAN_GAP) ** 2)
        reach = max(critical_t(0.999, len(logs)) * math.sqrt(noise), SMALLEST_STEP)
        kept = [index for index in kept if abs(logs[index] - _median_around(logs, index)) <= reach] or kept
    cuts = _best_cuts([logs[index] for index in kept], noise, 1 if interleaved else _SHORTEST_LEVEL)
    levels = [kept[start:end] for start, end in pairwise(cuts)]
    while len(levels) > 1:
        fits = [Sample.of([logs[index] for index in level]) for level in levels]
        freedom = repeats if interleaved else len(kept) - len(levels)
        if not interleaved:
            noise = max(own_noise, sum(fit.variance * (fit.size - 1) for fit in fits) / freedom)
        doubts = [_doubt(before, after, noise, freedom) for before, after in pairwise(fits)]
        # A step could have been found at any place, so all places share the rate of false alarms.
        if max(doubts) < _FALSE_ALARMS / (len(kept) - 1):
            break
        weakest = doubts.index(max(doubts))
        levels[weakest] += levels.pop(weakest + 1)
    return levels


def _median_around(values: list[float], index: int) -> float:
    """It follows a change that lasts as long as the shortest level, and no briefer one."""
    width = 2 * _SHORTEST_LEVEL - 1
    start = max(0, min(index - width // 2, len(values) - width))
    return median_low(values[start : start + width])


def _best_cuts(values: list[float], noise: float, shortest: int) -> list[int]:
    """Optimal partitioning: the least squared error, with a penalty for each level. The cuts include both ends."""
    sums, penalty = [0, *accumulate(value - values[0] for value in values)], 2 * noise * math.log(len(values) + 1)
    best = {0: (0.0, [0])}
    for end in range(shortest, len(values) + 1):
        cost, start = min(
            (cost - (sums[end] - sums[start]) ** 2 / (end - start), start)
            for start, (cost, _) in best.items()
            if end - start >= shortest
        )
        best[end] = cost + penalty, [*best[start][1], end]
    return best[len(values)][1] if len(values) in best else [0, len(values)]


def _doubt(before: Sample, after: Sample, noise: float, freedom: int) -> float:
    """The p-value of a step, plus 1 if it is too small. Slow drift makes many that are within the scatter."""
    step = Estimate(after.mean - before.mean, noise * (1 / before.size + 1 / after.size), freedom)
    return step.p_value + (abs(step.value) < max(SMALLEST_STEP, 2 * math.sqrt(noise)))
