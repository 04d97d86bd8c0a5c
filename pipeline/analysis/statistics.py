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
    def of(cls, values: Sequence[float], resolution: float = 0) -> "Sample":
        """Values that agree to within their `resolution` are not taken to be more exact than that."""
        mean = math.fsum(values) / len(values)
        variance = math.fsum((value - mean) ** 2 for value in values) / max(len(values) - 1, 1)
        return cls(len(values), mean, max(variance, resolution**2))

    def relative(self) -> "Sample":
        """On the scale of logarithms, to first order. The mean must be positive."""
        return Sample(self.size, math.log(self.mean), self.variance / self.mean**2)


def interval(values: Sequence[float], confidence: float = 0.95) -> Interval:
    """The mean and its confidence interval. A single value has none, and is given three times."""
    size, mean, variance = Sample.of(values)
    reach = critical_t(confidence, size - 1) * math.sqrt(variance / size) if size > 1 else 0
    return Interval(mean, mean - reach, mean + reach)


def relative_change(old: Sample, new: Sample, confidence: float) -> Interval:
    """`new / old - 1`, with Welch's interval for the logarithm of that ratio, which allows for the noise in both."""
    error, freedom = _welch(old.relative(), new.relative())
    ratio, factor = new.mean / old.mean, math.exp(critical_t(confidence, freedom) * error)
    return Interval(ratio - 1, ratio / factor - 1, ratio * factor - 1)


def p_value(old: Sample, new: Sample) -> float:
    """Of Welch's two-sided test that the means are equal."""
    error, freedom = _welch(old, new)
    return t_tails((new.mean - old.mean) / error, freedom) if error else float(old.mean == new.mean)


def corrected(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the chance of any false alarm among all of the tests stays below the level asked of each."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[place]))
    return adjusted


def repetitions_to_resolve(old: Sample, new: Sample, change: float, confidence: float) -> int:
    """How many of each would, four times in five, tell a relative `change` from none."""
    spread = (old.relative().variance + new.relative().variance) / math.log1p(change) ** 2

    def needed(freedom: float) -> float:
        return spread * (critical_t(confidence, freedom) + _Z_OF_80_PERCENT) ** 2

    fewest = max(min(old.size, new.size) + 1, math.ceil(needed(1e4)))
    return next(size for size in count(fewest) if size >= needed(min(2 * size - 2, 1e4)))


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


def _welch(old: Sample, new: Sample) -> tuple[float, float]:
    """The standard error of the difference, and its degrees of freedom."""
    first, second = old.variance / old.size, new.variance / new.size
    share = first / (first + second) if first else 0
    return math.sqrt(first + second), 1 / (share**2 / (old.size - 1) + (1 - share) ** 2 / (new.size - 1))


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
