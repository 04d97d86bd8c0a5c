"""Nothing is decided by what a program, a function or a folder is called."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.launchers import launcher_only
from pipeline.experiment.case import Settings
from pipeline.experiment.conflicts import conflicts
from pipeline.git.origin import origin
from pipeline.git.snapshot import Snapshot, WorkingTree
from pipeline.jobs.calls import library
from pipeline.plan.profilers import objections
from pipeline.plan.sources import read_source
from pipeline.profile.activity import is_mpi
from pipeline.profile.model import Function, Labels, Profile
from pipeline.profilers.profiler import Reading
from pipeline.store.facts import Facts, Timing
from pipeline.store.record import InputFile
from tests.support.needs import need

SHELLS = pytest.mark.parametrize("shell", [["dash"], ["bash"], ["busybox", "sh"]], ids=lambda shell: shell[0])


@pytest.mark.parametrize(
    ("program", "thread", "module", "seconds", "is_launcher"),
    [
        ("hydraulics", "hydraulics", "hydraulics", 0.1, False),
        ("mpirun_bench", "mpirun_bench", "mpirun_bench", 0.1, False),
        ("./ssh", "ssh", "ssh", 0.1, False),
        ("/opt/mine/docker", "docker", "docker", 2, False),
        ("./start", "srun", "srun", 2, False),
        ("./app", "ssh", "app", 0.1, False),
        ("env", "env", "env", 0.1, False),
        ("ssh", "ssh", "ssh", 0.1, True),
        ("./start", "docker", "docker", 0.1, True),
        ("./start", "mpirun.openmpi", "libopen-pal.so.40", 0.1, True),
        ("./rsh", "rsh", "rsh", 0.1, True),
    ],
)
def test_a_launcher_is_installed_and_waits(program, thread, module, seconds, is_launcher):
    profile = Profile()
    profile.add([Function("work", module)], seconds, Labels(thread, 7), samples=1)
    evidence = Evidence(Path(), Settings.model_construct(command=(program,)), "perf", Reading(profile))
    sampled = {"/usr/bin/rsh": InputFile(signature="", digest="")}
    evidence.facts = Facts(program=program, timing=Timing(0, 3, ""), inputs=sampled)
    assert bool(launcher_only(evidence)) == is_launcher


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        *((line, False) for line in ("mpirun_bench 4", "./srun -n 4 data", "/opt/mine/srun 100", "./vtune", "srun")),
        *((line, True) for line in ("srun app", "mpiexec.hydra -n 2 app", "/opt/mpi/bin/mpirun ./app", "vtune ./app")),
        ("mpi/bin/mpirun -np 2 ./app", True),
    ],
)
def test_only_a_real_launcher_is_refused(command, is_refused):
    settings = Settings.model_construct(command=tuple(command.split()))
    assert bool([*conflicts(settings), *objections(settings)]) == is_refused


def test_mpi_time_is_in_its_libraries_and_standard_calls():
    libraries = "libmpi.so.40.30.4 libmpich.so.12 libmpi_mpifh-gfortran.so.40 libmpifort.so.12 mca_btl_vader.so"
    libraries += " libucp.so.0 libpsm2.so.2 libopen-pal.so.40 MPI.cpython-311-x86_64-linux-gnu.so libmpi_cray.so.12"
    theirs = [Function("[unknown]", module) for module in libraries.split()]
    theirs += [Function(name, "app") for name in ("PMPI_Allreduce", "MPI_Waitall", "mpi_barrier_")]
    ours = [Function(name, "app") for name in ("MPI_Foo", "mpi_step_", "ompi_x", "mpi_wait")]
    ours += [
        Function("f", module) for module in ("libmpir.so", "libmpfr.so.6", "libmpi_helpers.so", "mca_fit", "MPI.py")
    ]
    assert list(filter(is_mpi, theirs + ours)) == theirs


def ask(shell, line, folder):
    command = [need(shell[0]), *shell[1:]]
    return subprocess.run(command, input=library({}) + line, cwd=folder, capture_output=True, text=True).stdout.strip()


@SHELLS
def test_python_is_known_by_its_interpreter(lab, shell):
    shutil.copy(need("true"), lab.folder / "python")
    shutil.copy(need("true"), lab.folder / "native.py")
    (lab.root / "snake").symlink_to(sys.executable)
    lab.script("shell.py", "true")
    lab.script("installed", "'''exec' /long/way/python \"$0\"")
    lab.script("python3.12", 'exec pyenv exec "${0##*/}" "$@"')
    lab.write("tool", f"#!/usr/bin/env -S A=1 {lab.root}/snake -u\n")
    lab.write("circle", "#!./circle\n")
    answers = {"python": "no", "native.py": "no", "shell.py": "no", "circle": "", "absent": ""}
    answers |= dict.fromkeys(["../snake", "tool", "installed", "python3.12"], "yes")
    assert {name: ask(shell, f"tell_python ./{name}", lab.folder) for name in answers} == answers


@SHELLS
def test_python_is_known_behind_wrappers(lab, shell):
    python = sys.executable
    shutil.copy(need("true"), lab.folder / "native")
    shutil.copy(need("true"), lab.folder / "timeout")
    lab.script("pure", f'set -e\ncd "$(dirname "$0")"  # ./native\nA=1 exec {python} \\\n  app.py "$@" >log 2>&1')
    lab.script("mixed", f"{python} prepare.py && ./native")
    yes = [f"env A=1 timeout 5 {python} x", "uv run python x", "uv run --with a x.py", "poetry run pytest-to-come"]
    yes += ["./pure", "sh pure", f"sh -c 'cd a; {python} x'"]
    no = ["./mixed", "uv run ./native", "timeout 5 ./native x.py", f"./timeout 5 {python}", f"cat {python}"]
    answers = {command: ask(shell, f"tell_command {command}", lab.folder) for command in yes + no}
    assert answers == dict.fromkeys(yes, "yes") | dict.fromkeys(no, "no")


@pytest.mark.parametrize(("name", "profiler"), [("python", "perf"), ("x.py", "perf"), ("snake", "py-spy")])
def test_the_profiler_is_chosen_by_what_the_program_is(lab, measure, name, profiler):
    (lab.folder / name).symlink_to(sys.executable if profiler == "py-spy" else lab.folder / "habits")
    outcome = measure(f"./{name} spin", profiler="auto", task="check")
    assert outcome.document["machines"]["local"]["profilers"] == [profiler]


def test_a_copy_of_the_interpreter_is_profiled_as_python(lab):
    shutil.copy(need("/usr/bin/python3"), lab.folder / "snake")
    lab.write("work", "def count():\n    for _ in range(40_000_000): pass\ncount()")
    lab.experiment(command="./snake work", profiler="auto")
    [run] = lab.do().runs
    assert (run["profiler"], run["functions"][0]["name"]) == ("py-spy", "count")


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def add_results(folder):
    series = "out [1]/trial"
    write(
        folder,
        *(f"{series}/{name}" for name in ("001/record.json", "001/experiment.yaml", "001/runs/x", ".perfplan/id")),
    )


def test_files_leaves_out_only_our_own_results(tmp_path):
    write(data := tmp_path / "data", "results/a", "other/record.json", ".git/HEAD")
    before = read_source(data, tmp_path)
    assert {"data/results/a", "data/other/record.json"} <= before.entries.keys()
    add_results(data)
    after = read_source(data, tmp_path)
    assert (after.digest, after.left_out) == (before.digest, ["data/.git", "data/out [1]"])
    write(data, "out [1]/trial/42/mine")
    assert "data/out [1]/trial/42/mine" in read_source(data, tmp_path).entries
    assert "001/runs/x" in read_source(data / "out [1]/trial/001", tmp_path).entries


@SHELLS
def test_an_input_folder_counts_but_for_our_own_results(tmp_path, shell):
    write(tmp_path, "data/results/a", "data/other/record.json", "far/b", "c")
    for name in "far", "c", "data":
        (tmp_path / "data" / name).symlink_to(tmp_path / name)
    add_results(tmp_path / "data")
    assert ask(shell, "list_folder data ls", tmp_path).split() == [
        "./c",
        "./far/b",
        "./other/record.json",
        "./results/a",
    ]
    signature = ask(shell, "sign_path data; echo $pp_signature", tmp_path)
    (tmp_path / "c").write_text("longer")
    assert ask(shell, "sign_path data; echo $pp_signature", tmp_path) != signature


def test_git_sees_no_change_in_our_own_results(tmp_path):
    def commit():
        git = [need("git"), "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in ["init"], ["add", "--all"], ["commit", "--message", "change"]:
            subprocess.run([*git, *arguments], check=True, capture_output=True)

    def changes():
        return origin(tmp_path / "data").dirty, WorkingTree(tmp_path).digest("data") != first

    write(tmp_path, "data/results/mine.yaml")
    commit()
    first = Snapshot(tmp_path, "HEAD").digest("data")
    add_results(tmp_path / "data")
    assert changes() == (False, False)
    commit()
    assert Snapshot(tmp_path, "HEAD").yaml_files() == [Path("data/results/mine.yaml")]
    write(tmp_path, "data/out [1]/trial/001/summary.json")
    assert changes() == (False, False)
    shutil.rmtree(tmp_path / "data/out [1]")
    assert changes() == (False, False)
    write(tmp_path, "data/results/more")
    assert changes() == (True, True)
