"""Each finding names the run's own cause, and goes when its advice is followed."""

import re

import pytest

from pipeline.experiment.case import Settings
from pipeline.profile.model import GENERATED, Function, Profile
from pipeline.profilers.perf.counters import parse_counts
from pipeline.profilers.perf.stacks import broken_stacks
from pipeline.protocol import Answer
from pipeline.steps.check.cautions import case_cautions
from pipeline.store.facts import Facts
from tests.support.needs import need
from tests.support.places import alone

LOADER = """
#include <dlfcn.h>
#include <unistd.h>
int main(void) {
    link("copies/plugin.so", "passing.so");
    void *library = dlopen("./passing.so", RTLD_NOW);
    unlink("passing.so");
    return ((int (*)(void))dlsym(library, "leaf"))() - 1;
}
"""


def fix_of(outcome, code):
    [fix] = [one["fix"] for one in outcome.runs[0]["findings"] if one["code"] == code]
    return fix


@alone
@pytest.mark.parametrize(
    ("size", "call_graph", "cause"),
    [("-DDEPTH=1000", "fp", "kernel.perf_event_max_stack"), ("-DBYTES=32768", "dwarf", "large local variables")],
)
def test_deep_and_large_stacks_get_a_setting_that_works(lab, size, call_graph, cause):
    need("perf")
    lab.compile("stacks.c", size, "-O1", "-fno-omit-frame-pointer")
    lab.experiment(profiler="perf", command="./app", knobs={"call-graph": call_graph})
    fix = fix_of(lab.do(), "broken-stacks")
    assert cause in fix
    advised = re.findall("`call-graph: (.*?)`", fix)[0]
    outcome = lab.do("run", "--set", f"knobs.call-graph={advised}")
    assert "broken-stacks" not in outcome.codes
    assert "main" in [one["name"] for one in outcome.runs[0]["functions"]]


def test_a_deleted_library_is_called_deleted_and_a_copy_names_it(lab):
    need("perf")
    (lab.folder / "copies").mkdir()
    lab.compile("stacks.c", "-shared", "-fPIC", output="copies/plugin.so")
    lab.compile(lab.write("loader.c", LOADER))
    lab.experiment(profiler="perf", command="./app")
    assert "passing.so was deleted" in fix_of(lab.do(), "unresolved-symbols")
    lab.experiment(profiler="perf", command="./app", symbols=["copies"])
    outcome = lab.do("resolve", "--redo")
    assert (outcome.codes, outcome.runs[0]["functions"][0]["name"]) == ([], "leaf")


def test_a_system_library_is_told_by_its_package(lab):
    need("perf", "dpkg-query")
    lab.write("data", "".join(f"{number * number}\n" for number in range(40_000)))
    lab.experiment(profiler="perf", command=[need("xz"), "--keep", "data"])
    fix = fix_of(lab.do(), "unresolved-symbols")
    assert ("liblzma5-dbgsym" in fix, "Build with" in fix) == (True, False)


@pytest.mark.parametrize(
    ("call_graph", "stack", "noted", "advice"),
    [
        ("fp", [Function("down", "app")] * 127, {}, "at most 127 frames"),
        ("fp", [Function("down", "app")] * 8000, {"max-stack": "8000"}, "call-graph: none"),
        ("fp", [Function("down", "libx.so")] * 3, {}, "libx.so has no frame pointers"),
        ("dwarf,65528", [Function("leaf", "app")], {}, "use `call-graph: fp`."),
        ("dwarf,65528", [Function("down", "app")] * 2000, {}, "kernel.perf_event_max_stack: 8000"),
        ("dwarf", [Function("leaf", "app")], {"no-unwind-table": ""}, "--eh-frame-hdr"),
        ("dwarf", [Function("main.hot", "app", "main.go")], {}, "Go. Use `call-graph: fp`"),
        ("dwarf", [Function("hot", GENERATED)], {}, "generated code. Use `call-graph: fp`"),
    ],
)
def test_the_advice_follows_from_where_the_stacks_end(call_graph, stack, noted, advice):
    profile = Profile()
    profile.add(stack, 1)
    [finding] = broken_stacks(profile, call_graph, Facts(noted=noted))
    assert advice in finding.fix


@pytest.mark.parametrize(
    ("lacking", "kind", "words"),
    [
        ("symtab", "", "only its libraries' and its exported functions will have names"),
        ("dynsym", "", "its functions will have no names"),
        ("symtab", "go", "its functions will have no names; build it without -s"),
        ("debug_info", "rust", "no source lines; build it with `debug = true`"),
    ],
)
def test_the_note_on_symbols_says_what_will_be_missing(lacking, kind, words):
    probe = Answer.parse(f"program /app\nlacks-section {lacking}\nbinary {kind}")
    [note] = case_cautions(Settings(), probe, "perf")
    assert words in note


def test_each_kind_of_core_counts_by_its_share_of_the_run():
    rows = [
        "233066666;;cpu_core/cycles:u/;4300000;0.43;;",
        "604097080;;cpu_atom/cycles:u/;995700000;99.57;;",
        "1205003298;;cpu_atom/instructions:u/;995700000;99.57;;",
        "<not counted>;;cpu_core/instructions:u/;0;0.00;;",
    ]
    counts = parse_counts("\n".join(rows)).profile.metrics
    assert counts["cycles"] == pytest.approx(602.5e6, rel=1e-4)
    assert counts["instructions per cycle"] == pytest.approx(2, rel=1e-4)
