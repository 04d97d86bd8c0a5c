"""What the reports of one result make together."""

import pytest

from pipeline.experiment.case import Settings
from pipeline.profilers.vtune.exported import read_exported

SUMMARY = "Hierarchy Level\tMetric Name\tMetric Value\n0\tElapsed Time\t9.0\n"
COUNTS = f"{SUMMARY}1\tIPC\t1.5\n"
TREE = "Function Stack\tCPU Time:Self\tModule\tSource File\n"


@pytest.fixture
def read(tmp_path):
    def read(files, **keys):
        (folder := tmp_path / "raw/exported/vtune").mkdir(parents=True)
        (tmp_path / "facts").write_text("project /home/app\n")
        for name, text in ({"summary": SUMMARY} | files).items():
            (folder / f"{name}.csv").write_text(text)
        return read_exported(tmp_path, Settings(**keys))

    return read


def tree(*rows):
    return TREE + "".join(f"{name}\t{weight}\tapp\ta.c\n" for name, weight in rows)


def collector(text):
    return f"{COUNTS}0\tCollection and Platform Info\t\n1\tCollector Type\t{text}\n"


@pytest.mark.parametrize(
    ("summary", "keys", "is_empty"),
    [
        (COUNTS, {"analysis": "performance-snapshot"}, False),
        (COUNTS, {"analysis": "uarch-exploration", "knobs": {"pmu-collection-mode": "Summary"}}, False),
        (COUNTS, {"analysis": "gpu-offload"}, False),
        (COUNTS, {"analysis": "not-in-the-catalogue"}, False),
        (collector("Event-based counting driver"), {"analysis": "hpc-performance"}, False),
        (collector("Driverless Perf per-process counting,User-mode sampling and tracing"), {}, True),
        (COUNTS, {"analysis": "uarch-exploration"}, True),
        (SUMMARY, {"analysis": "performance-snapshot"}, True),
    ],
)
def test_a_result_without_functions_is_in_order_only_if_it_counts(read, summary, keys, is_empty):
    assert read({"summary": summary, "hotspots": "", "top-down": TREE}, **keys).is_empty == is_empty


def test_a_collection_that_was_never_resumed_says_so(read):
    [finding] = read({"summary": f"{COUNTS}1\tPaused Time\t9.0\n"}, delay=2).findings
    assert (finding.code, "stayed paused" in finding.message) == ("no-samples", True)


def test_a_tree_that_cannot_be_read_is_not_dropped_in_silence(read):
    reading = read({"top-down": tree(("main", "?"), (" f", 1.0)), "hotspots": "Function\tCPU Time\nf\t1.0\n"})
    assert (reading.profile.total, [one.code for one in reading.findings]) == (1, ["profiler-warning"])


@pytest.mark.parametrize(("leaf", "inlined"), [(2.0, [[False, False, False], [False, True, False]]), (5.0, None)])
def test_a_function_is_inlined_only_where_it_is_not_called(read, leaf, inlined):
    whole = tree(("main", 0.0), (" a", 0.0), ("  f", 1.0), (" f", 0.0), ("  leaf", 2.0))
    called = tree(("main", 0.0), (" a", 0.0), ("  f", 1.0), (" leaf", leaf))
    profile = read({"top-down": whole, "not-inlined": called}).profile
    frames = list(profile.frames)
    assert [[frames[at].inlined for at in stack] for stack in profile.call_stacks] == (inlined or [[False] * 3] * 2)


def test_a_line_of_a_macro_belongs_to_its_function_and_files_are_named_from_the_project_on(read):
    lines = "Function\tSource File Path\tSource Line\tCPU Time\tModule\n"
    lines += "f\t/home/app/src/../src/a.c\t7\t2.0\tapp\nf\t/usr/include/m.h\t3\t1.0\tapp\n"
    profile = read({"top-down": tree(("main", 0.0), (" f", 3.0)), "lines": lines}).profile
    f, main = (one.function for one in profile.functions())
    assert (f.file, main.file) == ("src/a.c", "src/a.c")
    assert profile.lines == {(f, "src/a.c", 7): 2, (f, "/usr/include/m.h", 3): 1}
