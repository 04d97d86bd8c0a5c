import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.support.lab import PERFPLAN
from tests.support.needs import need
from tests.support.places import variant

CHECKOUT = Path(__file__).parents[2]


def call(lab, *command, status=0):
    done = subprocess.run(command, cwd=lab.folder, env=lab.environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("source", ["wheel", variant("git")])
@pytest.mark.variant
def test_installed_outside_the_checkout_it_starts_and_runs_a_repository(lab, source):
    copy = lab.root / "source"
    for name in "pipeline", "schemas":
        shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(CHECKOUT / name, copy)
    pip = sys.executable, "-m", "pip", "--quiet"
    alone = "--no-deps", "--no-build-isolation", "--no-index"
    if source == "wheel":
        call(lab, *pip, "wheel", *alone, "--wheel-dir", lab.root, copy)
        [package] = lab.root.glob("*.whl")
        assert "pipeline/schemas/summary.schema.json" in zipfile.ZipFile(package).namelist()
    else:
        git = need("git"), "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in ["init"], ["add", "."], ["commit", "--message", "all"]:
            call(lab, *git, *step)
        package = f"git+file://{copy}"
    call(lab, *pip, "install", *alone, "--target", lab.root / "site", package)

    # The libraries are those at hand, and without site the checkout is not.
    lab.environment |= {
        "PYTHONPATH": f"{lab.root}/site{os.pathsep}{sysconfig.get_path('purelib')}",
        "XDG_CACHE_HOME": str(lab.scratch),
    }
    perfplan, invoke = (
        (sys.executable, "-S", *start) for start in ([lab.root / "site/bin/perfplan"], ["-m", "invoke"])
    )
    lab.environment["PATH"] += f"{os.pathsep}{Path(PERFPLAN).parent}"
    call(lab, *perfplan, "init")
    assert str(lab.root) in (lab.folder / "requirements.txt").read_text()
    call(lab, *perfplan, "run", "--set", "repeat=1")
    assert "count_with_list" in (lab.folder / "profiles/results/example/001/report.html").read_text()
    assert "results/example/002" in call(lab, *invoke, "run", "profiles/example.yaml", "--set", "repeat=1")
    assert "--fail-fast" in call(lab, *invoke, "run", "--help")


def test_init_overwrites_nothing_and_keeps_raw_data_out_of_git(lab):
    lab.write("tasks.py", "mine")
    lab.write(".gitignore", "build")
    call(lab, PERFPLAN, "init")
    assert set(json.loads(call(lab, PERFPLAN, "init", "--json").partition("\n")[0])["files"].values()) == {"kept"}
    assert lab.lines("tasks.py") == ["mine"]
    call(lab, need("git"), "init")
    call(lab, "git", "check-ignore", "build")
    call(lab, "git", "check-ignore", "profiles/results/example/001/runs/001-1/1/ranks/0/raw/perf.data")
    call(lab, "git", "check-ignore", "profiles/results/example/001/summary.json", status=1)


def test_the_workflow_passes_actionlint_and_the_hook_validates(lab):
    call(lab, PERFPLAN, "init")
    [hook] = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    assert call(lab, PERFPLAN, *hook["entry"].split()[1:]).count(": valid") == 1
    call(lab, need("actionlint"), ".github/workflows/experiments.yml")


def test_the_workflow_suits_a_hosted_runner():
    jobs = yaml.safe_load((CHECKOUT / "pipeline/commands/init/templates/workflow.yml").read_text())["jobs"]
    # The earlier versions run on Node 20, which runners no longer have.
    first_on_node_24 = {"actions/checkout": 5, "actions/setup-python": 6}
    used = [step["uses"].split("@v") for job in jobs.values() for step in job["steps"] if "uses" in step]
    assert used
    assert all(int(version) >= first_on_node_24[action] for action, version in used)
    preparation, measures, _ = "".join(step.get("run", "") for step in jobs["gate"]["steps"]).partition("perfplan run")
    assert measures
    assert re.search(r"apt-get install .*linux-tools-\$\(uname -r\)", preparation)
    assert re.search(r"sysctl -w kernel.perf_event_paranoid=[01]\b", preparation)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "amplxe-cl -c advanced-hotspots -k collection-detail=stack-sampling --target-system=mic-native:1 -r r1 "
            "-duration 30 -search-dir all:rp=/lib/mic -data-limit=500 -strategy sh:notrace:trace -- /tmp/app -n 'a b'",
            "{target: 'mic-native:1', profiler: vtune, analysis: advanced-hotspots,"
            "knobs: {collection-detail: stack-sampling},"
            "duration: 30, data-limit: 500MB, symbols: [/lib/mic], command: [/tmp/app, -n, a b],"
            "profiler-args: ['-strategy=sh:notrace:trace']}",
        ),
        (
            "OMP_NUM_THREADS=4 mpirun -np 8 --bind-to core vtune -collect hpc-performance -trace-mpi ./app < in",
            "{profiler: vtune, analysis: hpc-performance, command: [./app], stdin: in,"
            "environment: {OMP_NUM_THREADS: 4},"
            "mpi: {ranks: 8, launcher: mpirun, args: [--bind-to, core]}}",
        ),
        (
            'mpirun -n 4 -gtool "vtune -collect hotspots -r out:0-1" ./app',
            "{profiler: vtune, analysis: hotspots, command: [./app], mpi: {ranks: 4, launcher: mpirun, profile: 0-1}}",
        ),
        (
            "sudo perf record -agF99 -o x -- sleep 30",
            "{profiler: perf, knobs: {call-graph: fp, sampling-interval: 10.101}, attach: system, duration: 30}",
        ),
        (
            "perf record --call-graph dwarf,16384 -e cycles:u -D 500 mpiexec -n 2 ./app 010",
            "{profiler: perf, knobs: {event: 'cycles:u', call-graph: dwarf}, delay: 500ms, command: [./app, '010'],"
            "profiler-args: ['--call-graph=dwarf,16384'], mpi: {ranks: 2, launcher: mpiexec}}",
        ),
        (
            "taskset -c 0-3 perf stat -r 5 awk '{print $NF; }' $HOME/f",
            "{profiler: perf, analysis: counters, repeat: 5,"
            "command: [taskset, -c, 0-3, awk, '{print $$NF; }', $HOME/f]}",
        ),
        (
            "py-spy record -r 200 --native -i -o out.svg -- python3 -u train.py",
            "{profiler: py-spy, knobs: {native: true, sampling-interval: 5},"
            "command: [python3, -u, train.py], analysis: threading}",
        ),
    ],
)
def test_a_command_line_becomes_the_equal_file(lab, line, expected):
    written = json.loads(call(lab, PERFPLAN, "init", "--from", line, "--json").partition("\n")[0])["experiment"]
    assert yaml.safe_load((lab.folder / written).read_text()) == yaml.safe_load(expected)


def test_a_stored_experiment_is_measured_again_after_a_move_and_what_differs_is_said(lab):
    lab.script("app", "cat data")
    lab.write("data", "")
    lab.write("trial.yaml", f"command: ./app\nprofiler: none\nscratch: {lab.scratch}\nrepeat: 2")
    git = need("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in ["init"], ["add", "."], ["commit", "--message", "all"]:
        call(lab, *git, *step)
    first = lab.do().document
    origin, machine = first["provenance"]["origin"], first["provenance"]["machines"]["local"]
    assert (origin["commit"], origin["dirty"]) == (call(lab, "git", "rev-parse", "HEAD").strip(), False)
    assert {"kernel", "cores", "limit-stack-size"} <= machine["facts"].keys()
    assert lab.do().document["provenance"]["origin"]["dirty"] is False

    lab.folder = lab.folder.rename(lab.root / "a year later")
    lab.write("trial.yaml", "command: ./something-else")
    lab.environment["OMP_PROC_BIND"] = "spread"
    again = lab.do(path="results/trial/001")
    assert (again.result, again.statuses, again.document["provenance"]["origin"]["dirty"]) == (
        "003",
        ["ok", "ok"],
        True,
    )
    assert ("OMP_PROC_BIND" in again.output, "results/trial/001" in again.output) == (True, True)
    assert lab.do(path="results/trial/001/experiment.yaml").result == "004"
