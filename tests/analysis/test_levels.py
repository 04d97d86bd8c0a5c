"""Steps in simulated series. Results drift by 3%, of which their five repetitions show only a seventh."""

import random

import pytest

from pipeline.analysis.levels import find_levels
from pipeline.analysis.statistics import Sample

TRIALS = 300


def simulate(rng, means, *, drift=0.03, spikes=0.0, memory=0.0):
    samples, offset = [], rng.gauss(0, drift)
    for mean in means:
        offset = memory * offset + rng.gauss(0, drift * (1 - memory**2) ** 0.5)
        level = mean * (1 + offset) * (1.4 if rng.random() < spikes else 1)
        samples.append(Sample.of([level * rng.gauss(1, 0.01) for _ in range(5)]))
    return samples


def rate(holds, means, *, interleaved=False, **noise):
    rng = random.Random(1)
    found = (find_levels(simulate(rng, means, **noise), interleaved=interleaved) for _ in range(TRIALS))
    share = sum(map(holds, found)) / TRIALS
    print(f"{len(means)} points, {noise}: {share:.1%}")
    return share


@pytest.mark.parametrize(
    ("size", "noise", "most"),
    [(8, {}, 0.01), (20, {}, 0.01), (50, {}, 0.01), (50, {"spikes": 0.05}, 0.03), (50, {"memory": 0.5}, 0.2)],
)
def test_a_flat_series_rarely_has_a_step(size, noise, most):
    assert rate(lambda levels: len(levels) > 1, [1] * size, **noise) <= most


@pytest.mark.parametrize(("factor", "side", "least"), [(1.1, 10, 0.8), (1.2, 10, 0.95), (1.2, 4, 0.5)])
def test_a_step_is_found_at_its_place(factor, side, least):
    means = [1] * side + [factor] * side
    assert rate(lambda levels: len(levels) == 2 and abs(levels[1][0] - side) <= 1, means) >= least


def test_the_latest_point_stands_out_only_when_it_is_far_off():
    assert rate(lambda levels: levels[-1][-1] != 19, [1] * 20) <= 0.02
    assert rate(lambda levels: len(levels) == 1 and levels[-1][-1] != 19, [1] * 19 + [1.3]) >= 0.95


def test_interleaved_revisions_go_by_their_repetitions():
    assert rate(lambda levels: len(levels) > 1, [1] * 3, interleaved=True, drift=0) <= 0.01
    assert rate(lambda levels: levels == [[0], [1, 2]], [1, 1.05, 1.05], interleaved=True, drift=0) >= 0.95


@pytest.mark.parametrize(
    ("means", "levels"),
    [
        ([], []),
        ([1, 2], [[0, 1]]),
        ([1, 1, 2], [[0, 1]]),
        ([1, 1, 1, 2, 1, 1, 1], [[0, 1, 2, 4, 5, 6]]),
        ([1, 1, 1, 2, 2, 2, 1, 1, 1], [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ([1, 1, 1, 1.01, 1.01, 1.01], [[0, 1, 2, 3, 4, 5]]),
    ],
)
def test_exact_values(means, levels):
    assert find_levels([Sample.of([mean]) for mean in means]) == levels
