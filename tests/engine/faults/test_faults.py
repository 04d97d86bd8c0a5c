import pytest

from tests.engine.faults.ground import ground as make_ground
from tests.engine.faults.scenarios import SCENARIOS
from tests.engine.faults.trials import FAULTS, Kind, run_trial
from tests.support.places import variant

pytestmark = pytest.mark.xdist_group("faults")

SEEDS = {str(Kind.of(seed)): seed for seed in range(len(SCENARIOS) * len(FAULTS))}
USUAL = [
    "Matrix, kill the job, local",
    "Revisions, cut the link, fabric",
    "RepeatAuto, fill the disk, local",
    "Region, damage a fetched file, local",
    "Mpi, edit a file, local",
    "Revisions, kill the controller, local",
]
FURTHER = [str(Kind.of(seed)) for seed in range(len(FAULTS))]
"""Each fault on each way, and each scenario."""


@pytest.fixture(scope="module")
def ground(commons):
    with make_ground(commons / "faults") as ground:
        yield ground


@pytest.mark.parametrize("kind", [*USUAL, *(variant(kind) for kind in FURTHER if kind not in USUAL)])
def test_the_same_command_finishes_the_result_and_leaves_nothing(ground, kind):
    _, repeats = run_trial(ground, SEEDS[kind])
    assert repeats <= 2
