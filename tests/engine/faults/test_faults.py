import pytest

from tests.engine.faults import trials
from tests.support.places import variant

pytestmark = pytest.mark.xdist_group("faults")


@pytest.fixture(scope="module")
def ground(commons):
    with trials.ground(commons / "faults") as ground:
        yield ground


def is_usual(fault, way):
    """Each fault comes locally, or if it needs a link, with one client."""
    return way == "local" or (way == "fabric" and fault in trials.LINK_FAULTS)


SEEDS = [seed if is_usual(*kind) else variant(seed) for seed, kind in enumerate(trials.KINDS)]


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: ", ".join(trials.KINDS[seed]))
def test_the_same_command_finishes_the_result_and_leaves_nothing(ground, seed):
    *_, repeats = trials.run_trial(ground, seed)
    assert repeats <= 2
