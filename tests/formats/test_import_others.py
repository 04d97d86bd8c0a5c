"""pprof, `perf script`, cProfile and .cpuprofile, each held against the figures of the tool that wrote it."""

import cProfile
import gzip
import json
import marshal
import pstats
import re
import subprocess
import textwrap
from contextlib import suppress

import pytest

from pipeline.formats import pprof_messages as pprof
from pipeline.formats.readers.files import read_file
from pipeline.profile.model import KERNEL
from pipeline.profilers.perf.script_text import is_script_text, read_script_text
from tests.support.needs import need


def costs(profile):
    return {cost.name: (cost.self, cost.total) for cost in profile.functions()}


def profile_in(data):
    [(_, profile)] = read_file(data).cases
    return profile


def heap(held=100, **more):
    """`inner` is inlined into `outer`, which also calls an address without a name."""
    message = pprof.Profile(
        sample_type=[{"type": 1, "unit": 2}, {"type": 3, "unit": 4}],
        sample=[{"location_id": [1], "value": [3, held]}, {"location_id": [2, 3], "value": [1, 20]}],
        mapping=[{"id": 1, "filename": 5}],
        location=[
            {"id": 1, "mapping_id": 1, "line": [{"function_id": 1, "line": 7}, {"function_id": 2, "line": 12}]},
            {"id": 2, "mapping_id": 1},
            {"id": 3, "mapping_id": 1, "line": [{"function_id": 2, "line": 14}]},
        ],
        function=[{"id": 1, "name": 6, "filename": 8}, {"id": 2, "name": 7, "filename": 8}],
        string_table=[b"", b"objects", b"count", b"space", b"bytes", b"/bin/app", b"inner", b"outer", b"app.go"],
        **more,
    )
    return message.SerializeToString()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pprof_gives_its_default_sample_type_with_lines_and_inlining(pack):
    profile = profile_in(pack(heap()))
    assert (profile.unit, costs(profile)) == ("bytes", {"inner": (100, 100), "[unknown]": (20, 20), "outer": (0, 120)})
    assert [(line.function.module, line.file, line.number) for line in profile.lines] == [("app", "app.go", 7)]
    assert [frame.function.name for frame in profile.frames if frame.inlined] == ["inner"]
    counted = profile_in(pack(heap(default_sample_type=1)))
    assert (counted.unit, counted.total) == ("objects", 4)


def test_gos_own_profile_has_the_figures_that_pprof_shows(lab):
    go = need("go")
    # The compiler can profile itself, and needs no build.
    lab.write("a.go", "package a\n" + "".join(f"func F{n}(x []int) int {{ return x[{n}] }}\n" for n in range(300)))
    compiler = subprocess.check_output([go, "tool", "-n", "compile"], text=True).strip()
    subprocess.run([compiler, "-p=a", "-memprofile=m", "-memprofilerate=999", "a.go"], cwd=lab.folder, check=True)
    subprocess.run([go, "tool", "pprof", "-proto", "-output=heap", compiler, "m"], cwd=lab.folder, check=True)
    top = subprocess.check_output([go, "tool", "pprof", "-top", "-unit=B", "heap"], cwd=lab.folder, text=True)
    rows = re.findall(r"(?m)^ *(\d+)B? +\S+% +\S+% +(\d+)B +\S+% +(\S+)", top)[:5]
    ours = costs(profile_in((lab.folder / "heap").read_bytes()))
    assert [ours[name] for *_, name in rows] == [(int(own), int(total)) for own, total, _ in rows] != []


def statistics(tmp_path):
    profiler = cProfile.Profile()
    profiler.runcall(textwrap.fill, "some words " * 99)
    profiler.dump_stats(tmp_path / "out")
    return tmp_path / "out"


def test_cprofile_keeps_its_own_and_cumulative_times_and_gains_no_stacks(lab):
    file = statistics(lab.folder)
    outcome = lab.do("import", path=file)
    ours = {one["name"]: (one["self"], one["total"]) for one in outcome.runs[0]["functions"]}
    theirs = {name: row[2:4] for (_, _, name), row in pstats.Stats(str(file)).stats.items()}
    for name in "wrap", "_wrap_chunks", "<built-in method builtins.len>":
        assert ours[name] == pytest.approx(theirs[name], abs=1e-8)
    profile = profile_in(file.read_bytes())
    assert {len(stack) for stack in profile.stacks()} == {1}
    assert sum(one.name.startswith("fill:") for one in profile.all_functions()) == 2
    assert "no stacks" in outcome.output


def node(number, name, line, *children):
    frame = {"functionName": name, "url": "file:///my%20app/a.js" * (line >= 0), "lineNumber": line, "columnNumber": 0}
    return {"id": number, "callFrame": frame, "children": children}


def cpuprofile(**changes):
    nodes = [node(1, "(root)", -1, 2, 5), node(2, "", 0, 3, 4), node(3, "f", 4), node(4, "f", 9), node(5, "(idle)", -1)]
    document = {"nodes": nodes, "startTime": 0, "samples": [3, 2, 4, 5], "timeDeltas": [9000, 3000, -2000, 5000]}
    return json.dumps(document | changes).encode()


def test_a_sample_of_v8_lasts_until_the_next():
    profile = profile_in(cpuprofile())
    assert costs(profile) == {
        "(anonymous):1": (0.003, 0.006),
        "f:10": (0.002, 0.002),
        "f:5": (0.001, 0.001),
        "[waiting]": (0.002, 0.002),
        "(idle)": (0, 0.002),
    }
    assert {one.file for one in profile.all_functions()} == {"a.js", ""}


def test_nodes_own_profile_covers_its_time(lab):
    lab.write("a.js", "function spin() { for (const end = Date.now() + 100; Date.now() < end; ); }\nspin();")
    subprocess.run([need("node"), "--cpu-prof", "--cpu-prof-name=out", "a.js"], cwd=lab.folder, check=True)
    theirs, profile = json.loads((lab.folder / "out").read_text()), profile_in((lab.folder / "out").read_bytes())
    assert profile.samples == len(theirs["samples"])
    assert profile.total == pytest.approx(
        sum(theirs["timeDeltas"][1:]) / 1e6 * (1 + 1 / (profile.samples - 1)), rel=0.05
    )
    assert costs(profile)["spin"][1] > 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (heap(held=-5), "negative values"),
        (gzip.compress(heap(), mtime=0)[:-9], "cut or damaged"),
        (gzip.compress(heap()[:20], mtime=0), "no whole pprof"),
        (heap(default_sample_type=77), "pprof file is cut or damaged"),
        (marshal.dumps({("a.py", 1, "f"): compile("1", "", "eval")}), "does not write"),
        (marshal.dumps({("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})})[:-1], "ends early"),
        (cpuprofile(timeDeltas=[1]), "cpuprofile file is cut or damaged"),
        (cpuprofile(nodes=[node(number, "f", 1, number) for number in range(6)]), "its own caller"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        read_file(data)


def test_no_change_of_a_byte_is_more_than_a_refusal():
    for data in heap(), marshal.dumps({("a.py", 1, "f"): (1, 2**40, 0.5, 0.5, {("a.py", 1, "f"): (1, 1, 0.0, 0.0)})}):
        for place in range(3, len(data)):
            with suppress(ValueError):
                found = read_file(data[:place] + bytes([data[place] ^ 0x8B]) + data[place + 1 :])
                assert not found or found.cases[0][1].total >= 0


SCRIPT = """# captured on: today
Web Content 2  70/71  [001]  3.500000:    2000000 cpu-clock:u: \n\
\tffffffff81000010 do_syscall_64+0x1 ([kernel.kallsyms])
\t            1130 add+0x4
  app.h:3 (inlined)
\t            1130 Vec<int, 3>::sum+0x4 (/my app (2)/app)
  app.cpp:9
\t            1200 main+0x10 (/my app (2)/app)
\tffffffffffffffff [unknown] ([unknown])

             app    72  3.600000:    1000000 cpu-clock:u:      1200 main+0x10 (/my app (2)/app)
             app    72  3.700000:          5 page-faults:      7f00 [unknown] (/lib/libc.so.6)
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n", " \n"])
def test_perfs_text_gives_events_threads_modules_and_inlining(ending):
    assert is_script_text(SCRIPT)
    clock, faults = (reading.profile for reading in read_script_text(SCRIPT.replace("\n", ending).split("\n")).values())
    assert {tuple(one[:2] for one in stack): weight for stack, weight in clock.stacks().items()} == {
        (("main", "app"), ("Vec<int, 3>::sum", "app"), ("add", "app"), ("do_syscall_64", KERNEL)): 0.002,
        (("main", "app"),): 0.001,
    }
    assert (list(clock.threads), faults.unit, faults.total) == (["Web Content 2 (71)", "app (72)"], "page-faults", 5)


@pytest.mark.parametrize(("cut", "line"), [("(/my app", 6), ("[unknown] (/lib", 12)])
def test_perfs_text_is_refused_where_it_is_cut(cut, line):
    with pytest.raises(ValueError, match=f"line {line} "):
        read_script_text(SCRIPT[: SCRIPT.index(cut) + len(cut)].split("\n"))


def test_perfs_own_text_has_the_figures_of_its_report(lab):
    lab.compile("split.c")
    record = (
        "record",
        "--no-bpf-event",
        "-N",
        "-e",
        "cpu-clock:u",
        "-operf.data",
        "-F",
        "999",
        "-g",
        "--user-callchains",
        "./app",
        "0.1",
    )
    report = "report", "--stdio", "--no-children", "-g", "none", "--fields", "period,sym"
    _, text, table = (
        subprocess.check_output([need("perf"), *words], cwd=lab.folder, text=True)
        for words in (record, ["script", "--no-inline"], report)
    )
    [run] = lab.do("import", path=lab.write("out.perf", text)).runs
    period, name = re.search(r"(?m)^ +(\d+) +\[.\] (\S+)", table).groups()
    assert (run["functions"][0]["name"], run["functions"][0]["self"]) == (name, pytest.approx(int(period) / 1e9))
