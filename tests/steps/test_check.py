import subprocess
import sys
import zipfile

import pytest

from tests.standins.installation import Installation
from tests.support.lab import Place, wait_until
from tests.support.needs import need, need_root
from tests.support.network import private_network
from tests.support.places import at

SETTING = "net.core.somaxconn"


@at("unprivileged")
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"attach": "system", "duration": 1}, "run `sysctl -w kernel.perf_event_paranoid=0`"),
        ({"command": "./habits", "knobs": {"event": "nonsense"}}, "does not know the event nonsense"),
        ({"command": "./habits", "knobs": {"call-graph": "lbr"}}, "can't be sampled in that way"),
        ({"command": "./habits", "profiler_args": "-m 1024M"}, "may not lock the memory"),
        (
            {"command": "./habits", "setup": {"sysctl": {SETTING: 77}}, "init": "sudo() { false; }"},
            f"administrator run `sysctl -w {SETTING}=77`",
        ),
        ({"command": "./habits", "setup": {"sysctl": {"kernel.absent": 1}}}, "no setting kernel.absent"),
    ],
)
def test_check_names_the_cause(measure, keys, cause):
    assert cause in measure(task="check", status=1, **keys).output


@at("unprivileged")
def test_py_spy_says_that_a_process_is_another_users(lab):
    need_root("to own a process that the user may not read")
    with subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE) as python:
        lab.experiment(profiler="py-spy", attach=python.pid, duration=1)
        assert "Measure as its owner, or as root." in lab.do(status=1).output


def test_check_notes_a_stripped_program_and_a_small_disk(lab, measure):
    subprocess.run([need("strip"), lab.folder / "habits"], check=True)
    notes = "\n".join(measure("./habits", task="check", data_limit="900000GB").document["machines"]["local"]["notes"])
    assert ("is stripped, so only" in notes, "less than the `data-limit`" in notes) == (True, True)


def test_the_bundle_has_versions_drivers_and_logs_but_no_secrets(lab):
    vtune = Installation(lab.root / "intel", 2024)
    lab.environment["OMP_TOKEN"] = "hunter1"
    keys = {"command": "echo hunter$$1 $OMP_TOKEN --password hunter2", "environment": {"API_KEY": "hunter3"}}
    lab.experiment(profiler="vtune", init=[vtune.init, "export DB_SECRET='hunter4 hunter5'"], **keys)
    lab.do()
    vtune.set(always_fails="Error: Failed to connect to PMU reservation service (PAX).")
    with zipfile.ZipFile(lab.folder / lab.do("check", "--bundle", status=1).document["bundle"]) as bundle:
        names, text = bundle.namelist(), "".join(bundle.read(name).decode() for name in bundle.namelist())
    assert all(words in text for words in ("Profiler 2024", "sep5 driver is not loaded", "PAX", "paramiko"))
    assert "runs/001-1/1/profiler.log" in names
    assert not [name for name in names if "raw" in name or "stdout" in name]
    assert not [digit for digit in "12345" if f"hunter{digit}" in text]
    assert "hunter1" not in (lab.result() / "record.json").read_text()


@pytest.fixture
def own_settings():
    """Network settings belong to a namespace, so the machine's own are left alone."""
    need_root("to change a setting")
    need("sysctl")
    with private_network() as enter:
        yield Place(prefix=enter)


@at("own_settings")
@pytest.mark.parametrize("profiler", ["none", "perf"])
def test_a_setting_that_fails_is_blamed_on_setup(measure, profiler):
    output = measure("./habits", profiler=profiler, setup={"sysctl": {SETTING: "many"}}, status=1).output
    assert "`setup` failed" in output
    assert f"administrator run `sysctl -w '{SETTING}=many'`" in output


@at("own_settings")
@pytest.mark.parametrize("end", ["success", "failure", "ctrl-c", "controller killed", "job killed", "guard killed too"])
def test_sysctl_is_restored(lab, end):
    def value():
        return subprocess.run([*lab.place.prefix, need("sysctl"), "-n", SETTING], capture_output=True).stdout

    before = value()
    lab.script("work", 'touch up; until [ -e go ]; do sleep 0.05; done; exit "$(cat go)"')
    lab.experiment(command="./work", setup={"sysctl": {SETTING: 77}})
    controller = lab.start()
    wait_until((lab.folder / "up").exists)
    assert value() == b"77\n" != before

    if end == "ctrl-c":
        controller.send_signal(2)
    elif end == "controller killed":
        controller.kill()
    elif end == "job killed":
        lab.job().kill()
    elif end == "guard killed too":
        lab.job().suspend()
        for process in controller, *lab.job().children(), lab.job():
            process.kill()
        assert value() == b"77\n"
        lab.experiment("other.yaml", command="true")
        lab.do("check", path="other.yaml")
    lab.write("go", "1" if end == "failure" else "0")
    controller.wait()
    wait_until(lambda: value() == before, seconds=10)
