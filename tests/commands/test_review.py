"""One repository's history, and the review of each commit."""

import json
import subprocess

import pytest

from tests.support.needs import need

SOLVER = """\
extends: machines/bench.yaml
files: [src]
command: ./solver ${{ size }}
matrix:
  size: [1, 2]
repeat: 3
duration: 10s
"""


class Repository:
    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        subprocess.run([need("git"), *identity, *arguments], cwd=self.folder, check=True)

    def commit(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "change")

    def review(self, files, base="HEAD~1"):
        self.commit(files)
        done = self.lab.call("review", "--base", base, "--json")
        assert done.returncode == 0, done.stderr
        self.markdown = done.stderr
        return {one["path"]: one for one in json.loads(done.stdout)["experiments"] if one["status"] != "unchanged"}


@pytest.fixture
def repository(lab):
    repository = Repository(lab)
    repository.commit(
        {
            "machines/bench.yaml": "machine: bench1\ninit: module load gcc\n",
            "solver.yaml": SOLVER,
            "io.yml": "extends: machines/bench.yaml\ncommand: ./io\n",
            "src/solver.c": "int main;\n",
            "compose.yaml": "services:\n  db:\n    command: postgres\n",
            "job.yaml": "image: debian\ncommand: make\nretries: 2\n",
            ".github/workflows/ci.yml": "command: x\n",
        }
    )
    return repository


def test_a_history(repository):
    review = repository.review

    [solver] = review({"solver.yaml": SOLVER.replace("[1, 2]", "[1, 2, 4]")}).values()
    assert (solver["added"], solver["removed"], solver["fields"], solver["attention"]) == ({"size=4": 3}, {}, [], [])
    assert "| `solver.yaml` | changed | 6 → 9 | at most 60 s → at most 90 s |" in repository.markdown

    changed = review({"machines/bench.yaml": "machine: bench2\ninit: [module load gcc, ulimit -s 9]\n"})
    assert list(changed) == ["io.yml", "solver.yaml"]
    assert changed["io.yml"]["attention"] == [["machine", "bench2"], ["init line", "ulimit -s 9"]]
    assert {"field": "machine", "before": "bench1", "after": "bench2", "runs": 9} in changed["solver.yaml"]["fields"]
    assert "unknown" in repository.markdown

    io = "extends: machines/bench.yaml\ncommand: ./io\nbefore: sync\nsetup: {sysctl: {vm.swappiness: 0}}\n"
    assert list(review({"io.yml": io})) == ["io.yml"]
    assert "first\n\n- **New root action** `set vm.swappiness=0 on bench2" in repository.markdown

    cosmetic = "# Why\n" + "".join(reversed(io.replace("./io", "['./io']").splitlines(keepends=True)))
    assert review({"io.yml": cosmetic, "job.yaml": "image: x\ncommand: y\nretries: 3\n", "README": ""}) == {}
    assert "No change" in repository.markdown

    [solver] = review({"src/solver.c": "int main = 1;\n"}).values()
    assert [change["field"] for change in solver["fields"]] == ["files: src"]

    changed = review(
        {"io.yml": None, "solver.yaml": SOLVER.replace("repeat", "repaet"), "new.yaml": "command: ./new\n"}
    )
    assert {path: one["status"] for path, one in changed.items()} == {
        "io.yml": "removed",
        "new.yaml": "added",
        "solver.yaml": "broken",
    }
    assert "Did you mean repeat?" in repository.markdown


def test_another_script_is_a_new_command_and_a_typed_secret_is_not_repeated(repository):
    repository.commit({"io.yml": "command: bash ok.sh"})
    changed = repository.review({"io.yml": "command: bash other.sh\nenvironment: {API_TOKEN: hunter22}"})
    assert (changed["io.yml"]["attention"], "hunter22" in repository.markdown) == (
        [["command", "bash other.sh"]],
        False,
    )


def test_a_changed_secret_is_a_change_and_is_not_repeated(repository):
    text = "command: app --token hunter2{0}\ninit: export DB_PASS=hunter3{0}"
    repository.commit({"io.yml": text.format(1)})
    changed = repository.review({"io.yml": text.format(2)})
    assert changed["io.yml"]["status"] == "changed"
    assert "hunter" not in f"{changed}{repository.markdown}"


def test_an_experiment_that_is_past_recognition_is_broken_not_removed(repository):
    assert repository.review({"io.yml": "[[[\n"})["io.yml"]["status"] == "broken"


def test_what_happened_on_the_base_meanwhile_is_not_this_changes(repository):
    repository.git("branch", "topic")
    repository.commit({"io.yml": None})
    repository.git("switch", "--quiet", "topic")
    assert repository.review({}, base="main") == {}


def test_a_stored_result_tells_the_machine_time(repository):
    summary = json.dumps({"runs": [{"params": {}, "status": "ok", "elapsed": 20}]})
    repository.review(
        {"results/io/001/summary.json": summary, "io.yml": "extends: machines/bench.yaml\ncommand: ./io\nrepeat: 4"}
    )
    assert "about 20 s → about 80 s" in repository.markdown


def test_nothing_outside_the_repository_or_ignored_in_it_is_read(repository, lab):
    for path in lab.root / "private.yaml", repository.folder / "ignored.yaml":
        path.write_text("classified: information\n")
    (repository.folder / "link.yaml").symlink_to(lab.root / "private.yaml")
    (repository.folder / "src/door").symlink_to(lab.root)
    parents = [
        "../private.yaml",
        str(lab.root / "private.yaml"),
        "link.yaml",
        "src/door/private.yaml",
        "ignored.yaml",
        ".git/config",
    ]
    files = {f"{number}.yaml": f"extends: {parent}\ncommand: ./a\n" for number, parent in enumerate(parents)}
    changed = repository.review(
        files | {".gitignore": "ignored.yaml\n", "copy.yaml": "command: ./a\nfiles: [../private.yaml]"}
    )
    assert [changed[name]["status"] for name in files] == ["broken"] * len(files)
    assert ("classified" in repository.markdown, "[core]" in repository.markdown) == (False, False)
    assert ["copy from outside the repository", str(lab.root / "private.yaml")] in changed["copy.yaml"]["attention"]
    assert ["copy from outside the repository", "src/door"] in changed["solver.yaml"]["attention"]


def test_a_strangers_words_stay_text_and_nothing_runs(repository):
    words = "`` </table> @everyone | [x](y)"
    repository.review(
        {
            "io.yml": f"command: ./io\ninit: touch ran\nenvironment: {{A: '{words}'}}\n",
            "bad.yaml": "command: a\n```: 1\n",
        }
    )
    assert "``` `` </table> @everyone \\| [x](y) ```" in repository.markdown
    assert "\n````text\n" in repository.markdown
    assert not (repository.folder / "ran").exists()


def test_a_missing_base_is_a_bad_call(repository):
    done = repository.lab.call("review", "--base=--all")
    assert (done.returncode, "there is no commit" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("keys", "fields"),
    [
        ("command: python3 loop.py", ["script: bench/loop.py"]),
        ("command: sh -c 'python3 bench/loop.py >out'\nworkdir: ..", ["script: bench/loop.py"]),
        ("command: python3 -m loop\nrevision: working-tree", ["script: bench/loop.py"]),
        ("command: python3 loop.py\nrevision: v1", []),
        ("command: python3 loop.py\nrevision: v1\nkeep: .", ["keep: bench", "script: bench/loop.py"]),
    ],
)
def test_a_changed_script_is_named_where_the_runs_would_use_it(lab, keys, fields):
    repository = Repository(lab)
    repository.commit({"bench/b.yaml": keys, "bench/loop.py": "for _ in range(20): work()"})
    changed = repository.review({"bench/loop.py": "for _ in range(2): work()"})
    assert [field["field"] for one in changed.values() for field in one["fields"]] == fields
