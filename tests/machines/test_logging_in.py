"""Wherever plain ssh works, we work; where it doesn't, we say why."""

import subprocess

import pytest

from tests.support.lab import wait_until
from tests.support.needs import need
from tests.support.places import variant
from tests.support.relay import Relay
from tests.support.servers import free_port, make_key, openssh_server

HANDED_OVER = "using the system's ssh"


def works(lab, **keys):
    lab.experiment(command=["echo", "it's $$here!"], **keys)
    outcome = lab.do()
    assert (lab.result() / "runs/001-1/1/stdout").read_text() == "it's $here!\n"
    return outcome.output


def refusal(lab):
    lab.experiment(command="touch ran")
    output = lab.do(status=1).output
    assert not (lab.folder / "ran").exists()
    return output


def test_include_match_comments_and_hashed_hosts(lab, config, sshd):
    included = sshd.config(lab.root / "included", RequestTTY="force", RemoteCommand="false")
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", lab.root / "known_hosts"], check=True, capture_output=True)
    config.write_text(f"Include {included} # a comment\nMatch final all\n  Compression no\n")
    assert HANDED_OVER not in works(lab)


def test_user_and_port_in_the_name(lab, config, sshd):
    sshd.config(config, "127.0.0.1", User="nobody", Port=1)
    assert HANDED_OVER not in works(lab, machine=f"{sshd.user}@127.0.0.1:{sshd.port}")


def test_proxy_jump(lab, config, sshd):
    relay = Relay(sshd.port)
    sshd.config(config, "gate", relay.port)
    sshd.config(config, ProxyJump="gate")
    assert HANDED_OVER not in works(lab)
    assert relay.connections == 1
    relay.close()


def test_a_key_in_the_agent(lab, config, sshd):
    sshd.config(config, IdentityFile="none", IdentitiesOnly="no")
    lab.environment["SSH_AUTH_SOCK"] = str(address := lab.root / "agent")
    with subprocess.Popen([need("ssh-agent"), "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(address.exists)
            subprocess.run(["ssh-add", "-q", sshd.folder / "id"], env=lab.environment, check=True)
            assert HANDED_OVER not in works(lab)
        finally:
            agent.terminate()


def test_a_tcsh_login_that_prints(lab, config):
    with openssh_server(lab.root / "sshd", shell="tcsh") as server:
        (server.folder / "home/.cshrc").write_text("echo Welcome; echo -n no line end; sh -c 'echo warning >&2'\n")
        server.config(config)
        works(lab)


def test_a_host_certificate(lab, config):
    authority = make_key(lab.root / "authority")
    make_key(lab.root / "signed")
    sign = ["ssh-keygen", "-q", "-s", lab.root / "authority", "-I", "bench", "-n", "127.0.0.1"]
    subprocess.run([*sign, "-h", lab.root / "signed.pub"], check=True)
    settings = [f"HostKey {lab.root}/signed", f"HostCertificate {lab.root}/signed-cert.pub"]
    with openssh_server(lab.root / "sshd", settings=settings) as server:
        server.config(config)
        (lab.root / "known_hosts").write_text(f"@cert-authority * {authority}\n")
        works(lab)


@pytest.mark.parametrize("client", ["openssh"])
def test_the_users_control_master_is_used_without_a_new_login(lab, config, sshd):
    sshd.config(config, ControlPath=lab.root / "master", IdentityFile="none")
    master = ["ssh", "-F", config, "-i", sshd.folder / "id", "-M", "-N", "bench"]
    with subprocess.Popen(master) as process:
        try:
            wait_until((lab.root / "master").exists)
            works(lab)
        finally:
            process.terminate()


@pytest.mark.parametrize("known", ["other", "none", "revoked"])
def test_a_wrong_host_key_is_refused_whatever_the_config_allows(lab, config, sshd, known):
    sshd.config(config, StrictHostKeyChecking="no")
    host = f"[127.0.0.1]:{sshd.port}"
    lines, cause = {
        "other": (f"{host} {make_key(lab.root / 'other')}", "host key has changed"),
        "none": ("", "host key is unknown"),
        "revoked": (f"{host} {sshd.host_key}\n@revoked * {sshd.host_key}", "revoked"),
    }[known]
    (lab.root / "known_hosts").write_text(lines + "\n")
    assert cause in refusal(lab)


def test_a_refused_login(lab, config, sshd):
    make_key(lab.root / "stranger")
    sshd.config(config, IdentityFile=lab.root / "stranger")
    assert "the login was refused" in refusal(lab)


def test_an_unknown_name(lab, config):
    # No resolver is asked about a name with an empty label.
    config.write_text("Host bench\n  HostName no..such..name\n")
    assert "host name is unknown" in refusal(lab)


@pytest.mark.parametrize("client", ["fabric", variant("openssh")])
def test_one_machine_that_is_down_stops_no_other_and_is_caught_up_later(lab, config, sshd):
    sshd.config(config, "up")
    sshd.config(config, "down", free_port())
    lab.experiment(machine="${{ node }}", command="true", matrix={"node": ["down", "up"]})
    outcome = lab.do(status=1)
    assert outcome.statuses == ["pending", "ok"]
    assert "down can't be reached" in outcome.output
    config.write_text("")
    for name in "up", "down":
        sshd.config(config, name)
    outcome = lab.do()
    assert (outcome.result, [run["attempt"] for run in outcome.runs]) == ("001", [1, 1])


@pytest.mark.parametrize("client", ["fabric", variant("openssh")])
def test_two_names_of_one_node_take_turns(lab, config, sshd):
    for name in "one", "other":
        sshd.config(config, name)
    lab.script("work", "mkdir busy && sleep 1 && rmdir busy")
    lab.experiment(machine="${{ node }}", command="./work", matrix={"node": ["one", "other"]})
    assert lab.do().statuses == ["ok", "ok"]


@pytest.mark.parametrize("client", ["fabric"])
def test_fail_fast_halts_the_other_machines(lab, config, sshd):
    sshd.config(config)
    lab.script("local", "until [ -e up ]; do sleep 0.05; done; false")
    lab.script(
        "bench", f"touch up; until ls '{lab.scratch}'/*/result-${{PERFPLAN_TREE%%/*}}/halted; do sleep 0.05; done"
    )
    lab.experiment(machine="${{ node }}", command="./${{ node }}", matrix={"node": ["local", "bench"]}, repeat=2)
    assert lab.do("run", "--fail-fast", status=1).statuses == ["failed", "pending", "ok", "pending"]


def test_machines_work_at_once(lab, config, sshd):
    sshd.config(config)
    lab.script("meet", 'touch "$1"; until [ -e local ] && [ -e bench ]; do sleep 0.05; done')
    lab.experiment(machine="${{ node }}", command="./meet ${{ node }}", matrix={"node": ["local", "bench"]}, timeout=60)
    assert lab.do().statuses == ["ok", "ok"]
