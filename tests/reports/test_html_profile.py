import random

import pytest
from playwright.sync_api import expect

from pipeline.profile.details import ThreadTimes
from pipeline.profile.findings import Finding
from pipeline.profile.model import Function, Line
from pipeline.profile.ranks import Excess, Imbalance
from pipeline.reports.html import data
from pipeline.store.summary import RankSummary
from tests.reports.reading import expect_width, frame, names, rows
from tests.reports.results import SOLVER, profile, report, run


def test_a_click_zooms_and_the_button_or_escape_resets(open_page):
    page = open_page(report(run({}, SOLVER)))
    expect_width(page, "dot", 1 / 2)
    frame(page, "solve").click()
    expect_width(page, "dot", 2 / 3)
    expect(frame(page, "load")).to_have_count(0)
    frame(page, "dot").hover()
    expect(page.locator("#frame-details")).to_have_text("2.000 s, 50.0%, self 2.000 s · dot (app)")
    page.click("#reset-zoom")
    expect_width(page, "load", 1 / 4)
    frame(page, "load").click()
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 700, "height": 700})
    expect_width(page, "load", 1 / 4)


def test_zooming_reveals_frames_that_were_too_narrow(open_page):
    page = open_page(report(run({}, {"main;big": 99, "main;small": 0.99, "main;small;tiny": 0.01})))
    expect(frame(page, "tiny")).to_have_count(0)
    frame(page, "small").click()
    expect_width(page, "tiny", 0.01)


def test_the_inverted_graph_joins_a_function_over_its_callers(open_page):
    page = open_page(report(run({}, {"main;a;copy": 1, "main;b;copy": 2, "main;work": 1})))
    expect(frame(page, "copy")).to_have_count(2)
    page.check("#inverted")
    expect_width(page, "copy", 3 / 4)
    frame(page, "copy").click()
    expect_width(page, "b", 2 / 3)


def test_search_takes_plain_text_and_counts_nested_matches_once(open_page):
    page = open_page(report(run({}, SOLVER)))
    marked = page.locator('#flame g:has(rect[fill="var(--match)"]) div')
    page.keyboard.type("/Operator[")
    expect(marked).to_have_text(["operator[]"])
    expect(page.locator("#matches")).to_contain_text("25.0%")
    assert names(page, "#functions") == ["operator[]"]
    page.fill("#search", "o")
    expect(page.locator("#matches")).to_contain_text("100.0%")
    page.fill("#search", "no such function")
    expect(page.locator("#matches")).to_contain_text("0.0%")
    page.fill("#search", "")
    expect(marked).to_have_count(0)
    expect(page.locator("#matches")).to_be_empty()


def test_sorting_and_search_reach_functions_past_the_end_of_the_table(open_page):
    page = open_page(report(run({}, {f"main;f{rank}_": 1 / rank for rank in range(1, 300)})))
    expect(page.locator("#functions caption")).to_contain_text("Showing 15 of 300.")
    page.click("#functions button:text-is('total')")
    assert names(page, "#functions")[:2] == ["main", "f1_"]
    page.click("#functions button:text-is('total')")
    assert names(page, "#functions")[0] == "f299_"
    page.click("#functions button:text-is('function')")
    for _ in range(2):
        page.click("#functions caption button")
    assert names(page, "#functions")[8::291] == ["f9_", "main"]
    page.fill("#search", "f29")
    assert names(page, "#functions")[:2] == ["f29_", "f290_"]


def test_callers_and_callees_lead_from_function_to_function(open_page):
    page = open_page(report(run({}, {"main;a;copy;move": 1, "main;b;copy": 2})))
    assert rows(page, "#callers") == [["b", "2.000 s"], ["a", "1.000 s"]]
    assert rows(page, "#callees") == [["(self)", "2.000 s"], ["move", "1.000 s"]]
    page.click("#callers td[title=a]")
    assert (names(page, "#callers"), rows(page, "#callees")) == (["main"], [["copy", "1.000 s"]])
    page.click("#functions td[title=main]")
    assert rows(page, "#callers") == [["(no caller)", "3.000 s"]]


def test_switching_case_by_mouse_or_keyboard_keeps_the_search_and_the_zoom(open_page):
    page = open_page(report(run({"way": "old"}, SOLVER), run({"way": "new"}, {"main;solve;dot": 1, "main;blas": 9})))
    frame(page, "solve").click()
    page.fill("#search", "dot")
    page.click("#cases td:text-is('new')")
    expect(page.locator("#case :checked")).to_have_text("way=new")
    expect_width(page, "dot", 1)
    expect(page.locator("#matches")).to_contain_text("10.0%")
    page.keyboard.press("ArrowUp")
    expect_width(page, "dot", 2 / 3)
    page.select_option("#case", label="way=new")
    expect(page.locator("#cases .picked")).to_contain_text("new")


def test_a_case_without_a_profile_says_why(open_page):
    page = open_page(
        report(
            run({"n": "a"}, None, "pending"),
            run({"n": "b"}, None, elapsed=0, profiler="none", cut=True),
            run({"n": "c"}, {}),
            run({"n": "d"}, SOLVER),
        )
    )
    expect(page.locator("#case :checked")).to_have_text("n=d")
    for value, reason in {"a": "no ok run", "b": "times but no profile", "c": "no samples"}.items():
        page.click(f"#cases td:text-is('{value}')")
        expect(page.locator("#case-note")).to_contain_text(reason)
        expect(page.locator("#profile")).to_be_hidden()
    assert rows(page, "#cases")[1][1] == "1 ok cut by duration"


def test_the_profile_of_a_hung_program_is_shown_and_marked(open_page):
    timeout = Finding("timeout", "It took too long.", "Raise timeout.")
    page = open_page(report(run({}, {"main;spin": 9}, "failed", elapsed=9, findings=[timeout])))
    expect(page.locator("#answer")).to_have_text(
        "No run is ok: 1 failed. In the failed run, spin accounts for 100% of the CPU time."
    )
    expect(page.locator("#case-warning")).to_contain_text("the failed run 0 (timeout)")
    expect_width(page, "spin", 1)
    expect(page.locator("#cases")).not_to_contain_text("9.000")


def test_lines_and_metrics_are_means_and_threads_and_ranks_are_the_typical_run_s(open_page):
    def measured(time):
        made, dot = profile({"dot": time}), Function("dot", "app")
        made.loose_lines[Line(dot, "/src/dot.c", 7)] = time
        made.function_metrics[dot] = {"CPI": time / 10}
        ranks = [RankSummary(rank=0, host="n1", exit_code=0, own=time, mpi=0.5, functions=made.functions())]
        threads = [ThreadTimes("worker", time, 0.25, 0)]
        imbalance = Imbalance(0, 1.5, [Excess("dot", "app", 1)])
        metrics = {"GHz": time, "broken": float("nan")}
        return run({}, made, elapsed=time, threads=threads, ranks=ranks, imbalance=imbalance, profiler_metrics=metrics)

    page = open_page(report(*map(measured, [9, 1, 2])))
    assert rows(page, "#lines") == [["dot.c:7", "dot", "4.000 s", "100.0%", "", "/src"]]
    assert rows(page, "#function-metrics") == [["dot", "0.4"]]
    assert rows(page, "#run-metrics") == [["GHz", "4"]]
    assert rows(page, "#threads") == [["worker", "2.000 s", "0.250 s", ""]]
    assert rows(page, "#ranks") == [["0", "n1", "2.000 s", "0.500 s", "", "dot"]]
    expect(page.locator("#answer")).to_contain_text("Rank 0 has 1.50 times the mean useful work")


def test_event_counts_are_not_called_seconds(open_page):
    page = open_page(report(run({}, profile({"touch": 12_000}, unit="page-faults"))))
    assert rows(page, "#functions")[0][2] == "12,000 page-faults"


def test_deep_recursion_is_drawn_and_counted_once(open_page):
    page = open_page(report(run({}, {";".join(["descend"] * 1100): 1})))
    expect(frame(page, "descend")).to_have_count(1100)
    assert rows(page, "#functions") == [["descend", "app", "1.000 s", "100.0%", "", "1.000 s", "100.0%"]]
    assert rows(page, "#callers") == [["(no caller)", "1.000 s"], ["descend", "recursive"]]


@pytest.mark.parametrize("room", [60_000, 2_000])
def test_a_profile_past_its_room_is_shortened_with_its_totals_kept(open_page, monkeypatch, room):
    monkeypatch.setattr(data, "PROFILE_BYTES", room)
    chance = random.Random(0)
    middles = (";".join(f"f{chance.randrange(30)}" for _ in range(30)) for _ in range(1000))
    html = report(run({}, {f"main;{middle};leaf": 1 for middle in middles} | {"main;hot": 1000}))
    assert len(html) - len(report()) < room + 1000
    page = open_page(html)
    expect(page.locator("#limits")).to_contain_text("[omitted]")
    expect_width(page, "hot", 0.5)
    assert ["leaf", "app", "1000.000 s", "50.0%", "", "1000.000 s", "50.0%"] in rows(page, "#functions")
    page.check("#inverted")
    expect_width(page, "leaf", 0.5)


def test_a_name_is_stored_once_for_all_cases():
    html = report(*(run({"n": str(n)}, {"shared_caller;a": 1, "shared_caller;b": 2}) for n in range(5)))
    assert html.count("shared_caller") == 1


def test_a_profile_of_memory_offers_each_kind_in_bytes(open_page):
    made = profile({}, "bytes")
    for name, kind, size in ("hold", "peak", 2e6), ("hold", "allocated", 2e6), ("churn", "allocated", 6e9):
        made.add([Function("main", "app"), Function(name, "app")], size, kind=kind)
    page = open_page(report(run({}, made, peak_memory=3e6)))
    expect(page.locator("#cases")).to_contain_text("3 MB")
    expect(frame(page, "churn")).to_have_count(0)
    page.select_option("#kind", "bytes allocated")
    frame(page, "churn").hover()
    expect(page.locator("#frame-details")).to_have_text("6 GB, 100.0%, self 6 GB · churn (app)")


def test_the_callers_and_callees_of_a_recurring_function_add_up_to_its_total(open_page):
    page = open_page(report(run({}, {"main;eval;call;eval;apply;eval": 3, "main;load;eval;call;eval;add": 1})))
    expect(page.locator("#function-figures")).to_have_text("Self 3.000 s, total 4.000 s")
    inner = [["call", "recursive"], ["apply", "recursive"]]
    assert rows(page, "#callers") == [["main", "3.000 s"], ["load", "1.000 s"], *inner]
    assert rows(page, "#callees") == [["(self)", "3.000 s"], ["add", "1.000 s"], *inner]


def test_a_deep_frame_with_little_self_time_stays_in_view_with_its_row(open_page):
    deep = ";".join(f"f{depth}" for depth in range(1, 30))
    page = open_page(report(run({}, {deep: 0.002} | {f"{deep};leaf{n}": 0.1 for n in range(120)})))
    frame(page, "f29").click()
    expect(frame(page, "f29")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#functions .picked")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#functions .picked")).to_contain_text("f29app0.002 s")
    expect(page.locator("#function-figures")).to_have_text("Self 0.002 s, total 12.002 s")
    frame(page, "⋯ 26 more frames").click()
    expect(page.locator("#function-name")).to_have_text("f26")


def test_a_thin_tower_is_cut_until_it_is_asked_for_or_searched(open_page):
    page = open_page(report(run({}, {"main;work": 97, "main;" + ";".join(f"import{n}" for n in range(60)): 3})))
    assert page.locator("#flame").bounding_box()["height"] < 200
    page.fill("#search", "import59")
    expect(frame(page, "import59")).to_be_visible()
    page.fill("#search", "")
    page.get_by_label("Show 55 deeper rows").check()
    expect(frame(page, "import59")).to_be_visible()


def test_a_table_has_one_unit_of_time_and_a_stand_in_is_explained(open_page):
    page = open_page(report(run({}, {"a": 2, "a;[runnable]": 0.012, "b": 0.0003})))
    assert [row[2] for row in rows(page, "#functions")] == ["2.000 s", "0.012 s", "0.0003 s"]
    expect(page.locator("#weight-note")).to_contain_text("[runnable] is time in which a thread was ready to run")
