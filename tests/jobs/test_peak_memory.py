import os
import subprocess

import pytest

from tests.support.lab import Place
from tests.support.needs import need
from tests.support.places import at


def by_gnu_time(lab, *command):
    said = subprocess.run([need("time"), "-f", "%M", *command], cwd=lab.folder, capture_output=True, check=True)
    return pytest.approx(1024 * int(said.stderr), rel=0.05)


def without(folder, *names):
    folder.mkdir()
    for name in (name for name in os.listdir("/usr/bin") if not name.startswith(names)):  # noqa: PTH208
        (folder / name).symlink_to(f"/usr/bin/{name}")
    return Place(environment={"PATH": str(folder)})


@pytest.fixture
def python_alone(tmp_path):
    return without(tmp_path / "bin", "perl")


@pytest.fixture
def time_alone(tmp_path):
    return without(tmp_path / "bin", "perl", "python")


@at("unprivileged", "python_alone", "time_alone", "busybox")
def test_the_peak_is_gnu_times_by_every_means_and_leaves_the_status_alone(lab):
    lab.compile("hoard.c", "-static")
    lab.script("wrapper", './app 20; [ "$1" != crash ] || kill -SEGV $$; exit "$1"')
    lab.experiment(command="./wrapper ${{ end }}", matrix={"end": ["0", "7", "crash"]}, before="./app 60")
    outcome = lab.do(status=1)
    assert [run["exit_code"] for run in outcome.runs] == [0, 7, 139]
    assert [run["peak_memory"] for run in outcome.runs] == [by_gnu_time(lab, "./app", "20")] * 3
    assert "peak memory" in outcome.output


def test_the_profilers_own_memory_is_left_out(lab):
    need("perf")
    lab.compile("hoard.c")
    lab.experiment(command="./app 6", profiler="perf")
    [run] = lab.do(status=None).runs
    assert 7.5e6 < run["peak_memory"] < 10e6


@at("local", "busybox")
def test_a_wrapped_program_that_is_cut_has_its_peak(lab):
    lab.compile("hoard.c", "-static")
    lab.script("wrapper", "./app 20 wait; true")
    lab.experiment(command="./wrapper", duration=1)
    [run] = lab.do().runs
    assert (run["cut"], run["peak_memory"]) == (True, by_gnu_time(lab, "./app", "20"))
