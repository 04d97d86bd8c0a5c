"""The guide's examples are typed as they stand, and every link of the manual leads somewhere."""

import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.lab import Place
from tests.support.needs import need
from tests.support.repository import commit
from tests.support.slurm import slurm_cluster

CHECKOUT = Path(__file__).parents[1]
PAGES = [*CHECKOUT.glob("*.md"), *(CHECKOUT / "docs").rglob("*.md")]
SECTIONS = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", (CHECKOUT / "docs/guide.md").read_text(), re.M | re.S))

PLACES = {
    "How do I measure on another machine?": "fabric",
    "Which rank holds up the others on a cluster?": "login_node",
}
SLOW = "Which version is faster?", "Which commit made it slower?", "Which rank holds up the others on a cluster?"
# Other work takes cores from the threads, and then that is what limits them.
NEEDS_AN_IDLE_MACHINE = "threads=2: The wall time of its", "Scaling is limited"


@pytest.fixture
def login_node(commons):
    need("mpicc.mpich")
    with slurm_cluster(commons / "guide-slurm") as cluster:
        yield Place(
            options=["--set", "mpi.launcher=mpirun.mpich"],
            environment={"SLURM_CONF": str(cluster.config), "PERFPLAN_RUNTIME_DIR": ""},
            prefix=cluster.enter,
        )


@pytest.fixture
def clone(lab):
    """The examples in a repository, with a port that is free and an MPI that fits the cluster."""
    need("perf", "cc", "curl")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    shutil.copytree(CHECKOUT / "profiles", lab.folder / "profiles", ignore=shutil.ignore_patterns("results"))
    for name, old, new in ("load.yaml", "8123", str(port)), ("imbalance.yaml", "mpicc", "mpicc.mpich"):
        file = lab.folder / "profiles" / name
        file.write_text(file.read_text().replace(old, new))
    commit(lab.folder, {".gitignore": (CHECKOUT / ".gitignore").read_text()})
    lab.environment |= {"XDG_CACHE_HOME": str(lab.scratch), "COLUMNS": "120"}
    return lab


def type_in(lab, command):
    match shlex.split(command):
        case ["cd", folder]:
            lab.folder /= folder
            return subprocess.CompletedProcess(command, 0, "", "")
        case ["perfplan", *arguments]:
            scratch = ["--set", f"scratch={lab.scratch}"] if lab.place.options else []
            return lab.call(*arguments, *lab.place.options, *scratch)
        case _:
            return subprocess.run(command, shell=True, cwd=lab.folder, capture_output=True, text=True)


def pattern(shown):
    """Figures with their units, digests and spacing may differ, and `...` stands for anything."""
    free = r"(\.\.\.|\b[0-9a-f]{12}\b|[\d.]+%|\d+\.\d+(?: (?:m?s|[kMG]B)\b)?|\d+ (?:m?s|[kMG]B)\b)"
    return ".*".join(map(re.escape, re.split(free, " ".join(shown.split()).rstrip("."))[::2]))


@pytest.mark.parametrize(
    ("question", "lab"),
    [
        pytest.param(question, PLACES.get(question, "local"), marks=[pytest.mark.variant] * (question in SLOW))
        for question in SECTIONS
        if question.endswith("?")
    ],
    indirect=["lab"],
)
def test_an_example_of_the_guide_prints_what_it_shows(clone, question):
    for experiment in re.findall(r"```yaml\n(.*?)```", SECTIONS[question], re.S):
        assert any(experiment in file.read_text() for file in CHECKOUT.glob("profiles/*.yaml"))
    [session] = re.findall(r"```console\n(.*?)```", SECTIONS[question], re.S)
    for typed in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, *shown = typed.splitlines()
        done = type_in(clone, command)
        output = done.stdout + done.stderr
        print(f"$ {command}\n{output}")
        assert done.returncode == (3 if "Gate failed" in typed else 0)
        printed = "\n".join(" ".join(line.split()) for line in output.splitlines())
        for line in shown:
            assert line.startswith(NEEDS_AN_IDLE_MACHINE) or re.search(pattern(line), printed), line


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = {CHECKOUT / "README.md"}
    for page in PAGES:
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page}: {link}"
            assert not anchor or anchor in anchors(target), f"{page}: {link}"
            reached.add(target)
    assert set(PAGES) <= reached
