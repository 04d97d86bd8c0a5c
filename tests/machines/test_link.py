"""The link fails, and the result is finished all the same."""

import random

import pytest

from pipeline.machines import ssh
from pipeline.machines.machine import Unreachable
from pipeline.machines.ssh_config import Destination
from tests.support.lab import wait_until
from tests.support.places import variant
from tests.support.relay import Relay
from tests.support.servers import openssh_server

MB = 1 << 20


@pytest.fixture
def relay(config, sshd):
    relay = Relay(sshd.port)
    sshd.config(config, port=relay.port, ServerAliveInterval=1, ServerAliveCountMax=3)
    yield relay
    relay.close()


@pytest.fixture
def payload(lab):
    """An experiment that sends a large file there, and has it printed and so sent back."""
    data = random.Random(1).randbytes(24 * MB)
    (lab.folder / "payload").write_bytes(data)
    lab.experiment(files=["payload"], before=f"echo ran >>'{lab.folder}/runs'", command="cat payload")
    return data


def assert_finished(lab, outcome, payload):
    assert (outcome.result, outcome.statuses, lab.lines("runs")) == ("001", ["ok"], ["ran"])
    assert (lab.result() / "runs/001-1/1/stdout").read_bytes() == payload
    assert not list(lab.scratch.rglob("result-*"))
    wait_until(lambda: not lab.processes())


def interrupt(lab, relay, direction, fault):
    """After 20 of the 24 MB. A fetch first gets to store them, since what is still in flight is rightly sent again."""

    def strike():
        if direction == "down":
            wait_until(lambda: sum(file.stat().st_size for file in lab.result().rglob("stdout")) > 17 * MB)
        fault()

    relay.after(direction, 20 * MB, strike)


@pytest.mark.parametrize("fault", ["cut", "stall"])
@pytest.mark.parametrize("direction", ["up", "down"], ids=["stage", "fetch"])
@pytest.mark.parametrize("client", ["fabric", variant("openssh")])
def test_a_fault_in_a_transfer_is_ridden_out(lab, relay, payload, direction, fault):
    interrupt(lab, relay, direction, getattr(relay, fault))
    outcome = lab.do()
    assert "Trying again" in outcome.output
    assert_finished(lab, outcome, payload)
    assert relay.carried["down"] < 30 * MB


@pytest.mark.parametrize("direction", ["up", "down"], ids=["stage", "fetch"])
@pytest.mark.parametrize("client", [variant("fabric"), "openssh"])
@pytest.mark.variant
def test_a_controller_killed_in_a_transfer_is_replaced(lab, relay, payload, direction):
    interrupt(lab, relay, direction, lambda: lab.controllers[0].kill())
    lab.do(status=-9)
    assert_finished(lab, lab.do(), payload)
    assert relay.carried["down"] < 38 * MB


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_fault_while_measuring_is_ridden_out(lab, relay, fault):
    lab.script("work", 'echo "$1" >>runs; until [ -e go ]; do sleep 0.05; done')
    lab.experiment(command="./work ${{ n }}", matrix={"n": [1, 2]})
    controller = lab.start()
    wait_until(lambda: lab.lines("runs"))
    getattr(relay, fault)()
    wait_until(lambda: relay.connections > 1)
    lab.write("go", "")
    assert lab.finish(controller).statuses == ["ok", "ok"]
    assert lab.lines("runs") == ["1", "2"]


@pytest.mark.parametrize("client", ["fabric"])
@pytest.mark.variant
def test_a_link_that_stays_down_leaves_the_job_going(lab, relay):
    lab.script("work", "echo ran >>runs; until [ -e go ]; do sleep 0.05; done")
    lab.experiment(command="./work")
    controller = lab.start()
    wait_until(lambda: lab.lines("runs"))
    relay.refusing = True
    relay.cut()
    outcome = lab.finish(controller, status=1)
    assert "The job goes on there" in outcome.output
    assert outcome.document["status"] == "unfinished"
    relay.refusing = False
    lab.write("go", "")
    assert (lab.do().result, lab.lines("runs")) == ("001", ["ran"])


def test_a_machine_that_never_answered_is_not_waited_for(config, client, relay):
    relay.refusing = True
    notes = []
    with pytest.raises(Unreachable):
        ssh.SshMachine(Destination("bench", config), client, notes.append).run("true")
    assert notes == []


@pytest.mark.parametrize("client", ["fabric", variant("openssh")])
def test_calls_and_logins_do_not_grow_with_the_runs(lab, config):
    with openssh_server(lab.root / "sshd", settings=["LogLevel VERBOSE"]) as server:
        server.config(config)
        counts = []
        for name, repeat in ("few.yaml", 1), ("many.yaml", 40):
            lab.experiment(name, command="true", repeat=repeat)
            lab.do(path=name)
            log = (server.folder / "log").read_text()
            counts.append((log.count("Accepted publickey"), log.count("Starting session")))
    [(logins, calls), totals] = counts
    assert (logins, totals) == (1, (2, 2 * calls))


@pytest.mark.parametrize("client", ["fabric"])
def test_no_login_is_left_starting_while_a_job_is_followed(config, client, sshd):
    sshd.config(config)
    machine = ssh.SshMachine(Destination("bench", config), client, print)
    with machine.converse("cat"):
        assert [machine.run("echo a") for _ in range(3)] == ["a\n"] * 3
        assert not machine._link._shells
    machine.close()
