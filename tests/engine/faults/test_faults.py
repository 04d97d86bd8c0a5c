import pytest

from tests.engine.faults import trials

pytestmark = pytest.mark.xdist_group("faults")


@pytest.fixture(scope="module")
def ground(commons):
    with trials.ground(commons / "faults") as ground:
        yield ground


@pytest.mark.parametrize("seed", range(len(trials.KINDS)), ids=lambda seed: ", ".join(trials.KINDS[seed]))
def test_the_same_command_finishes_the_result_and_leaves_nothing(ground, seed):
    *_, repeats = trials.run_trial(ground, seed)
    assert repeats <= 2
