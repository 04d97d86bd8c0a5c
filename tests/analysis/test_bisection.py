"""The search, with real verdicts, on a simulated machine. `-s -n0` prints the rates of docs/reference/bisect.md."""

import math
import os
import random
from datetime import UTC, datetime

import pytest

from pipeline.analysis.bisection import Broken, Span, search, signals_of
from pipeline.analysis.comparison.compare import compare_runs
from pipeline.experiment.sections import Compare
from pipeline.store.summary import RunSummary
from tests.analysis.sides import profile

GATE = Compare.model_validate({"fail-above": "5%"})
SCALE = int(os.environ.get("SIMULATION_SCALE", 1))
ROUNDS = 5, 8, 12, 18, 27, 40


class Machine:
    """Five equal functions. `steps` has, for a commit, the function that it changes and the factor.

    The noise, at 1, is 20% from one pair of runs to the next, 5% for a run, 5% for a function, and 15% of waiting.
    """

    def __init__(self, seed, steps, broken=(), noise=1):
        self.chance, self.steps, self.broken, self.noise = random.Random(seed), steps, broken, noise
        self.pairs, self.profiles = {}, {}

    def scatter(self, size):
        return math.exp(self.chance.gauss(0, size * self.noise))

    def run(self, place, repetition, drift):
        if place in self.broken:
            raise Broken(place, "It does not build.")
        speed, name = drift * self.scatter(0.05), str(len(self.profiles))
        weights = {function: 0.2 * speed * self.scatter(0.05) for function in "abcde"}
        for function, factor in (step for first, step in self.steps.items() if first <= place):
            weights[function] *= factor
        self.profiles[name], used = profile(weights), sum(weights.values())
        times = {
            "cpu_time": used,
            "elapsed": used * self.scatter(0.15),
            "started": datetime.fromtimestamp(int(name), UTC),
        }
        return RunSummary(
            name=name, repetition=repetition, machine="m", status="ok", profiler="perf", params={}, **times
        )

    def profile_of(self, run):
        return self.profiles[run.name]

    def sides(self, old, new, size):
        pairs = self.pairs.setdefault((old, new), [])
        while len(pairs) < size:
            drift = self.scatter(0.2)
            pairs.append([self.run(place, len(pairs) + 1, drift) for place in (old, new)])
        return [list(side) for side in zip(*pairs[:size], strict=True)]

    def compare(self, old, new, *, thorough):
        rounds = ROUNDS if thorough else ROUNDS[:1]
        for size in rounds:
            sides = self.sides(old, new, size)
            [case] = compare_runs(*sides, self.profile_of, self.profile_of, GATE, interleaved=True, looks=len(rounds))
            if case.verdict != "inconclusive":
                break
        return Span(old, new, case, signals_of(case, *sides, self.profile_of))

    def probe(self, span, place, pairs):
        return signals_of(span.case, *self.sides(span.old, place, pairs), self.profile_of)


def steps(machine, last=32):
    return [(step.old, step.new, step.functions[:1]) for step in search(machine, last, GATE.fail_above).steps]


def test_a_small_step_is_found_in_noise():
    culprits = [random.Random(seed).randint(1, 32) for seed in range(40 * SCALE)]
    machines = {Machine(seed, {culprit: ("c", 1.3)}): culprit for seed, culprit in enumerate(culprits)}
    right = sum(steps(machine)[:1] == [(culprit - 1, culprit, ["c"])] for machine, culprit in machines.items())
    runs = sum(len(machine.profiles) for machine in machines) / len(machines)
    print(f"\nright in {right} of {len(machines)}, with {runs:.0f} runs each")
    assert right >= 0.95 * len(machines)
    assert runs < 120


def test_no_step_is_made_up():
    assert not any(steps(Machine(seed, {})) for seed in range(10))


@pytest.mark.parametrize("second", ["a", "b"])
def test_two_steps(second):
    machine = Machine(0, {7: ("a", 1.5), 20: (second, 1.5)}, noise=0.3)
    assert steps(machine) == [(6, 7, ["a"]), (19, 20, [second])]


def test_a_wrong_turn_is_made_good():
    class Misleading(Machine):
        def probe(self, span, place, pairs):
            return super().probe(span, 32 if place == 16 else place, pairs)

    assert steps(Misleading(0, {25: ("a", 1.5)}, noise=0.3)) == [(24, 25, ["a"])]


def test_a_creeping_slowdown_is_no_step():
    found = search(Machine(0, dict.fromkeys(range(1, 33), ("a", 1.02)), noise=0.05), 32, None)
    assert (found.is_searched, found.steps) == (True, [])


@pytest.mark.parametrize(("culprit", "old", "new"), [(5, 4, 5), (14, 11, 20), (20, 11, 20), (21, 20, 21)])
def test_broken_commits_widen_only_a_step_that_touches_them(culprit, old, new):
    assert steps(Machine(0, {culprit: ("a", 1.5)}, range(12, 20), noise=0.3)) == [(old, new, ["a"])]


def test_a_long_history_takes_few_probes():
    machine = Machine(0, {613: ("a", 1.5)}, range(400, 600), noise=0.3)
    assert steps(machine, 1000) == [(612, 613, ["a"])]
    assert len(machine.pairs) < 25
