"""Each function has one row and its own time, whether or not the compiler has kept it apart."""

import subprocess

import pytest

from pipeline.api import load
from tests.support.needs import need
from tests.support.places import alone, variant

SPIN = "for (volatile long i = 0; i < 100000000; i++);"


def costs(run):
    return {(one["name"], one["file"]): one for one in run["functions"] if one["total"] > 0.03 * run["total"]}


@pytest.mark.parametrize("call_graph", ["dwarf", variant("none")])
def test_inlined_functions_overloads_and_lambdas_have_their_own_rows(lab, call_graph):
    need("perf", "addr2line")
    lab.program("inlined.cpp")
    build = f"{need('g++')} -O2 -g {'-no-pie' * (call_graph == 'none')} inlined.cpp -o app"
    lab.experiment(profiler="perf", files="inlined.cpp", build=build, command="./app", knobs={"call-graph": call_graph})
    [run] = lab.do().runs
    lambdas = "lambda at inlined.cpp:15", "lambda at inlined.cpp:16"
    names = ["physics::force<int>", "drift", "step(int)", "step(double)", *lambdas]
    assert {name for (name, file), one in costs(run).items() if one["self"] and file == "inlined.cpp"} >= set(names)
    assert costs(run)["main", "inlined.cpp"]["self"] < 0.02 * run["total"]
    assert {(line["function"], line["line"]) for line in run["lines"]} >= set(
        zip(names, [8, 10, 11, 12, 15, 16], strict=True)
    )
    assert sum(one.self for one in load(lab.result()).profile("001-1").functions()) == pytest.approx(run["cpu_time"])


def test_a_function_is_the_same_whether_or_not_a_build_inlines_it(lab):
    need("perf", "addr2line")
    lab.write(
        "a.cpp", f"namespace {{ HOW void work(int) {{ {SPIN} }} }}\nint main(int count, char **) {{ work(count); }}"
    )
    how = {"apart": {"word": "__attribute__((noinline))"}, "inlined": {"word": "inline"}}
    build = need("g++") + " -O2 -g -DHOW=${{ how.word }} a.cpp -o app"
    lab.experiment(
        profiler="perf",
        files="a.cpp",
        build=build,
        command="./app",
        matrix={"how": how},
        compare={"baseline": {"how": "apart"}},
    )
    [case] = lab.do().document["comparison"]["baseline"]["cases"]
    assert [one["presence"] for one in case["functions"] if "work" in one["name"]] == ["both"]


def test_statics_of_one_name_and_files_of_one_base_name_differ(lab):
    need("perf", "addr2line")
    for name in "shop", "blog":
        lab.write(
            f"src/{name}/view.c",
            f"__attribute__((noinline)) static void render(void) {{ {SPIN} }}\nvoid {name}(void) {{ render(); }}",
        )
    lab.write("src/main.c", "void shop(void), blog(void);\nint main(void) { shop(); blog(); }")
    lab.experiment(profiler="perf", files="src", build=f"{need('cc')} -O1 -g src/*.c src/*/*.c -o app", command="./app")
    assert costs(lab.do().runs[0]).keys() >= {("render", "src/shop/view.c"), ("render", "src/blog/view.c")}


def test_a_fortran_procedure_is_named_with_its_module(lab):
    need("perf")
    loop = "real, volatile :: x\ninteger :: i\nx = 0\ndo i = 1, 30000000\nx = x + 1\nend do"
    lab.write(
        "a.f90",
        f"module grid\ncontains\nsubroutine relax\n{loop}\nend subroutine\nend module\nuse grid\ncall relax\nend",
    )
    lab.experiment(profiler="perf", files="a.f90", build=f"{need('gfortran')} -g a.f90 -o app", command="./app")
    assert lab.do().runs[0]["functions"][0]["name"] == "grid::relax"


@alone
def test_instances_of_a_rust_generic_differ(lab):
    need("perf", "addr2line")
    # They go by the clock, since two copies of one loop need not be equally fast.
    lab.write(
        "a.rs",
        """use std::{hint::black_box, time::Instant};
        #[inline(never)] fn crunch<T: Default>(milliseconds: u128) {
            let start = Instant::now();
            while start.elapsed().as_millis() < milliseconds { for i in 0..1_000_000u64 { black_box(i); } }
            black_box(T::default());
        }
        fn main() { crunch::<u8>(450); crunch::<String>(150); }""",
    )
    subprocess.run([need("rustc"), "-O", "-g", "a.rs"], cwd=lab.folder, check=True)
    lab.experiment(profiler="perf", command="./a")
    totals = sorted(one["total"] for (name, _), one in costs(lab.do().runs[0]).items() if name.startswith("a::crunch"))
    assert totals[1] / totals[0] == pytest.approx(3, rel=0.3)


@pytest.mark.variant
def test_a_library_that_was_replaced_in_mid_run_without_a_build_id_is_a_finding(lab):
    need("perf")
    lab.write("plug.c", f"void NAME(void) {{ {SPIN} }}\nvoid go(void) {{ NAME(); }}")
    load_it = 'system("cp %s.so new; mv new plug.so"); plug = dlopen("./plug.so", RTLD_NOW);'
    load_it += ' ((void (*)(void))dlsym(plug, "go"))(); dlclose(plug);'
    lab.write(
        "a.c",
        "#include <dlfcn.h>\n#include <stdlib.h>\n"
        f"int main(void) {{ void *plug; {load_it % 'alpha'} {load_it % 'beta'} }}",
    )
    build = [
        "cc a.c -o app",
        "for name in alpha beta; do cc -g -shared -fPIC -Wl,--build-id=${{ id }} -DNAME=$name plug.c -o $name.so; done",
    ]
    lab.experiment(
        profiler="perf", files=["a.c", "plug.c"], build=build, command="./app", matrix={"id": ["none", "sha1"]}
    )
    without, advised = lab.do(status=1).runs
    assert ([one["code"] for one in without["findings"]][:1], advised["status"]) == (["binary-changed"], "ok")
    assert costs(advised)["beta", "plug.c"]["self"] < 0.75 * advised["total"]


@pytest.mark.variant
def test_each_address_is_looked_up_once_for_a_build(lab):
    need("perf")
    lab.compile("split.c")
    spy = f"case $* in *without-symbols) tee -a '{lab.root}/asked' ;; *) cat ;; esac"
    lab.script("bin/addr2line", f'{spy} | {need("addr2line")} "$@"')
    lab.environment["PATH"] = f"{lab.folder}/bin:{lab.environment['PATH']}"
    # A hook makes the job resolve one run after the other.
    lab.experiment(profiler="perf", command="./app 0.1", repeat=3, before="true")
    assert all(run["lines"] for run in lab.do().runs)
    asked = (lab.root / "asked").read_text().split()[::2]
    [symbols] = {
        line
        for file in lab.result().glob("runs/*/1/raw/symbols.txt")
        for line in file.read_text().split("\n")
        if line.startswith("module") and line.endswith("/app")
    }
    keys = set()
    for file in lab.result().glob("runs/*/1/raw/symbols.txt"):
        keys |= {
            line.split()[1]
            for line in file.read_text().partition(f"{symbols}\n")[2].partition("module ")[0].splitlines()
            if line.startswith("at ")
        }
    assert len(asked) == len(keys)


OVERLOADS = """#include <ctime>
#define BURN(share) for (auto end = clock() + share * CLOCKS_PER_SEC / 100; clock() < end;) \\
    for (volatile int i = 0; i < 300000; i++);
void solve() { BURN(40) }
void work(int) { BURN(30) }
void work(double) { BURN(30) }
int main() { solve(); work(1); work(1.0); }
"""


def test_overloads_do_not_add_up_to_the_hottest_function(lab):
    need("perf", "addr2line")
    lab.compile(lab.write("a.cpp", OVERLOADS), "-O0", compiler="g++")
    lab.experiment(profiler="perf", command="./app", knobs={"call-graph": "fp"})
    hottest = {one["name"]: one["self"] for one in lab.do().runs[0]["functions"][:3]}
    shares = {name: seconds / sum(hottest.values()) for name, seconds in hottest.items()}
    assert shares == pytest.approx({"solve": 0.4, "work(int)": 0.3, "work(double)": 0.3}, abs=0.05)
