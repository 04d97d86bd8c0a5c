"""The controller must also serve Windows and macOS. CI adds mypy for win32, which knows the POSIX-only functions."""

import ast
import io
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import pipeline
from pipeline.machines.line_ends import unix_script
from pipeline.machines.ssh_config import Destination
from tests.support.lab import FILE
from tests.support.places import at
from tests.support.repository import commit
from tests.support.servers import Server, make_key

POSIX_ONLY = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "select", "termios", "tty"}


def test_no_module_imports_what_only_posix_has():
    imported = set()
    for file in Path(pipeline.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "subprocess" in imported
    assert not imported & POSIX_ONLY


def pretend(lab, system):
    main = "del sys.argv[0]; from pipeline.cli.program import main; main()"
    code = f"import platform, sys; platform.system = lambda: {system!r}; {main}"
    lab.place = replace(lab.place, prefix=[sys.executable, "-c", code])


@pytest.mark.parametrize(
    ("system", "name", "call"), [("Windows", "Windows", ["run", FILE]), ("Darwin", "macOS", ["record", "--", "true"])]
)
def test_the_local_machine_must_run_linux(lab, system, name, call):
    pretend(lab, system)
    lab.experiment(command="true")
    done = lab.call(*call)
    assert (done.returncode, list(lab.folder.glob("results/*/001"))) == (2, [])
    assert done.stderr.startswith(f"This computer runs {name}, and the measured machine must run Linux.")
    assert "--set machine=user@host" in done.stderr


@at("busybox")
def test_a_checkout_from_windows_runs_and_its_outputs_fit_there(lab):
    pretend(lab, "Windows")
    lab.write("make.sh", "cp data \\\r\n    copy\r\n")
    lab.write("app", "#!/bin/sh\r\nfor name in 12:30 a A; do\r\n    cp copy $name.txt\r\ndone\r\n")
    lab.write("data", "1\r\n")
    lab.experiment(files=["make.sh", "app", "data"], build="./make.sh", command="./app", outputs=["*.txt"])
    assert {name.lower() for name in lab.do().runs[0]["outputs"]} == {"12_30.txt", "a.txt", "_a.txt"}
    assert (lab.result() / "runs/001-1/1/outputs/12_30.txt").read_bytes() == b"1\r\n"


def test_a_crlf_script_runs_under_revision_and_is_named_where_it_is_not_copied(lab):
    commit(lab.folder, {"README": ""})
    lab.write("app", "#!/bin/sh\r\ntrue\r\n")
    lab.experiment(command="./app")
    assert "has the line ends of Windows" in lab.do("check", status=1).output
    lab.experiment(command="./app", revision="working-tree", workdir=None)
    assert lab.do().statuses == ["ok"]


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("table.csv", b"# a,b\r\n1,2\r\n"),
        ("request.sh", b"#!/bin/sh\ncat <<END\nGET / HTTP/1.0\r\nEND\n"),
        ("installer.sh", b"#!/bin/sh\r\nexit\r\n\x1f\x8b\0\r\n"),
        ("empty.sh", b""),
    ],
)
def test_other_files_keep_their_bytes(name, contents):
    assert unix_script(name, io.BytesIO(contents)) is None


def test_known_hosts_are_found_in_a_home_with_a_space(tmp_path):
    (home := tmp_path / "Zoë Example").mkdir()
    kind, key = make_key(home / "host").split()
    files = f'"{home}/none" "{home}/known_hosts"'
    config = Server(tmp_path, 2222, "me", f"{kind} {key}").config(home / "config", UserKnownHostsFile=files)
    assert Destination("bench", config).known_keys() == {key: kind}
