"""perfplan writes only to what is its own, and a job can always be found."""

import shutil
import subprocess

import pytest

from tests.support.lab import wait_until
from tests.support.needs import need, need_root


def git(folder, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    return subprocess.run([need("git"), *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


@pytest.fixture
def detached(lab):
    """A job that has measured its first run, and waits in the second."""
    lab.script("work", f"[ $1 = 1 ] || {{ touch {lab.root}/up; until [ -e {lab.root}/go ]; do sleep 0.05; done; }}")
    lab.experiment(files="work", command="./work ${{ n }}", matrix={"n": [1, 2]})
    lab.do("run", "--detach")
    wait_until((lab.root / "up").exists)


def let_the_job_end(lab):
    (lab.root / "go").touch()
    wait_until(lambda: not lab.processes())


@pytest.mark.parametrize("names", [["summary.json", "report.html", "experiment.yaml"], ["record.json", "runs/1"]])
def test_the_users_own_numbered_folder_is_untouched(lab, names):
    files = [lab.write(f"results/trial/42/{name}", '{"mine": 1}') for name in names]
    lab.experiment(command="true")
    assert lab.do().result == "043"
    assert sorted(path for path in files[0].parent.rglob("*") if path.is_file()) == sorted(files)
    assert {file.read_text() for file in files} == {'{"mine": 1}'}


@pytest.mark.parametrize("pages", [1, 4])
def test_a_result_that_a_full_disk_cut_short_leaves_its_number_free(lab, pages):
    """Each file takes a page, so the disk fills at the result's first file or at its last."""
    need_root("for a disk that can be filled")
    (results := lab.folder / "results").mkdir()
    lab.experiment(command="true")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"nr_blocks={pages}", "tmpfs", results], check=True)
    try:
        assert "No space left on device" in lab.do(status=None).output
        subprocess.run(["mount", "-o", "remount,size=16m", results], check=True)
        assert lab.do().result == "001"
    finally:
        subprocess.run(["umount", "--lazy", results])


@pytest.mark.parametrize("task", ["run", "fetch", "clean", "stop", "resolve"])
def test_a_copy_takes_nothing_from_the_original(lab, detached, task):
    original = lab.folder
    copy = shutil.copytree(original, lab.root / "copy")
    let_the_job_end(lab)
    lab.folder = copy
    lab.do(task, status=None)
    lab.folder = original
    (lab.root / "up").unlink()
    assert lab.do("fetch").statuses == ["ok", "ok"]
    assert not (lab.root / "up").exists()


def test_a_copy_does_not_stop_the_originals_job(lab, detached):
    lab.folder = shutil.copytree(lab.folder, lab.root / "copy")
    assert "is a copy of" in lab.do("stop", status=2).output
    assert lab.processes(having="work 2")


def test_a_moved_repository_keeps_its_job(lab, detached):
    lab.folder = lab.folder.rename(lab.root / "moved")
    let_the_job_end(lab)
    outcome = lab.do()
    assert (outcome.result, [run["attempt"] for run in outcome.runs]) == ("001", [1, 1]), outcome.output


def test_a_copy_goes_on_in_its_own_users_scratch_folder(lab):
    lab.script("work", "true")
    lab.experiment(files="work", command="./work ${{ n }}", matrix={"n": [1, 2]}, scratch=None)
    lab.environment |= {"HOME": str(lab.scratch), "XDG_CACHE_HOME": ""}
    lab.do("run", "--only", "n=1")
    lab.folder = shutil.copytree(lab.folder, lab.root / "copy")
    (second_home := lab.root / "second").mkdir()
    lab.environment["HOME"] = str(second_home)
    outcome = lab.do()
    assert (outcome.result, outcome.statuses) == ("001", ["ok", "ok"]), outcome.output
    assert outcome.runs[1]["program"].startswith(str(second_home))


def test_a_job_is_stopped_after_its_result_was_deleted(lab, detached):
    shutil.rmtree(lab.folder / "results")
    assert "still running" in lab.do("clean", status=1).output
    assert lab.do("stop").document == {"stopped": ["local"]}
    assert lab.survivors() == []
    assert "a result that is gone" in lab.do("clean").output


def test_a_deleted_results_job_is_found_beside_a_newer_result_and_cleaned_up(lab):
    lab.experiment(command="sleep 600")
    lab.do("run", "--detach")
    wait_until(lambda: lab.processes(having="sleep 600"))
    shutil.rmtree(lab.folder / "results")
    lab.experiment(command="true")
    waiting = lab.start()
    assert any("waiting for the job of trial/001" in line for line in waiting.stderr)
    waiting.kill()
    lab.do("stop")
    assert lab.survivors() == []
    lab.do()
    lab.do("clean")
    assert list(lab.scratch.iterdir()) == []


def test_experiments_of_one_name_have_a_series_each(lab):
    for name in "parser", "solver":
        lab.experiment(f"{name}/bench.yaml", command=f"echo {name}")
    paths = [
        lab.do("run", "--results", "out", path=f"{name}/bench.yaml").document["path"]
        for name in ("parser", "solver") * 2
    ]
    assert paths == ["out/bench/001", "out/bench-solver/001", "out/bench/002", "out/bench-solver/002"]
    assert lab.do("logs", "--results", "out", path="parser/bench.yaml").document == {"001-1": {"stdout": "parser\n"}}


def test_a_second_controller_is_refused_before_there_is_a_result(lab):
    lab.experiment(init=f"touch {lab.root}/up; until [ -e {lab.root}/go ]; do sleep 0.05; done", command="true")
    first = lab.start()
    wait_until((lab.root / "up").exists)
    assert "Another perfplan is already working on" in lab.do(status=1).output
    (lab.root / "go").touch()
    assert lab.finish(first).result == "001"


def test_a_result_comes_whole_through_a_repository_that_ignores_logs(lab):
    lab.write(".gitignore", "*.log\n*.gz\n")
    lab.script("work", "true")
    lab.experiment(files="work", command="./work")
    lab.do()
    git(lab.folder, "init")
    git(lab.folder, "add", "-A")
    git(lab.folder, "commit", "-m", "Measure")
    git(lab.root, "clone", lab.folder, "clone")
    lab.folder = lab.root / "clone"
    assert (lab.result() / "runs/001-1/1/shell.log").exists()
    lab.do("report", "--redo")
    assert lab.do("run", "--reuse").runs[0]["reused_from"] == "001"


def test_branches_merge_when_each_keeps_its_results_under_its_name(lab):
    lab.experiment(command="true")
    git(lab.folder, "init", "-b", "main")
    git(lab.folder, "add", "-A")
    git(lab.folder, "commit", "-m", "Start")
    for branch in "one", "two":
        git(lab.folder, "switch", "-c", branch, "main")
        lab.do("run", "--results", f"results/{branch}")
        git(lab.folder, "add", "-A")
        git(lab.folder, "commit", "-m", "Measure")
    git(lab.folder, "merge", "one", "-m", "Merge")
    assert lab.do("compare", "results/two/trial/001", path="results/one/trial/001").document["cases"]
