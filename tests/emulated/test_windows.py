"""CPython for Windows as the controller of a real SSH server."""

import json
import re

import pytest

from tests.support.lab import FILE, Place, wait_until
from tests.support.needs import need
from tests.support.windows import windows_controller

pytestmark = [pytest.mark.emulated, pytest.mark.xdist_group("windows"), pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def windows(tmp_path_factory, sshd):
    need("perf")
    with windows_controller(tmp_path_factory.mktemp("windows"), sshd) as place:
        yield place


@pytest.fixture(autouse=True)
def on_windows(lab, windows):
    lab.place = windows


def check_out(lab):
    """Leaves the files as git does on Windows."""
    for file in lab.folder.iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
        file.chmod(0o644)


def printed(lab, *arguments):
    done = lab.call(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_perf_experiment_with_crlf_scripts_survives_a_kill(lab):
    (signs := lab.root / "signs").mkdir()
    signs.chmod(0o777)
    lab.program("split.c")
    lab.write("build.sh", "cc -O2 -g split.c \\\n    -o split\n")
    lab.script("start", 'echo >>"$1/started"\nuntil [ -e "$1/go" ]; do sleep 0.05; done\nexec ./split 0.5')
    files = ["split.c", "build.sh", "start"]
    lab.experiment(profiler="perf", files=files, build="sh build.sh", command=["./start", str(signs)], repeat=2)
    check_out(lab)
    controller = lab.start()
    wait_until(lambda: (signs / "started").exists() or controller.poll() is not None, seconds=300)
    assert controller.poll() is None, controller.communicate()
    controller.kill()
    controller.communicate()
    (signs / "go").touch()

    outcome = lab.do()
    assert [(run["status"], run["attempt"]) for run in outcome.runs] == [("ok", 1)] * 2
    assert (signs / "started").read_text() == "\n\n"
    assert [run["functions"][0]["name"] for run in outcome.runs] == ["leaf"] * 2
    assert (lab.result() / "report.html").exists()
    assert not lab.result(2).exists()


def test_results_are_shown_compared_exported_and_imported(lab):
    lab.compile("split.c")
    lab.experiment(profiler="perf", files=["app"], command="./app 0.2", repeat=2)
    for _ in range(3):
        lab.do()
    assert "for (long step" in printed(lab, "show", FILE, "--source", "leaf")
    assert "Compared the wall time" in printed(lab, "compare", r"results\trial\001", r"results\trial\002")
    assert re.search("[▁-█]{3}", printed(lab, "history", FILE))
    for kind in "pprof", "folded", "speedscope":
        printed(lab, "export", FILE, "--format", kind, "--output", kind)
        assert json.loads(lab.call("import", kind, "--json").stdout)["runs"][0]["functions"][0]["name"] == "leaf"

    lab.place = Place()
    assert "for (long step" in printed(lab, "show", FILE, "--source", "leaf")


def test_outputs_get_names_that_windows_can_hold(lab):
    lab.script("app", "for name in 12:30 'a?' b B; do echo $name >$name.txt; done")
    lab.experiment(files=["app"], command="./app", outputs=["*.txt"])
    kept = (lab.result() / "runs/001-1/1/outputs" / name for name in lab.do().runs[0]["outputs"])
    assert sorted(file.read_text() for file in kept) == ["12:30\n", "B\n", "a?\n", "b\n"]


def test_only_another_machine_can_be_measured(lab):
    lab.experiment(machine="local", command="true")
    for call in ["run", FILE], ["record", "--", "true"]:
        done = lab.call(*call)
        assert (done.returncode, "runs Windows, and the measured machine must run Linux" in done.stderr) == (2, True)
    options = "--set", "machine=bench", "--set", "profiler=none", "--set", f"scratch={lab.scratch}"
    assert "Linux\n" in printed(lab, "record", *options, "--", "uname")
