import math
import random

import pytest
from scipy import stats

from pipeline.analysis.statistics import Sample, corrected, critical_t, interval, p_value, relative_change, t_tails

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
    assert p_value(Sample.of(old), Sample.of(new)) == pytest.approx(stats.ttest_ind(old, new, equal_var=False).pvalue)


def test_a_single_value_has_no_interval():
    assert interval([2.5]) == (2.5, 2.5, 2.5)


def test_holms_correction_steps_down_and_keeps_the_order():
    assert corrected([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("ratio", [0.2, 1, 5])
def test_the_interval_of_a_relative_change_covers_it_as_often_as_it_says(ratio):
    chance = random.Random(1)

    def sample(mean, noise, size):
        return Sample.of([chance.gauss(mean, noise * mean) for _ in range(size)])

    found = [relative_change(sample(1, 0.1, 5), sample(ratio, 0.03, 8), 0.9) for _ in range(600)]
    assert math.isclose(sum(low <= ratio - 1 <= high for _, low, high in found) / 600, 0.9, abs_tol=0.035)
