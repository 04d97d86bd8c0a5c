"""Student's t and what rests on it. Every `run` ends here, and importing SciPy would take longer than the rest."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

_Z_OF_80_PERCENT = 0.8416


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


class Sample(NamedTuple):
    """Repeated measurements of one thing."""

    size: int
    mean: float
    variance: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Sample":
        mean = math.fsum(values) / len(values)
        return cls(len(values), mean, math.fsum((value - mean) ** 2 for value in values) / max(len(values) - 1, 1))


class Estimate(NamedTuple):
    value: float
    variance: float
    freedom: float

    @property
    def p_value(self) -> float:
        """Of the two-sided test that it is zero."""
        return t_tails(self.value / math.sqrt(self.variance), self.freedom) if self.variance else float(not self.value)

    def interval(self, confidence: float) -> Interval:
        reach = critical_t(confidence, self.freedom) * math.sqrt(self.variance)
        return Interval(self.value, self.value - reach, self.value + reach)


def interval(values: Sequence[float], confidence: float = 0.95) -> Interval:
    """The mean and its confidence interval. A single value has none, and is given three times."""
    size, mean, variance = Sample.of(values)
    reach = critical_t(confidence, size - 1) * math.sqrt(variance / size) if size > 1 else 0
    return Interval(mean, mean - reach, mean + reach)


def difference_of_means(old: Sequence[float], new: Sequence[float], *, paired: bool = False) -> Estimate:
    """Welch's, or for pairs that of their differences, in which whatever drifted alike in both cancels."""
    if paired:
        size, mean, variance = Sample.of([after - before for before, after in zip(old, new, strict=True)])
        return Estimate(mean, variance / size, size - 1)
    before, after = Sample.of(old), Sample.of(new)
    first, second = before.variance / before.size, after.variance / after.size
    share = first / (first + second) if first else 0
    freedom = 1 / (share**2 / (before.size - 1) + (1 - share) ** 2 / (after.size - 1))
    return Estimate(after.mean - before.mean, first + second, freedom)


def log_ratio(old: Sequence[float], new: Sequence[float], *, paired: bool = False, resolution: float = 0) -> Estimate:
    """The logarithm of the ratio of the means, to first order. No value is more exact than `resolution`."""
    means = [Sample.of(side).mean for side in (old, new)]
    scaled = ([value / mean for value in side] for side, mean in zip((old, new), means, strict=True))
    _, variance, freedom = difference_of_means(*scaled, paired=paired)
    least = sum((resolution / mean) ** 2 / len(side) for side, mean in zip((old, new), means, strict=True))
    return Estimate(math.log(means[1] / means[0]), max(variance, least), freedom)


def weighted_median(pairs: Sequence[tuple[float, float]]) -> float:
    """Each pair is a value and its weight."""
    left = sum(weight for _, weight in pairs) / 2
    return next((value for value, weight in sorted(pairs) if (left := left - weight) <= 0), 0)


def repetitions_to_resolve(estimate: Estimate, size: int, change: float, confidence: float) -> int:
    """How many of each would, four times in five, tell a relative `change` from none, if `size` gave this estimate."""
    spread = estimate.variance * size / math.log1p(change) ** 2

    def needed(freedom: float) -> float:
        return spread * (critical_t(confidence, freedom) + _Z_OF_80_PERCENT) ** 2

    fewest = max(size + 1, math.ceil(needed(1e4)))
    return next(more for more in count(fewest) if more >= needed(min(estimate.freedom * (more - 1) / (size - 1), 1e4)))


def t_tails(t: float, freedom: float) -> float:
    """The chance that Student's t lies further from zero than this."""
    return _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t))


@lru_cache(maxsize=1024)
def critical_t(confidence: float, freedom: float) -> float:
    low, high = 1e-6, 1e9
    while high > low * (1 + 1e-9):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if t_tails(middle, freedom) > 1 - confidence else (low, middle)
    return high


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Regularized, by its continued fraction and Lentz's method."""
    if not 0 < x < 1:
        return x
    if x > (a + 1) / (a + b + 2) + 1e-12:
        return 1 - _incomplete_beta(b, a, 1 - x)
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 1000):
        m = step // 2
        term = (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) * x / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-13:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)
