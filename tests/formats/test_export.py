import csv
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from pipeline.api import load
from pipeline.profile.model import Frame, Function
from pipeline.profile.naming import from_symbol
from tests.support.lab import FILE, PERFPLAN
from tests.support.needs import need

AWKWARD = ["a;b", "two\nlines 7", 'say "hi", é', "=cmd|' /C calc'!A0", "#<b>"]
LARGE = '=1+1;"x"'
MAIN = Frame(Function("main", "app", "main.c"), 5)
NAMESAKES = {
    from_symbol("_Z4worki", "app", "a.cpp"): "work(int)",
    from_symbol("_Z4workd", "app", "a.cpp"): "work(double)",
    Function("helper", "app", "shop/util.c"): "helper (app, shop/util.c)",
    Function("helper", "app", "blog/util.c"): "helper (blog/util.c)",
    Function("helper", "lib.so", "shop/util.c"): "helper (lib.so, shop/util.c)",
    Function("helper", "lib.so", "/usr/src/more.c"): "helper (/usr/src/more.c)",
}


@pytest.fixture
def result(store):
    """The cases' means add up to 4 s and 10 s."""
    store(
        (
            {"size": "small"},
            {("main", "heavy", "leaf"): 2, ("main", "leaf"): 1},
            {("main", "heavy", "leaf"): 4, ("main", "leaf"): 1},
            {("main", "crash"): 50},
        ),
        ({"size": LARGE}, {("main", name): 1 for name in AWKWARD} | {("init@a.so",): 2, ("init@b.so",): 3}),
        failed=["001-3"],
    )


def export(lab, name, *options):
    return lab.folder / lab.do("export", "--format", name, *options).document["output"]


def pprof(file, *options):
    command = [need("go"), "tool", "pprof", "-top", "-unit=s", *options, file]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    return shown.stdout


def self_weights(saved):
    """By profile and function, from the events that speedscope saves."""
    document, weights = json.loads(Path(f"{saved}.saved").read_text()), {}
    for profile in document["profiles"]:
        stack, since, own = [], 0, weights.setdefault(profile["name"], Counter())
        for event in profile["events"]:
            if stack and event["at"] > since:
                own[document["shared"]["frames"][stack[-1]]["name"]] += event["at"] - since
            since, stack = event["at"], [*stack, event["frame"]] if event["type"] == "O" else stack[:-1]
    return weights


def test_a_weight_is_the_mean_of_the_ok_runs(lab, result):
    outcome = lab.do("export", "--format", "folded", "--only", "size=small")
    assert lab.lines("trial-001.folded") == ["main;heavy;leaf 3000000", "main;leaf 1000000"]
    assert "left out 1 failed" in outcome.output
    assert "Wrote trial-001.folded: 1 case(s), 2 run(s)" in outcome.output


@pytest.mark.variant
def test_speedscope_opens_its_own_format_and_folded_stacks_with_the_same_totals(lab, result):
    own, folded = export(lab, "speedscope"), export(lab, "folded")
    driver = Path(__file__).with_name("through_speedscope.py")
    subprocess.run([sys.executable, driver, need("chromium"), need("speedscope"), own, folded], check=True)
    assert self_weights(own) == {"size=small": {"leaf": 4}, f"size={LARGE}": dict.fromkeys(AWKWARD, 1) | {"init": 5}}
    [microseconds] = self_weights(folded).values()
    assert (microseconds.total(), len(microseconds)) == (14e6, 8)
    assert (microseconds["a%3Bb"], microseconds["init (b.so)"]) == (1e6, 3e6)

    [run] = lab.do("import", path=f"{own}.saved").runs
    assert (run["unit"], run["total"], run["functions"][0]["name"]) == ("seconds", 14, "leaf")


def test_pprof_opens_its_format_with_the_same_totals(lab, result):
    file = export(lab, "pprof")
    everything, small = pprof(file), pprof(file, "-tagfocus=size=^small$")
    assert "100% of 14s total" in everything
    for name, seconds in {**dict.fromkeys(AWKWARD, 1), "leaf": 4, "init (a.so)": 2, "init (b.so)": 3}.items():
        assert re.search(rf"(?m)^ +{seconds}s .*%  {re.escape(name)}$", everything)
    assert "accounting for 4s" in small
    assert re.search(r"(?m)^ +0 .* 3s .*%  heavy$", small)


def test_csv_has_a_row_for_each_case_and_function_and_no_formula(lab, result):
    with export(lab, "csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0].values()) == ["small", "leaf", "app", "4.0", "4.0", "seconds", "1.0", "1.0", "2", "1.5", "", ""]
    assert sum(float(row["self"]) for row in rows) == 14
    assert {row["function"].removeprefix("'") for row in rows} >= set(AWKWARD)
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]


def test_our_speedscope_export_comes_back_whole(lab, store):
    stacks = {(name, "f@pkg/__init__.py"): 0.5 for name in AWKWARD} | {("f@other/__init__.py",): 1}
    store(({"n": "1"}, stacks), ({"n": "2"}, stacks), units=["seconds", "page-faults"])
    outcome = lab.do("import", path=export(lab, "speedscope"))
    before, after = load(lab.result()), load(lab.folder / outcome.document["path"])
    assert after.functions() == before.functions()
    assert after.profile("002-1").stacks() == before.profile("002-1").stacks()


def test_namesakes_stay_apart_in_every_format(lab, store):
    seconds = {function: number for number, function in enumerate(NAMESAKES, 1)}
    store(({}, {(MAIN, function): weight for function, weight in seconds.items()}))
    folded, top = export(lab, "folded").read_text().splitlines(), pprof(export(lab, "pprof"))
    for function, name in NAMESAKES.items():
        assert f"main;{name} {seconds[function]}000000" in folded
        assert re.search(rf"(?m)^ +{seconds[function]}s .*%  {re.escape(name)}$", top)

    with export(lab, "csv").open() as file:
        rows = [(row["function"], row["module"], row["file"]) for row in csv.DictReader(file)]
    functions = load(lab.result()).functions()
    assert rows == [(row["function"], row["module"], row["file"]) for row in functions]
    assert (len(set(rows)), list(functions[0])[-2:]) == (7, ["total_share", "file"])

    imported = lab.do("import", path=export(lab, "speedscope")).document["path"]
    assert load(lab.folder / imported).functions() == functions


def test_overloads_that_ran_in_different_cases_stay_apart(lab, store):
    first, second, *_ = NAMESAKES
    store(({"type": "int"}, {(first,): 1}), ({"type": "double"}, {(second,): 2}))
    assert export(lab, "folded").read_text() == "type=int;work(int) 1000000\ntype=double;work(double) 2000000\n"
    assert [row["function"] for row in load(lab.result()).functions()] == ["work(int)", "work(double)"]


def test_pprof_has_lines_and_inlined_frames(lab, store):
    step, norm = Function("step", "app", "src/step.c"), Function("norm", "app", "src/vector.h")
    store(({}, {(MAIN, Frame(step, 20), Frame(norm, 7, inlined=True)): 3, (MAIN, Frame(step, 21)): 1}))
    file = export(lab, "pprof")
    lines = pprof(file, "-lines")
    assert re.search(r"(?m)^ +3s .*%  norm src/vector.h:7 \(inline\)$", lines)
    assert re.search(r"(?m)^ +1s .*%  step src/step.c:21$", lines)
    assert re.search(r"(?m)^ +4s .*%  step$", pprof(file, "-noinlines"))


def test_our_folded_export_comes_back_with_its_total_and_shares(lab, result):
    [run] = lab.do("import", path=export(lab, "folded", "--only", f"size={LARGE}")).runs
    assert run["total"] == 10e6
    assert [function["self"] / 1e6 for function in run["functions"]] == [3, 2, 1, 1, 1, 1, 1, 0]


def test_rounding_many_small_means_keeps_their_total(lab, store):
    store(({}, {("main", f"f{n}"): 1 for n in range(30)}, *[{("main",): 1}] * 2), units=["page-faults"])
    assert sum(int(line.split()[-1]) for line in export(lab, "folded").read_text().splitlines()) == round(32 / 3)


def test_standard_output_holds_the_export_alone(lab, result):
    command = [PERFPLAN, "export", lab.result(), "--format", "csv", "--output", "-"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert done.stdout == export(lab, "csv").read_bytes()
    assert b"Wrote standard output" in done.stderr


def test_a_results_own_files_are_never_overwritten(lab, result):
    lab.experiment(command="true")
    (lab.folder / "link.csv").symlink_to(lab.result() / "record.json")
    before = (lab.result() / "record.json").read_bytes()
    for path in lab.result() / "summary.json", lab.result() / "runs/001-1/1/raw/counts.csv", "link.csv", FILE:
        lab.do("export", "--format", "csv", "--output", path, status=2)
    assert (lab.result() / "record.json").read_bytes() == before
    assert export(lab, "csv", "--output", lab.result()) == lab.result() / "trial-001.csv"


def test_what_a_format_cannot_hold_is_refused_with_the_way_out(lab, store):
    cases = [({"unit": "s"}, {("f",): 1}), ({"unit": "n"}, {("f",): 1}), ({"unit": "-O2"}, {})]
    store(*cases, units=["seconds", "cycles", "seconds"])
    assert "Did you mean pprof?" in lab.do("export", "--format", "prof", status=2).output
    assert "--only" in lab.do("export", "--format", "pprof", status=2).output
    assert "--format csv" in lab.do("export", "--format", "folded", "--only", "unit=-O2", status=1).output
    lab.do("export", "--output", "new/times.csv", "--only", "unit=-O2")
    header, row = lab.lines("new/times.csv")
    assert header.startswith('"axis.unit",')
    assert row == '"\'-O2"' + ',""' * 7 + ',1,1.0,"",""'
