"""What a revision's copy holds, and when it has changed."""

import io
import tarfile

import pytest

from pipeline.commands.against import with_options
from pipeline.errors import UsageError
from pipeline.plan.changes import describe_changes
from pipeline.plan.plan import load_experiment, make_plan
from pipeline.work.session import Request
from tests.support.repository import commit, git, write


def plan(folder, keys):
    write(folder, {"bench/b.yaml": f"command: ./app\n{keys}\n"})
    return make_plan(load_experiment(folder / "bench/b.yaml"), folder / "bench/results")


def unpacked(plan):
    files = {}
    for archive in plan.copies[1].archives:
        archive.write(stream := io.BytesIO())
        with tarfile.open(fileobj=io.BytesIO(stream.getvalue())) as tar:
            files |= {one.name: tar.extractfile(one).read().decode() if one.isfile() else one.linkname for one in tar}
    return files


def test_the_working_tree_is_the_files_as_they_are_now(tmp_path):
    commit(tmp_path, {".gitignore": "*.o", "gone": "1", "edited": "1", "hidden": "1"})
    git(tmp_path, "update-index", "--assume-unchanged", "hidden")
    (tmp_path / "gone").unlink()
    write(tmp_path, {"edited": "2", "hidden": "2", "new": "2", "a.o": "", "env/pyvenv.cfg": "", "env/bin/x": ""})
    write(tmp_path, {"out/001/record.json": "", "out/001/experiment.yaml": ""})
    files = unpacked(plan(tmp_path, "revision: working-tree"))
    del files["bench/b.yaml"]
    assert files == {".gitignore": "*.o", "edited": "2", "hidden": "2", "new": "2"}


def test_keep_and_files_are_laid_over_a_commit(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/link.h").symlink_to("../real.h")
    commit(tmp_path, {".gitignore": "*.dat", "src/a.c": "old", "real.h": "old", "load/old": "", "load/run": "old"})
    (tmp_path / "load/old").unlink()
    write(tmp_path, {"src/a.c": "new", "real.h": "new", "load/run": "new", "big.dat": "data"})
    files = unpacked(plan(tmp_path, "revision: main\nkeep: [../load, ../big.dat]\nfiles: ../src"))
    assert (files["load/run"], files["big.dat"], "load/old" in files) == ("new", "data", False)
    assert (files["bench/src/a.c"], files["bench/src/link.h"], files["src/link.h"]) == ("old", "old", "../real.h")


def test_a_submodule_is_at_its_recorded_commit_even_once_it_is_removed(tmp_path):
    library, project = tmp_path / "library", tmp_path / "project"
    commit(library, {"lib.c": "old"})
    commit(project, {"main.c": ""})
    git(project, "submodule", "add", str(library), "vendor/lib")
    commit(project, {})
    commit(project / "vendor/lib", {"lib.c": "newer"})
    write(project, {"vendor/lib/lib.c": "edited"})
    assert unpacked(plan(project, "revision: working-tree"))["vendor/lib/lib.c"] == "edited"
    git(project, "rm", "--force", "vendor/lib")
    assert unpacked(plan(project, "revision: main"))["vendor/lib/lib.c"] == "old"


def test_changes_are_named_and_documents_are_none(tmp_path):
    first = commit(tmp_path, {"a.c": "1", "README.md": "1", "input.md": "1", "config.yaml": "size: 1"})
    keys = "revision: ${{ rev }}\nmatrix: {rev: [main, working-tree]}\nstdin: ../input.md"
    before = plan(tmp_path, keys).cases
    write(tmp_path, {"README.md": "2", "other.yaml": "command: ./other"})
    assert describe_changes(before, plan(tmp_path, f"{keys} # a comment").cases) == []
    write(tmp_path, {"a.c": "2", "input.md": "2", "config.yaml": "size: 2"})
    edited = plan(tmp_path, keys).cases
    assert describe_changes(before, edited) == ["the file a.c", "the file config.yaml", "the file input.md"]
    second = commit(tmp_path, {})
    moved = f"the revision main ({first[:12]}, now {second[:12]})"
    assert describe_changes(edited, plan(tmp_path, keys).cases) == [moved]


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("command: serve\nenv: fast", ["the file other.yaml"]),
        ("warmup: 5\nrepeat: 9", ["the file other.yaml"]),
        ("\ufeffcommand: ./other\nrepeat: 9", []),
    ],
)
def test_a_configuration_that_resembles_an_experiment_is_a_change(tmp_path, text, changes):
    commit(tmp_path, {"a.c": "1"})
    before = plan(tmp_path, "revision: working-tree").cases
    write(tmp_path, {"other.yaml": text})
    assert describe_changes(before, plan(tmp_path, "revision: working-tree").cases) == changes


def test_the_next_commit_shares_all_archives_but_one(tmp_path):
    commit(tmp_path, {f"src/{number}.c": "" for number in range(1500)})
    commit(tmp_path, {"src/700.c": "changed"})
    copies = plan(tmp_path, "revision: ${{ rev }}\nmatrix: {rev: [main~1, main]}").copies
    old, new = ({archive.name for archive in copy.archives} for copy in copies.values())
    assert (len(new - old), len(new) > 2) == (1, True)


def test_a_revision_that_is_not_there_is_an_error_at_its_line(tmp_path):
    project = tmp_path / "project"
    with pytest.raises(UsageError, match=r"b.yaml:2:11: revision: git finds no repository"):
        plan(project, "revision: main")
    commit(project, {})
    commit(project, {})
    with pytest.raises(UsageError, match=r'b.yaml:3:22: revision: there is no commit "mian"'):
        plan(project, "revision: ${{ rev }}\nmatrix: {rev: [main, mian]}")
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "shallow")
    with pytest.raises(UsageError, match=r"(?s)b.yaml:2:11: .* shallow clone.*--unshallow"):
        plan(tmp_path / "shallow", "revision: HEAD~1")


@pytest.mark.parametrize(
    ("keys", "axis", "count"),
    [
        ("command: a ${{ n }}\nmatrix: {n: [1, 2]}\ncompare: {baseline: {n: 1}, fail-above: 3%}", "revision", 4),
        ("command: a\nrevision: ${{ r }}\nmatrix: {r: [x, y, z]}\ncompare: {fail-above: 3%}", "r", 2),
        ("command: a ${{ revision }}\nmatrix: {revision: [1, 2]}\ncompare: {fail-above: 3%}", "git-revision", 4),
    ],
)
def test_against_compares_each_case_with_itself(tmp_path, keys, axis, count):
    commit(tmp_path, {"b.yaml": keys})
    request = with_options(Request(tmp_path / "b.yaml"), "HEAD@{0}")
    cases = load_experiment(request.path, request.overrides).cases
    assert [case.settings.revision for case in cases] == ["HEAD@{0}", "working-tree"] * (count // 2)
    assert (cases[0].settings.compare.baseline, cases[0].settings.compare.fail_above) == ({axis: "HEAD@{0}"}, 0.03)
