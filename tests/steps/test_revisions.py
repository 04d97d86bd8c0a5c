"""Commits and the working tree, measured."""

import os
import subprocess
import sys

import pytest

from tests.support.places import at
from tests.support.repository import commit, git, write

FILE = "bench/b.yaml"
SAID = {"said": r"said (\d+)"}


def said(outcome):
    return [run["metrics"].get("said") for run in outcome.runs]


@at("local", "busybox")
def test_each_revision_is_built_and_run_in_its_own_copy(lab):
    (lab.folder / "link").symlink_to("value")
    makes = '#!/bin/sh\necho "echo said $(cat link)" >built'
    old = commit(lab.folder, {"value": "1", "make": makes, ".gitattributes": "value export-ignore"})
    write(lab.folder, {"value": "2", "bench/run": "#!/bin/sh\n. ../built"})
    keys = {"revision": "${{ rev }}", "matrix": {"rev": ["main", "working-tree"]}, "keep": "run", "workdir": None}
    lab.experiment(FILE, build="cd .. && ./make", command="./run", metrics=SAID, **keys)
    index = (lab.folder / ".git/index").read_bytes()
    outcome = lab.do(path=FILE)
    assert said(outcome) == [1, 2]
    assert [run["revision"] for run in outcome.runs] == [old, "working-tree"]
    assert len({len(run["program"]) for run in outcome.runs}) == 1
    assert (lab.folder / ".git/index").read_bytes() == index
    assert git(lab.folder, "status", "--porcelain").split() == ["M", "value", "??", "bench/"]


def test_against_resumes_and_repeats_with_its_commit(lab):
    commit(lab.folder, {"src/app": "#!/bin/sh\necho said 1", "README.md": ""})
    write(lab.folder, {"src/app": "#!/bin/sh\necho said 2"})
    lab.experiment(FILE, files="../src/app", command="./app", metrics=SAID, repeat=1)
    lab.do("run", "--against", "main", "--only", "revision=main", path=FILE)
    write(lab.folder, {"README.md": "edited"})
    resumed = lab.do("run", "--against", "main", path=FILE)
    assert (resumed.result, said(resumed)) == ("001", [1, 2])
    commit(lab.folder, {"src/app": "#!/bin/sh\necho said 3"})
    assert said(lab.do(path="bench/results/b/001")) == [1, 3]


def test_a_program_in_the_checkout_is_not_the_revisions(lab):
    commit(lab.folder, {"app": "#!/bin/sh\n:"})
    lab.experiment(FILE, command=["env", str(lab.folder / "app")], repeat=1)
    outcome = lab.do("run", "--against", "main", path=FILE, status=1)
    assert (outcome.statuses, outcome.codes) == (["invalid", "ok"], ["wrong-revision"])


@pytest.mark.parametrize(("how", "statuses"), [("editable", ["invalid", "ok"]), ("plain", ["invalid", "invalid"])])
@pytest.mark.variant
def test_an_installed_package_is_not_the_revisions_and_the_advice_mends_that(lab, how, statuses):
    commit(lab.folder, {"src/pkg/__init__.py": "N = 1", "bench/b.py": "import os, pkg\nprint('said', pkg.N)"})
    write(lab.folder, {"src/pkg/__init__.py": "N = 2"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", lab.folder / ".venv"], check=True)
    [packages] = lab.folder.glob(".venv/lib/*/site-packages")
    write(packages, {"pkg.pth": str(lab.folder / "src")} if how == "editable" else {"pkg/__init__.py": "N = 2"})
    lab.environment["PATH"] = f"{lab.folder}/.venv/bin:{os.environ['PATH']}"
    lab.experiment(FILE, command="python3 b.py", workdir=str(lab.folder / "bench"), metrics=SAID, repeat=1)
    outcome = lab.do("run", "--against", "main", path=FILE, status=1)
    assert outcome.statuses == statuses
    advice = outcome.runs[0]["findings"][0]["fix"].split("`")[1]
    write(lab.folder, {FILE: f"{(lab.folder / FILE).read_text()}{advice}\n"})
    assert said(lab.do("run", "--against", "main", path=FILE)) == [1, 2]
