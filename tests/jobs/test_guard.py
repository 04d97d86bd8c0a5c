import os
import subprocess

import pytest

from pipeline.jobs.calls import job_files
from tests.support.needs import need


@pytest.mark.parametrize("shell", [["sh"], ["bash"], ["busybox", "sh"]], ids=" ".join)
def test_a_job_that_is_killed_as_it_starts_its_guard_leaves_no_lock(tmp_path, shell):
    need(shell[0])
    files = job_files({"scratch_dir": str(tmp_path), "job": str(tmp_path), "id": "1", "label": "test"}, {})
    starts_guard = next(line for line in files["bin/job.sh"].splitlines() if "guard.sh" in line)
    files["bin/job.sh"] = files["bin/job.sh"].replace(starts_guard, f"{starts_guard}\nkill -KILL $$")
    (tmp_path / "bin").mkdir()
    for name, text in (files | {"queue": ""}).items():
        (tmp_path / name).write_text(text)
    os.mkfifo(tmp_path / "lifeline.fifo")
    environment = os.environ | {"PERFPLAN_RUNTIME_DIR": str(tmp_path / "locks"), "PERFPLAN_TREE": f"{tmp_path.name}/"}
    # The guard shares the error output, so this waits for it too.
    done = subprocess.run([*shell, tmp_path / "bin/job.sh"], env=environment, capture_output=True, timeout=30)
    assert (done.returncode, list((tmp_path / "locks").iterdir())) == (-9, [])
