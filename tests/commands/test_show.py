"""`show`, and the source that a run captures for it."""

import gzip
import json
import os
import shutil

import pytest

from pipeline.api import load
from pipeline.profile.model import Frame, Function, Labels, Profile
from pipeline.profile.portable import pack
from pipeline.store import checksums
from pipeline.store.result import Result
from tests.support.needs import need

HEADER = """static inline __attribute__((always_inline)) void spin(long steps) {
    for (volatile long i = 0; i < steps; i++);
}
"""
PROGRAM = """#include "../include/spin.h"
const char *far_from_hot_code = "elsewhere";
__attribute__((noinline)) void work(void) {
    spin(STEPS); /* hunter and ghp_abcdefghijklmnopqrstuvwxyz0123456789 \x1b[2J */
}
int main(void) { work(); return 0; }
"""
BUILD = "cc -O1 -g -DSTEPS=60000000 src/a.c -o app"


@pytest.fixture
def project(lab):
    need("perf", "addr2line", "objdump", "cc")
    lab.write("include/spin.h", HEADER)
    lab.write("src/a.c", PROGRAM)
    return lab


def shown(lab, *options, path="trial.yaml"):
    answer = lab.call("show", path, "--json", *options)
    assert answer.returncode == 0, answer.stderr
    return json.loads(answer.stdout)["cases"]


def all_text(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "perf.data")
    return b"".join(gzip.decompress(one.read_bytes()) if one.suffix == ".gz" else one.read_bytes() for one in files)


def test_each_case_keeps_its_own_code_once_and_without_secrets(project):
    lab = project
    lab.script("bin/objdump", f'echo "$PWD $*" >>"{lab.root}/calls"\nexec {shutil.which("objdump")} "$@"')
    keys = {
        "profiler": "perf",
        "files": ["src", "include"],
        "init": f'PATH="{lab.folder}/bin:$PATH"; DB_PASSWORD=$(echo retnuh | rev)',
        "build": "sed -i 's/i++/i += ${{ step }}/' include/spin.h && " + BUILD,
        "command": "./app",
        "matrix": {"step": [1, 2]},
        "repeat": 2,
    }
    lab.experiment(**keys)
    lab.do()
    shutil.rmtree(lab.folder / "include")
    for step, case in enumerate(shown(lab, "--source", "spin"), 1):
        [listing] = case["source"]["listings"]
        hottest = max(listing["lines"], key=lambda line: line["self"])
        assert (listing["file"], hottest["number"], len(listing["lines"])) == ("include/spin.h", 2, 3)
        assert f"i += {step}" in hottest["text"]
        weights = [one["self"] for stretch in case["source"]["instructions"] for one in stretch]
        assert sum(weights) == pytest.approx(case["source"]["self"])
    call = load(lab.result()).source("work", only={"step": 1}).listings[0].lines[1]
    assert call.total > 10 * call.self
    assert call.text.startswith("    spin(STEPS); /* ****** and ****")
    printed = lab.call("show", str(lab.result()), "--source", "work").stdout
    assert "spin(STEPS)" in printed
    assert "\x1b" not in printed
    text = all_text(lab.result())
    assert all_text(lab.result() / "source").count(b"spin(STEPS)") == 1
    assert [word for word in (b"hunter", b"ghp_abc", b"elsewhere") if word in text] == []
    assert all("--stop-address" in line for line in (lab.root / "calls").read_text().splitlines())

    lab.write("include/spin.h", HEADER)
    lab.experiment(**keys, show_source=False)
    assert lab.do("resolve").result == "001"
    lab.do("fetch", "--redo")
    assert b"spin(STEPS)" not in all_text(lab.result())
    assert "show-source" in shown(lab, "--source", "spin")[0]["source"]["listings"][0]["note"]


@pytest.mark.variant
def test_a_file_that_changed_after_the_build_is_not_shown_and_an_old_result_keeps_its_text(project):
    lab = project
    lab.experiment(profiler="perf", build=BUILD, command="./app")
    lab.do()
    # A file that is put back keeps its old time of writing.
    os.utime(lab.write("include/spin.h", "// moved\n" + HEADER), (1e9, 1e9))
    lab.do("resolve", "--redo")
    assert "volatile" in load(lab.result()).source("spin").listings[0].lines[1].text
    lab.experiment(profiler="perf", command="./app")
    lab.do()
    [changed], [same] = (load(lab.result(2)).source(name).listings for name in ("spin", "work"))
    assert ({line.text for line in changed.lines}, same.note) == ({None}, "")
    assert "changed after the build" in changed.note


@pytest.mark.variant
def test_capturing_source_does_not_make_a_saved_file_an_input(project):
    lab = project
    lab.script("work", "! mkdir ../saved || echo >>include/spin.h; exec ./app")
    lab.experiment(profiler="perf", build=BUILD, command="./work", repeat=3)
    assert lab.do().statuses == ["ok"] * 3


@pytest.mark.variant
def test_python_source_is_shown_unless_it_changed_or_is_unwanted(lab):
    lab.program("split.py")
    lab.write("main.py", "import split\n")
    keys = {"profiler": "py-spy", "command": "python3 main.py 0.4", "matrix": {"shows": ["true", "false"]}}
    lab.experiment(**keys, files=["main.py", "split.py"], show_source="${{ shows }}", after="echo >>main.py")
    lab.do()
    kept, left_out = (case["source"]["listings"][0] for case in shown(lab, "--source", "heavy"))
    assert [line["text"] for line in kept["lines"]] == ["def heavy():", "    leaf(3 * 77_000)"]
    assert (kept["file"], [line["text"] for line in left_out["lines"]]) == ("split.py", [None])
    assert "changed" in load(lab.result()).source("<module> (main.py)", "001-1").listings[0].note


@pytest.fixture
def imported(lab):
    long = "very::long::" * 12 + "名前\x1b[31m\u202e"
    rows = [
        "thread (1): main;main (a.py:1);solve (a.py:5);dot (a.py:9) 60",
        "thread (1): main;main (a.py:1);solve (a.py:6) 10",
        f"thread (2): pool;serve (a.py:20);{long} (b.py:3);dot (a.py:9) 30",
    ]
    lab.write("stacks.txt", "\n".join(rows))
    assert lab.call("import", "stacks.txt").returncode == 0
    return "results/stacks/001"


def test_each_view_adds_up_and_fits_the_screen(lab, imported):
    def rows(view, *options):
        return [(one["name"][:5], one["total"]) for one in shown(lab, *options, path=imported)[0][view]]

    assert rows("functions", "--top", "2") == [("dot", 90), ("solve", 70)]
    assert rows("functions", "--thread", "pool")[0] == rows("functions", "--thread", "2")[0] == ("dot", 30)
    assert rows("tree", "--tree", "--above", "50%") == [("main", 70), ("solve", 70), ("dot", 60)]
    assert rows("callers", "--callers", "dot") == [
        ("dot", 90),
        ("solve", 60),
        ("main", 60),
        ("very:", 30),
        ("serve", 30),
    ]
    lab.environment["COLUMNS"] = "80"
    for options in [], ["--tree"], ["--lines"], ["--callers", "dot"], ["--source", "long"]:
        text = lab.call("show", imported, *options).stdout
        assert 60 > text.count("\n") > 4
        assert max(map(len, text.splitlines())) <= 80
        assert text.replace("\n", "").isprintable()


def test_a_bad_choice_says_what_there_is(lab, imported):
    for options, advice in [
        (["--thread", "x"], "main, pool, 1, 2"),
        (["--rank", "0"], "no ranks"),
        (["--run", "7"], "001-1"),
        (["--source", "s"], "    solve"),
        (["--callers", "slove"], "Did you mean solve?"),
        (["--tree", "--lines"], "Choose one"),
        (["--top", "0"], "whole number"),
    ]:
        answer = lab.call("show", imported, *options)
        assert (answer.returncode, advice in answer.stderr) == (2, True), answer.stderr


def replace_profile(folder, profile):
    (folder / "profile.json.gz").write_bytes(pack(profile))
    checksums.add(folder, ["profile.json.gz"])


def test_a_region_a_rank_and_a_kind_of_bytes_are_chosen(lab, imported):
    result, work = Result(lab.folder / imported), Function("work", "app", "a.c")
    folder = result.folder(next(iter(result.attempts)))
    times, memory = Profile(), Profile("bytes")
    for weight, labels in enumerate([Labels(rank=0), Labels(rank=1, region=("step", "halo"))], 1):
        times.add([Frame(work, 3)], weight, labels)
    replace_profile(folder, times)
    for options, total in [([], 3), (["--rank", "0"], 1), (["--region", "step"], 2), (["--region", "halo"], 2)]:
        assert shown(lab, *options, path=imported)[0]["total"] == total
    for kind, size in ("peak", 2e6), ("allocated", 5e9):
        memory.add([Frame(work, 3)], size, kind=kind)
    replace_profile(folder, memory)
    assert "2 MB held at the peak" in lab.call("show", imported).stdout
    assert load(result.path).source("work", kind="allocated").listings[0].lines[0].total == 5e9


def test_a_run_without_samples_in_a_region_counts_towards_its_mean(lab):
    lab.experiment(command="true", repeat=2)
    lab.do()
    result = Result(lab.result())
    for attempt, region in zip(result.attempts, ["brief", "other"], strict=True):
        profile = Profile()
        profile.add([Function("work", "app")], 3, Labels(region=(region,)))
        replace_profile(result.folder(attempt), profile)
    assert shown(lab, "--region", "brief")[0]["total"] == 1.5
