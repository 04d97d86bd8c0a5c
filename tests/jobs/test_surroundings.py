"""The program starts as it would by hand, or perfplan says why it can't."""

import subprocess

import pytest

from tests.support.lab import Place
from tests.support.needs import need, need_root
from tests.support.servers import openssh_server

OF_THE_SHELL = "_=", "SHLVL=", "OLDPWD=", "PWD=", "PERFPLAN_", "INTEL_LIBITTNOTIFY64="


def without_locale(lab, **variables):
    lab.environment = {name: value for name, value in lab.environment.items() if not name.startswith(("LC_", "LANG"))}
    lab.environment |= variables


def output(lab):
    lab.do()
    return {line for line in lab.lines(lab.result() / "runs/001-1/1/stdout") if not line.startswith(OF_THE_SHELL)}


@pytest.mark.parametrize("variables", [{}, {"LANG": "C"}, {"LC_CTYPE": "POSIX"}, {"LC_CTYPE": "C.UTF-8"}])
@pytest.mark.variant
def test_python_adds_nothing_to_the_environment(lab, variables):
    without_locale(lab, **variables)
    lab.script("show", "env; umask; grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; ulimit -a")
    lab.experiment(command="./show")
    # A terminal's shell does not ignore these, though one that runs the tests in the background does.
    command = [need("env"), "--default-signal=INT,QUIT", "./show"]
    by_hand = subprocess.check_output(command, cwd=lab.folder, env=lab.environment, text=True).splitlines()
    assert output(lab) == {line for line in by_hand if not line.startswith(OF_THE_SHELL)}


@pytest.mark.parametrize("client", ["fabric", "openssh"])
def test_ssh_sends_the_variables_that_it_would_by_hand(lab, client):
    with openssh_server(lab.root / "sshd", settings=["AcceptEnv LANG LC_*"]) as server:
        config = server.config(lab.root / "config", SendEnv="LANG LC_*")
        lab.place = Place({"machine": "bench", "ssh": {"client": client}}, ["--ssh-config", str(config)])
        without_locale(lab, LANG="C", LC_TIME="POSIX")
        lab.experiment(command="env")
        assert {line for line in output(lab) if line.startswith(("LC_", "LANG"))} == {"LANG=C", "LC_TIME=POSIX"}


def mount_noexec(folder):
    need_root("to mount")
    return f"mount --bind '{folder}' '{folder}' && mount -o remount,bind,noexec '{folder}'"


def in_own_namespace(lab, line):
    lab.place = Place(prefix=[need("unshare"), "--mount", "sh", "-c", f'{line} && exec "$@"', "-"])


@pytest.mark.variant
def test_a_noexec_scratch_folder_is_named(lab):
    in_own_namespace(lab, mount_noexec(lab.scratch))
    lab.script("app", "true")
    lab.experiment(command="./app", files=["app"])
    said = lab.do(status=1).output
    assert ("mounted noexec" in said, "Set `scratch`" in said, "chmod" in said) == (True, True, False)
    assert lab.do("run", "--set", f"scratch={lab.root}/other").statuses == ["ok"]
    lab.experiment("read.yaml", command="sh app", files=["app"])
    assert lab.do(path="read.yaml").statuses == ["ok"]


def test_a_program_in_a_noexec_folder_is_named(lab):
    in_own_namespace(lab, mount_noexec(lab.script("bin/app", "true").parent))
    lab.experiment(command="bin/app")
    said = lab.do(status=1).output
    assert ("mounted noexec" in said, "chmod" in said) == (True, False)
    lab.experiment(command="./app", files=["bin/app"])
    assert lab.do().statuses == ["ok"]


def test_py_spy_is_not_lent_to_a_noexec_folder(lab):
    with openssh_server(lab.root / "sshd", prepare=mount_noexec(lab.scratch)) as server:
        lab.place = server.place()
        lab.experiment(command="python3 -c pass", profiler="py-spy")
        assert "mounted noexec, so the py-spy" in lab.do(status=1).output
