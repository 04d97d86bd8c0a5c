import os
import subprocess

import pytest

from pipeline.jobs.calls import library
from tests.support.needs import need


@pytest.mark.parametrize("shell", [["sh"], ["bash"], ["busybox", "sh"]], ids=" ".join)
def test_the_lock_has_one_holder_at_a_time_even_when_holders_die(tmp_path, shell):
    need(shell[0])
    script = tmp_path / "contend.sh"
    script.write_text(
        library({})
        + 'take_lock "mark-$$/" test; echo in >>log; sleep 0.02; echo out >>log\n'
        + '[ "$1" = 1 ] || kill -KILL $$; release_lock'
    )
    environment = os.environ | {"PERFPLAN_RUNTIME_DIR": str(tmp_path)}
    contenders = [
        subprocess.Popen([*shell, script, str(number % 2)], cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL)
        for number in range(12)
    ]
    for contender in contenders:
        contender.wait()
    assert (tmp_path / "log").read_text().split() == ["in", "out"] * 12
