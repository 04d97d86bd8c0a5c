"""A Xeon Phi: BusyBox behind dropbear plays the card, and stand-ins play VTune and MPSS."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.standins.installation import Installation
from tests.support.lab import wait_until
from tests.support.places import at, variant
from tests.support.servers import ORDINARY_UID, busybox_server

EXAMPLES = Path(__file__).parents[3] / "profiles"
CURE = {"driver": "if-needed", "restart-mpss": "if-needed"}


@pytest.fixture
def phi(lab):
    (unshared := lab.root / "unshared").mkdir()
    with busybox_server(lab.root / "card", unshared, own_processes=True) as card:
        installation = Installation(lab.root / "intel", 2015)
        installation.add_card(card)
        if lab.place.settings:
            os.chown(card.folder / "id", ORDINARY_UID, -1)
        lab.script("matrix", 'echo "$1 $LD_LIBRARY_PATH $(readlink /proc/$$/exe)"; exit "${2:-0}"')
        yield installation


def describe(lab, phi, **keys):
    defaults = {
        "target": "mic-native:0",
        "analysis": "advanced-hotspots",
        "files": ["matrix"],
        "command": "./matrix 800",
    }
    lab.experiment(**{"profiler": "auto", "init": phi.init} | defaults | keys)


def on_card(phi, script):
    command = ["ssh", "-F", phi.card_config, "mic0", script]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout


@at(variant("local"), "fabric")
def test_files_and_environment_reach_the_card(lab, phi):
    describe(lab, phi, environment={"LD_LIBRARY_PATH": "$HOME/mic lib:$LD_LIBRARY_PATH"})
    assert lab.do().statuses == ["ok"]
    assert lab.do("logs").document["001-1"]["stdout"] == "800 /root/mic lib /bin/busybox\n"
    assert all("-target-system=mic-native:0 " in call for call in phi.calls("amplxe-cl -collect"))
    assert phi.as_root() == []
    lab.do("clean")
    assert list(phi.card_root.glob("tmp/perfplan-[0-9]*/*")) == []


@pytest.mark.variant
def test_mpi_from_the_host_finds_the_files_on_the_card(lab, phi):
    lab.script("bin/mpirun", 'shift 3; card=$1; shift; exec ssh "$card" "cd \'$PWD\' && $*"')
    (phi.card_root / "bin/pmi_proxy").symlink_to("busybox")
    describe(lab, phi, target="mic-host-launch:0", mpi={"ranks": 2, "launcher": f"{lab.folder}/bin/mpirun"})
    lab.do()
    assert lab.do("logs").document["001-1"]["stdout"] == "800  /bin/busybox\n"


@pytest.mark.parametrize("example", ["matrix-mic", variant("matrix-offload"), variant("mic-system")])
@pytest.mark.variant
def test_the_examples_for_cards(lab, phi, example):
    overrides = {"machine": "local", "init": phi.init, "scratch": lab.scratch, "duration": 1}
    if example != "mic-system":
        overrides |= {
            "files": lab.folder / "matrix",
            "build": "null",
            "command": "./matrix ${{ threads }}",
            "matrix.threads": 60,
        }
    options = [word for key, value in overrides.items() for word in ("--set", f"{key}={value}")]
    assert lab.do("run", "--results", "results", *options, path=str(EXAMPLES / f"{example}.yaml")).statuses == ["ok"]


@pytest.mark.variant
def test_a_missing_library_on_the_card_fails_the_run_and_is_named(lab, phi):
    lab.write("empty.c", "int main(void) { return 0; }")
    describe(lab, phi, files=["empty.c"], build="cc empty.c -o matrix -Wl,--no-as-needed -fopenmp -lgomp")
    outcome = lab.do(status=1)
    assert (outcome.codes, outcome.runs[0]["exit_code"]) == (["missing-library"], 127)
    assert "libgomp.so.1" in outcome.runs[0]["findings"][0]["message"]


@pytest.mark.variant
def test_a_changed_program_on_the_card_is_noticed(lab, phi):
    lab.environment["PATH"] = f"{phi.folder}/system:{lab.environment['PATH']}"
    shutil.copy(lab.folder / "matrix", phi.card_root / "bin")
    describe(lab, phi, files=[], command="matrix 800")
    lab.do()
    assert "Reusing 1 run" in lab.do("run", "--reuse").output
    (phi.card_root / "bin/matrix").write_text("#!/bin/sh\n")
    assert "Changed since results/trial/002: mic0:/bin/matrix" in lab.do("run", "--reuse").output


@pytest.mark.variant
def test_an_offload_program_starts_on_the_host_with_the_cards_variables(lab, phi):
    lab.script("matrix", 'echo "$MIC_ENV_PREFIX $MIC_OMP_NUM_THREADS"')
    describe(lab, phi, target="mic-host-launch:0", environment={"MIC_OMP_NUM_THREADS": 240})
    lab.do()
    assert lab.do("logs").document["001-1"]["stdout"] == "MIC 240\n"
    assert phi.calls("amplxe-cl -collect")[-1].endswith(" -- ./matrix 800")


@pytest.mark.variant
def test_ctrl_c_ends_the_program_on_the_card(lab, phi):
    lab.script("matrix", "trap '' TERM HUP PIPE; touch /tmp/up; while :; do sleep 1; done")
    describe(lab, phi)
    controller = lab.start()
    wait_until((phi.card_root / "tmp/up").exists)
    controller.send_signal(signal.SIGINT)
    lab.finish(controller, status=130)
    assert "matrix" not in on_card(phi, "ps")


def test_check_lists_the_cards_and_refuses_one_that_is_absent_or_offline(lab, phi):
    phi.set(mic1="ready")
    describe(lab, phi, target="mic-native:${{ card }}", matrix={"card": [1, 2]})
    output = lab.do("check", status=1).output
    assert "mic1 is not online. The cards are: mic0 (online), mic1 (ready)." in output
    assert ("no card mic2" in output, "restart-mpss: if-needed" in output) == (True, True)


def test_a_refused_key_is_named_as_the_first_cause(lab, phi):
    (phi.card_root / "root/.ssh/authorized_keys").unlink()
    describe(lab, phi)
    output = lab.do(status=1).output
    assert ("key login to mic0 fails" in output, "Permission denied" in output, "reinstall" in output) == (
        True,
        True,
        False,
    )


def test_check_looks_for_the_mpi_runtime_on_the_card_and_at_its_clock(lab, phi):
    (phi.card_root / "bin/date").unlink()
    (phi.card_root / "bin/date").write_text("#!/bin/sh\necho 1000\n")
    (phi.card_root / "bin/date").chmod(0o755)
    describe(lab, phi, target="mic-host-launch:0", command="mpirun -host mic0 -n 2 ./matrix")
    output = lab.do("check", status=1).output
    assert ("pmi_proxy is not on mic0" in output, "the card's clock is" in output) == (True, True)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"target": "0(mic0)"}, "Write mic-native:0"),
        ({"target": "mic-native"}, "Write mic-native:0"),
        ({"command": "ssh mic0 ./matrix"}, "mic-host-launch:0"),
        ({"command": "mpirun -host mic0 ./matrix"}, "mic-host-launch:0"),
        ({"command": "amplxe-cl -collect hotspots ./matrix"}, "always on the host"),
        ({"analysis": "hotspots"}, "advanced-hotspots"),
        ({"profiler": "perf"}, "can't measure a card"),
    ],
)
def test_what_cannot_work_on_a_card_is_refused_in_the_file(lab, keys, words):
    lab.experiment(
        **{"profiler": "auto", "target": "mic-native:0", "analysis": "advanced-hotspots", "command": "./a"} | keys
    )
    assert words in lab.do("validate", status=2).output


@pytest.mark.variant
def test_a_hang_without_setup_is_stopped_and_its_cure_is_offered(lab, phi):
    phi.set(hangs="yes")
    describe(lab, phi, timeout=2)
    assert "restart-mpss: if-needed" in lab.do(status=1).output
    assert (phi.as_root(), len(phi.calls("amplxe-cl -command stop"))) == ([], 1)
    wait_until(lambda: set(lab.processes(having="dropbear")) >= set(lab.processes()), seconds=5)


@pytest.mark.parametrize("killed_at", ["restart", *map(variant, [None, "hang", "install"])])
@pytest.mark.variant
def test_a_hang_is_cured_whenever_the_controller_is_killed(lab, phi, killed_at):
    phi.set(hangs="yes", **{f"hold_{killed_at}": ""})
    describe(lab, phi, timeout=4, setup=CURE)
    if killed_at:
        controller = lab.start()
        wait_until(lambda: phi.has(f"reached-{killed_at}"))
        controller.kill()
        controller.wait()
        (phi.state / f"hold-{killed_at}").unlink()
    outcome = lab.do()
    assert (outcome.result, outcome.statuses, outcome.runs[0]["attempt"]) == ("001", ["ok"], 1)
    assert phi.as_root() == ["micboot_install.sh", "service mpss restart"]
    assert killed_at or outcome.output.count("files staged on mic0") == 2
    assert "multiply" in (lab.result() / "report.html").read_text()


@pytest.mark.variant
def test_the_cure_is_tried_once(lab, phi):
    phi.set(hangs="yes", incurable="yes")
    describe(lab, phi, timeout=2, setup=CURE)
    assert "but has not here" in lab.do(status=1).output
    assert len(phi.as_root()) == 2


@pytest.mark.variant
def test_the_steps_alone_install_restart_and_boot_a_card_that_stays_ready(lab, phi):
    phi.set(no_card_driver="yes", after_restart="ready")
    describe(lab, phi, setup=CURE)
    for step in "driver", "mpss":
        lab.do(step)
        assert "up to date" in lab.do(step).output
    assert phi.as_root() == ["micboot_install.sh", "service mpss restart", "micctrl --boot mic0"]


def test_no_restart_under_another_users_work(lab, phi):
    with (phi.card_root / "etc/passwd").open("a") as accounts:
        accounts.write("colleague:x:1500:1500::/:/bin/sh\n")
    on_card(phi, "start-stop-daemon -S -b -c 1500:1500 -x /bin/sleep -- 600")
    describe(lab, phi, setup={"restart-mpss": "always"})
    assert "of colleague" in lab.do(status=1).output
    assert phi.as_root() == []


@pytest.mark.variant
def test_no_restart_while_a_run_still_needs_the_card(lab, phi):
    describe(lab, phi, setup=CURE)
    for step in "stage", "collect":
        lab.do(step)
    assert "not resolved yet" in lab.do("mpss", "--redo", status=1).output
    lab.do("resolve")
    lab.do("mpss", "--redo")
    assert lab.do().statuses == ["ok"]
