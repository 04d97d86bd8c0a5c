import math
import random

import pytest
from scipy import stats

from pipeline.analysis.statistics import critical_t, difference_of_means, interval, log_ratio, t_tails

FREEDOMS = [1, 1.37, 2, 4.5, 18, 200, 10_000]


@pytest.mark.parametrize("freedom", FREEDOMS)
def test_students_t_agrees_with_scipy(freedom):
    for t in 0, 0.001, 0.5, 1, 1.7, -2.5, 6, 30:
        assert t_tails(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), rel=1e-7, abs=0)
    for confidence in 0.5, 0.95, 0.99, 0.9999:
        assert critical_t(confidence, freedom) == pytest.approx(stats.t.ppf((1 + confidence) / 2, freedom), rel=1e-7)


def test_intervals_and_welchs_test_agree_with_scipy():
    old, new = [1.0, 1.2, 0.9], [1.4, 1.1, 1.9, 1.6, 1.5]
    assert interval(new, 0.9)[1:] == pytest.approx(stats.ttest_1samp(new, 0).confidence_interval(0.9))
    assert difference_of_means(old, new).p_value == pytest.approx(stats.ttest_ind(old, new, equal_var=False).pvalue)
    assert difference_of_means(old, new[:3], paired=True).p_value == pytest.approx(stats.ttest_rel(old, new[:3]).pvalue)


def test_a_single_value_has_no_interval():
    assert interval([2.5]) == (2.5, 2.5, 2.5)


@pytest.mark.parametrize("ratio", [0.2, 1, 5])
def test_the_interval_of_a_relative_change_covers_it_as_often_as_it_says(ratio):
    chance = random.Random(1)

    def sample(mean, noise, size):
        return [chance.gauss(mean, noise * mean) for _ in range(size)]

    found = [log_ratio(sample(1, 0.1, 5), sample(ratio, 0.03, 8)).interval(0.9) for _ in range(600)]
    assert math.isclose(sum(low <= math.log(ratio) <= high for _, low, high in found) / 600, 0.9, abs_tol=0.035)
