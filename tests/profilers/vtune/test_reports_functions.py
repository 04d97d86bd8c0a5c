"""Two functions are never one row, and one function is never two."""

import pytest

from pipeline.profilers.vtune.reports.reader import combine, read_report

HEADER = "Function,CPU Time,Module,Function (Full),Source File\n"
OVERLOADS = f"{HEADER}solve,4.0,app,solve(void),a.cpp\nwork,3.0,app,work(int),a.cpp\nwork,2.0,app,work(double),a.cpp\n"
STATICS = f"{HEADER}helper,2.0,app,helper,a.c\nhelper,1.0,app,helper,b.c\n"


def read(text):
    return read_report(text.encode())


def rows(report):
    return [(one.name, one.file, one.self) for one in report.profile.functions()]


def test_overloads_stay_apart():
    assert rows(read(OVERLOADS)) == [("solve", "a.cpp", 4), ("work(int)", "a.cpp", 3), ("work(double)", "a.cpp", 2)]


def test_statics_stay_apart_and_keep_their_own_lines():
    by_line = "Function,Source Line,CPU Time,Source File\nhelper,7,2.0,a.c\nhelper,9,1.0,b.c\n"
    report = combine([read(STATICS), read(by_line)])
    assert rows(report) == [("helper", "a.c", 2), ("helper", "b.c", 1)]
    functions = [one.function for one in report.profile.functions()]
    assert [(line.function, line.number) for line in report.profile.lines] == list(zip(functions, [7, 9], strict=True))


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("__heat_MOD_step", "heat::step"),
        ("heat_mp_step_", "heat::step"),
        ("_ZN4Grid4stepEi", "Grid::step"),
        ("step.constprop.0", "step"),
        ("func@0x4010", "func@0x4010"),
        ("step$omp$parallel@12", "step$omp$parallel@12"),
        ("[Loop at line 12 in step]", "[Loop at line 12 in step]"),
    ],
)
def test_a_symbol_reads_well(symbol, name):
    assert rows(read(f"Function,CPU Time,Module\n{symbol},1.0,app\n")) == [(name, "", 1)]
    assert rows(read(f"{HEADER}{symbol},1.0,app,{symbol},[Unknown]\n")) == [(name, "", 1)]


def test_a_tree_takes_the_details_that_a_flat_report_has():
    tree = "Function Stack,CPU Time:Self,Function (Full)\nsolve,4.0,solve(void)\n work,3.0,work(int)\n"
    tree += " work,2.0,work(double)\n"
    assert rows(combine([read(tree), read(OVERLOADS)])) == rows(read(OVERLOADS))


def test_the_rest_of_a_summary_counts_but_is_never_the_hottest_function(lab):
    summary = (
        "Elapsed Time: 2.000s\n    CPU Time: 10.000s\n\nTop Hotspots\n"
        "Function  Module  CPU Time\n--------  ------  --------\n"
        "solve     app       3.000s\n[Others]  N/A       7.000s\n"
    )
    outcome = lab.do("import", path=lab.write("summary.txt", summary))
    [run] = outcome.runs
    assert (run["total"], [one["name"] for one in run["functions"]]) == (10, ["solve", "[Others]"])
    assert ("solve accounts for 30%" in outcome.output, "[Others]" in outcome.output) == (True, False)
    assert "solve accounts for 30%" in (lab.folder / outcome.document["path"] / "report.html").read_text()
