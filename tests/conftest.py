import compileall
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import pipeline
from tests.support.lab import Lab, Place
from tests.support.needs import need
from tests.support.places import alone
from tests.support.servers import busybox_server, openssh_server

# What no machine that we can set up has.
MAY_BE_ABSENT = ("../shared",)

_turns = os.open(__file__, os.O_RDONLY)


def pytest_configure():
    """Under PYTHONDONTWRITEBYTECODE, every start of perfplan would compile it again."""
    compileall.compile_dir(Path(pipeline.__file__).parent, quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a component that is missing is a fault of the set-up."""
    report = yield
    if os.environ.get("CI") and report.skipped and not any(part in str(report.longrepr) for part in MAY_BE_ABSENT):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """No other test runs beside one that is marked `alone`. Waiting for that is no part of its time limit."""
    fcntl.flock(_turns, fcntl.LOCK_EX if _is_alone(item) else fcntl.LOCK_SH)
    try:
        return (yield)
    finally:
        if not (_is_alone(item) and nextitem and _is_alone(nextitem)):
            fcntl.flock(_turns, fcntl.LOCK_UN)


def pytest_sessionfinish():
    """After `-x` there is no next test, though one was announced."""
    fcntl.flock(_turns, fcntl.LOCK_UN)


def _is_alone(item):
    return alone.mark in item.iter_markers()


@pytest.fixture(scope="session")
def commons():
    """A folder that other users can enter, which pytest's own are not."""
    folder = Path(tempfile.mkdtemp(prefix="perfplan-tests-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def local():
    return Place()


@pytest.fixture(scope="session")
def unprivileged(commons):
    """The local machine as an ordinary user. Under root, the `sh` that perfplan starts gives up its rights."""
    if os.geteuid() != 0:
        return Place()
    shell = commons / "unprivileged" / "sh"
    shell.parent.mkdir()
    path = os.environ["PATH"]
    become = f"{need('setpriv')} --reuid=65534 --regid=65534 --clear-groups"
    shell.write_text(f'#!/bin/sh\nPATH="{path}" exec {become} /bin/sh "$@"\n')
    shell.chmod(0o755)
    return Place(environment={"PATH": f"{shell.parent}:{path}"})


@pytest.fixture(scope="session")
def sshd(commons):
    with openssh_server(commons / "sshd") as server:
        yield server


@pytest.fixture(scope="session")
def fabric(sshd):
    return sshd.place("fabric")


@pytest.fixture(scope="session")
def openssh(sshd):
    return sshd.place("openssh")


@pytest.fixture(scope="session")
def busybox(commons, tmp_path_factory):
    with busybox_server(tmp_path_factory.mktemp("busybox"), commons) as server:
        yield server.place()


@pytest.fixture
def lab(request, commons):
    """Measures locally, or at the place whose fixture the test is parametrized with."""
    place = request.getfixturevalue(getattr(request, "param", "local"))
    lab = Lab(Path(tempfile.mkdtemp(dir=commons)), place, is_alone=_is_alone(request.node))
    # Each lab has a runtime folder of its own, in which the job would build the same two tools again.
    built, locks = commons / "built", lab.root / "locks"
    if is_shared := built.exists() and not place.environment and not place.settings:
        shutil.copytree(built, locks)
    yield lab
    lab.close()
    if not is_shared and len(tools := list(locks.glob("marks-*"))) == 2 and not built.exists():
        built.mkdir(0o700)
        for tool in tools:
            shutil.copy(tool, built)
    shutil.rmtree(lab.root, ignore_errors=True)


@pytest.fixture
def measure(lab):
    """Under perf, with the program `./habits` at hand."""
    need("perf")
    lab.compile("habits.c", "-pthread", output="habits")

    def measure(command=None, status=0, task="run", **keys):
        lab.experiment(**{"profiler": "perf", **({"command": command} if command else {}), **keys})
        return lab.do(task, status=status)

    return measure
