"""A one-line file profiles Java, Node and Go."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pipeline.jobs.calls import library
from pipeline.profile.model import GENERATED
from pipeline.profilers.perf.generated import CodeMap, generated_function, without_places
from pipeline.profilers.perf.symbols import Address, Symbols
from tests.support.needs import need

JAVASCRIPT = """
function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s + i * 7) % 1000003; return s }
for (let k = 0; k < 70; k++) hot(3e6);
require("fs").writeFileSync(process.argv[2], `${process.pid} ${process.title}`);
"""
JAVA = """
public class Work {
    static long hot(int n) { long s = 0; for (int i = 0; i < n; i++) s = (s + i * 7L) % 1000003; return s; }
    public static void main(String[] words) throws Exception {
        long sum = hot(60_000_000);
        System.out.println("own " + System.getProperty("own") + " " + sum);
    }
}
"""
GO = """package main

//go:noinline
func hot(n int) (s int) {
	for i := 0; i < n; i++ {
		s = (s + i*7) % 1000003
	}
	return
}

func main() { println(hot(40000000)) }
"""


def hottest(run):
    return run["functions"][0]


@pytest.mark.variant
def test_node_behind_a_wrapper_keeps_its_names_and_leaves_nothing_behind(lab):
    need("perf", "node")
    lab.write("src/m.js", JAVASCRIPT)
    lab.script("start", f'node src/m.js "{lab.root}/said"\ntrue')
    lab.experiment(profiler="perf", command="./start", environment={"NODE_OPTIONS": "--title=mine"})
    outcome = lab.do()
    [run], (pid, title) = outcome.runs, (lab.root / "said").read_text().split()
    assert (hottest(run)["name"], hottest(run)["file"], title) == ("hot", "src/m.js", "mine")
    assert (run["chosen"]["runtime"], run["chosen"]["call-graph"]) == ("node", "fp")
    assert "runtime is node" in outcome.output
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    assert not list(lab.folder.rglob("isolate-*"))
    assert lab.do("resolve", "--redo").runs[0]["functions"] == run["functions"]


@pytest.mark.variant
def test_the_users_own_call_graph_and_map_stay_and_the_advice_mends_the_stacks(lab):
    need("perf", "node")
    lab.write("m.js", JAVASCRIPT)
    command = ["node", "--perf-basic-prof", "m.js", str(lab.root / "said")]
    lab.experiment(profiler="perf", command=command, knobs={"call-graph": "dwarf", "sampling-interval": 4})
    [run] = lab.do().runs
    [fix] = [one["fix"] for one in run["findings"] if one["code"] == "broken-stacks"]
    assert "node. Use `call-graph: fp`" in fix
    assert "only-functions" not in run["chosen"]["NODE_OPTIONS"]
    assert not list(lab.folder.glob("isolate-*"))
    assert "broken-stacks" not in lab.do("run", "--set", "knobs.call-graph=fp").codes


def test_java_gets_names_and_callers_and_keeps_the_users_options(lab):
    need("perf", "java")
    subprocess.run([need("javac"), "-J-XX:TieredStopAtLevel=1", lab.write("Work.java", JAVA)], check=True)
    lab.experiment(profiler="perf", command="java Work", environment={"JAVA_TOOL_OPTIONS": "-Down=1"})
    outcome = lab.do()
    assert (hottest(outcome.runs[0])["name"], outcome.codes) == ("Work.hot", [])
    assert "libjli" not in outcome.output
    assert "own 1" in (lab.result() / "runs/001-1/1/stdout").read_text()


@pytest.mark.variant
def test_go_gets_whole_stacks_and_a_stripped_one_is_told_the_truth(lab):
    need("perf")
    build = [need("go"), "build", "-o", lab.folder / "app", lab.write("main.go", GO)]
    subprocess.run(build, check=True, env=os.environ | {"CGO_ENABLED": "0"})
    lab.experiment(profiler="perf", command="./app")
    outcome = lab.do()
    assert (hottest(outcome.runs[0])["name"], outcome.codes) == ("main.hot", [])
    subprocess.run([need("strip"), lab.folder / "app"], check=True)
    outcome = lab.do()
    assert "stripped, so its functions will have no names" in outcome.output
    assert outcome.codes == ["unresolved-symbols"]
    assert "stripped Go program" in json.dumps(outcome.runs[0]["findings"])


@pytest.mark.parametrize(
    ("command", "script", "runtime"),
    [
        ("./renamed", "", "java"),
        ("env A=1 timeout 5 java -jar app.jar", "", "java"),
        ("sh -c 'cd . && exec java App'", "", "java"),
        ("./script", "#!/usr/bin/env -S java --source 17\n", "java"),
        ("./script", '#!/bin/sh\nA=1 nice "$(dirname "$0")/renamed" "$@"\n', "java"),
        ("sh script", '#!/bin/sh\nrun=$JAVA_HOME/bin/java\nexec "$run"\n', "java"),
        ("./script", "#!/bin/sh\n# java is slower\necho java\n./java\n./script\n", ""),
        ("./java", "", ""),
        ("cat ./renamed", "", ""),
    ],
)
def test_a_runtime_is_known_by_what_it_is(tmp_path, command, script, runtime):
    shutil.copy(need("java"), tmp_path / "renamed")
    shutil.copy(need("true"), tmp_path / "java")
    (tmp_path / "script").write_text(script)
    (tmp_path / "script").chmod(0o755)
    text = f"{library({})}\ntell_runtime {command} </dev/null"
    assert subprocess.run(["sh"], input=text, cwd=tmp_path, capture_output=True, text=True).stdout.strip() == runtime


@pytest.mark.parametrize(
    ("one", "other", "name", "file"),
    [
        ("JS:~hot /a/src/m.js:1:17", "JS:*hot /b c/src/m.js:1:17", "hot", "src/m.js"),
        ("LazyCompile:^get size /a/m.js:4", "JS:+get size file:///b%20c/m.js:4:1", "get size", "m.js"),
        ("JS:~ /a/m.js:3:35", "JS:* /b c/m.js:3:35", "anonymous at m.js:3:35", "m.js"),
        ("Eval:~ /a/m.js:1:1", "JS:~ /b c/m.js:1:1", "top level of m.js", "m.js"),
        ("JS:~join node:path:9:3", "JS:^join node:path:9:3", "join", "node:path"),
        ("JS:fib-3-liftoff", "JS:fib-3-turbofan", "fib", ""),
        ("void W$$Lambda$1/0x00007f01.run()", "void W$$Lambda$27/0x00007e99.run()", "W$$Lambda.run", ""),
    ],
)
def test_a_generated_function_is_the_same_in_every_tier_run_and_checkout(one, other, name, file):
    function = generated_function(one, ["/a"])
    assert function == generated_function(other, ["/b c"])
    assert (function.name, function.module, function.file) == (name, GENERATED, file)


def test_namesakes_stay_apart_and_others_survive_an_edit_above_them():
    symbols = "JS:*run /m.js:2:5", "JS:*run /m.js:9:5", "JS:*alone /m.js:20:1"
    renamed = without_places({generated_function(symbol, []) for symbol in symbols})
    assert {(one.name, one.signature) for one in renamed.values()} == {
        ("run at m.js:2:5", ""),
        ("run at m.js:9:5", ""),
        ("alone", ""),
    }
    assert generated_function("long W.hot(int)", []) != generated_function("long W.hot(long)", [])


def test_later_code_takes_the_place_of_earlier_code():
    found = CodeMap("100 100 old\n0x140 0x20 new one\n300 10 far\n100 10 head\n")
    names = [found.name_at(address) for address in (0xFF, 0x100, 0x110, 0x140, 0x160, 0x200, 0x30F, 0x310)]
    assert names == ["", "head", "old", "new one", "old", "", "far", ""]


@pytest.mark.parametrize(
    ("maps", "name"), [({"7": CodeMap("10 10 ours")}, "ours"), ({}, "[unknown]"), (None, "another's")]
)
def test_only_the_map_that_a_run_has_kept_names_its_code(maps, name):
    [frame] = Symbols("", [], maps).frames(Address("/tmp/perf-7.map", "18", "another's", "0x8"), is_caller=False)
    assert frame.function.name == name


@pytest.mark.variant
def test_identical_node_code_in_two_checkouts_has_the_same_functions(lab):
    need("perf", "node")
    for checkout in "one", "two":
        lab.write(f"{checkout}/src/m.js", JAVASCRIPT.replace("k < 70", "k < 25"))
        command = ["node", "src/m.js", str(lab.root / "said")]
        lab.experiment(f"{checkout}/b.yaml", profiler="perf", command=command, workdir=str(lab.folder / checkout))
        lab.do(path=f"{checkout}/b.yaml")
    [case] = lab.do("compare", "two/b.yaml", path="one/b.yaml").document["cases"]
    # A function with a sample or two comes and goes by chance, so only the names of those can be checked.
    assert [one["presence"] for one in case["functions"] if one["name"] == "hot"] == ["both"]
    assert not [one for one in case["functions"] if lab.root.name in one["name"] + one["module"] + one["file"]]
