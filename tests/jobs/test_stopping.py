"""It always stops, and leaves no process."""

import signal

import pytest

from tests.support.lab import wait_until
from tests.support.places import everywhere

pytestmark = everywhere


@pytest.fixture(autouse=True)
def stubborn_program(lab):
    """A wrapper whose children ignore TERM, and leave its session and its environment."""
    lab.script("stubborn", "trap '' TERM INT HUP; touch \"${1:-up}\"; while :; do sleep 1; done")
    lab.script("wrapper", "(setsid ./stubborn &); (env -i ./stubborn &); ./stubborn; true")


def test_ctrl_c(lab):
    lab.experiment(command="./wrapper", repeat=2)
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, status=130)
    assert lab.survivors() == []
    assert lab.do("status").statuses == ["pending", "pending"]


def test_ctrl_c_during_the_check(lab):
    lab.experiment(init=f"'{lab.folder}/stubborn' '{lab.folder}/up'", command="true")
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, status=130)
    assert lab.survivors() == []


def test_duration_is_a_success(lab):
    lab.experiment(command="./wrapper", duration=0.3, after="touch tidied")
    [run] = lab.do().runs
    assert (run["status"], run["cut"], run["exit_code"]) == ("ok", True, None)
    assert lab.survivors() == []
    assert (lab.folder / "tidied").exists()


def test_timeout_is_a_failure_wherever_it_hangs(lab):
    lab.experiment(
        command="${{ hang.program }}",
        before="${{ hang.before }}",
        timeout=0.5,
        matrix={
            "hang": {"a": {"program": "./wrapper", "before": "true"}, "b": {"program": "true", "before": "./wrapper"}}
        },
    )
    outcome = lab.do(status=1)
    assert outcome.codes == ["timeout", "timeout"]
    assert "`before` was still running after 0.5 s" in outcome.output
    assert lab.survivors() == []
