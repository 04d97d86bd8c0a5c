import subprocess

import pytest

from pipeline.jobs.calls import library
from tests.support.needs import need


@pytest.mark.parametrize("shell", [["sh"], ["bash"], ["busybox", "sh"]], ids=" ".join)
def test_an_alarm_that_is_cleared_at_once_leaves_no_sleeper(shell):
    """One that stayed would keep the output open, as it would an MPI launcher's."""
    need(shell[0])
    loop = """for round in $(seq 400); do
        set_alarm 30 echo rang
        pause=$((round % 80 * 3)); while [ $((pause -= 1)) -gt 0 ]; do :; done
        clear_alarm "$pp_alarm"
    done; set_alarm 0.01 echo last; wait"""
    done = subprocess.run([*shell, "-c", library({}) + loop], capture_output=True, text=True, timeout=25)
    assert done.stdout == "last\n"
