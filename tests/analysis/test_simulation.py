"""The rates that docs/reference/comparing.md states: 5% noise, 10 repetitions, 50 functions. `-s -n0` prints them."""

import os
import random

import pytest

from pipeline.analysis.comparison.compare import compare_runs
from pipeline.experiment.sections import Compare
from pipeline.profile.model import Function, Profile
from tests.analysis.sides import runs

GATE = Compare.model_validate({"fail-above": "5%"})
SCALE = int(os.environ.get("SIMULATION_SCALE", 1))
STACKS = [(Function("main", "app"), Function(f"f{number}", "app")) for number in range(49)]
COSTS = [0.2 + 5 / rank for rank in range(1, 50)]


def noisy_runs(chance, factor=1):
    return [run for run, _ in runs([chance.gauss(1, 0.05) for _ in range(10)], factor)]


def noisy_profiles(chance, costs):
    def profile_of(run):
        weights = {stack: cost * chance.gauss(1, 0.05) for stack, cost in zip(STACKS, costs, strict=True)}
        made = Profile(samples=round(1000 * sum(weights.values())))
        for stack, weight in weights.items():
            made.add(stack, weight)
        return made

    return profile_of


def rate(what, trials, happens):
    chance = random.Random(1)
    found = sum(happens(chance) for _ in range(trials * SCALE)) / (trials * SCALE)
    print(f"\n{what}: {found:.2%} of {trials * SCALE} trials")
    return found


@pytest.mark.parametrize(("factor", "trials", "least", "most"), [(1, 1000, 0, 0.0099), (1.2, 300, 0.951, 1)])
def test_the_gate_passes_identical_programs_and_catches_a_slowdown(factor, trials, least, most):
    def trips(chance):
        return compare_runs(noisy_runs(chance), noisy_runs(chance, factor), gate=GATE)[0].regression

    assert least <= rate(f"the gate trips at {factor} times the time", trials, trips) <= most


def functions(chance, costs):
    profiles = noisy_profiles(chance, COSTS), noisy_profiles(chance, costs)
    return compare_runs(noisy_runs(chance), noisy_runs(chance), *profiles)[0].functions


def test_identical_programs_rarely_have_any_function_flagged():
    def flags(chance):
        return any(function.significant for function in functions(chance, COSTS))

    assert rate("any function is flagged", 120, flags) < 0.05


def test_a_small_function_that_is_slower_by_a_fifth_is_named_first():
    def names_it(chance):
        first = functions(chance, [cost * (1.2 if number == 40 else 1) for number, cost in enumerate(COSTS)])[0]
        return first.name == "f40" and first.significant

    assert rate("the slower function is first", 50, names_it) > 0.9


def test_identical_programs_on_a_busy_machine_are_rarely_slower_or_faster():
    def disturbed(chance):
        """Other work holds up two runs of five, by up to four times their length."""
        times = [chance.gauss(1, 0.02) + (chance.random() < 0.4) * chance.uniform(0, 4) for _ in range(10)]
        return [run for run, _ in runs(times)]

    def changes(chance):
        return compare_runs(disturbed(chance), disturbed(chance), gate=GATE)[0].verdict in ("slower", "faster")

    assert rate("a busy machine gives a verdict of change", 500, changes) < 0.025
