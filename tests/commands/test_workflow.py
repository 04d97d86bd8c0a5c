"""The steps of the generated workflow's gate, as a runner runs them."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.lab import PERFPLAN
from tests.support.needs import need
from tests.support.places import variant
from tests.support.repository import commit, write

# The programs wait, since a busy machine changes that least.
C = {
    "src/app.c": "#include <unistd.h>\nint main(void) { return usleep(1000 * 100); }\n",
    "Makefile": "app: src/app.c\n\tcc -o app src/app.c\n",
    "profiles/example.yaml": "build: make -C ..\ncommand: ../app\n",
}
PYTHON = {
    "src/pkg/__init__.py": "import time\ndef work(): time.sleep(0.001 * 100)\n",
    "profiles/example.py": "import pkg\npkg.work()\n",
    "profiles/example.yaml": "command: python3 -S example.py\nenvironment: {PYTHONPATH: ../src}\n",
}


def gate(lab, base):
    """Gives the first status that is not 0, and the job's summary. `sudo` and `pip` only note their arguments."""
    tools, summary = lab.root / "tools", lab.root / "summary"
    write(tools, dict.fromkeys(["sudo", "pip"], f'#!/bin/sh\necho "$*" >>"{lab.root}/asked"\n'))
    summary.write_text("")
    job = yaml.safe_load((lab.folder / ".github/workflows/experiments.yml").read_text())["jobs"]["gate"]
    environment = lab.environment | {
        "PATH": f"{tools}:{Path(PERFPLAN).parent}:{os.environ['PATH']}",
        "BASE": base,
        "EXPERIMENT": job["strategy"]["matrix"]["experiment"][0],
        "GITHUB_STEP_SUMMARY": str(summary),
        "XDG_CACHE_HOME": str(lab.scratch),
    }
    scripts = (["bash", "-eo", "pipefail", "-c", step["run"]] for step in job["steps"] if "run" in step)
    statuses = (subprocess.run(script, cwd=lab.folder, env=environment).returncode for script in scripts)
    return next(filter(None, statuses), 0), summary.read_text()


@pytest.mark.parametrize("files", [C, variant(PYTHON)], ids=["c", "python"])
@pytest.mark.variant
def test_a_slowdown_fails_the_gate_and_a_text_file_passes(lab, files):
    need("make")
    write(lab.folder, files)
    with (lab.folder / "profiles/example.yaml").open("a") as experiment:
        experiment.write("profiler: none\nrepeat: 5\ncompare: {fail-above: 10%}\n")
    subprocess.run([PERFPLAN, "init"], cwd=lab.folder, check=True)
    base = commit(lab.folder, {})
    commit(lab.folder, {"notes.txt": "Only words."})
    assert gate(lab, base)[0] == 0
    source = next(iter(files))
    commit(lab.folder, {source: files[source].replace("* 100", "* 400")})
    status, comment = gate(lab, base)
    assert status == 3
    assert "slower" in comment
    assert "kernel.perf_event_paranoid=1" in (lab.root / "asked").read_text()
