"""The timeline, the parts of a run, the ledger and the table of scaling."""

import re

import pytest
from playwright.sync_api import expect

from pipeline.profile.activity import mpi_call
from pipeline.profile.details import thread_times
from pipeline.profile.ledger import close_ledger
from pipeline.profile.model import Function, Interval, Labels, Profile
from pipeline.profile.parallel import split_time
from pipeline.reports.html import data
from pipeline.store.summary import RankSummary
from tests.reports.reading import expect_width, names, rows
from tests.reports.results import SOLVER, profile, report, run
from tests.support.places import variant

MODULES = {"PMPI_Allreduce": "libmpi.so.40", "PMPI_Recv": "libmpi.so.40", "gomp_barrier_wait": "libgomp.so.1"}


def stack(text):
    return [Function(name, MODULES.get(name, "app")) for name in text.split(";")]


def timed(made, params=None, **fields):
    return run(params or {}, made, elapsed=8, threads=thread_times(made), **fields)


def threads(params=None):
    """Eight seconds: two of loading while the worker sleeps, and six of solving, in the last two of which it spins."""
    made = Profile(slot_seconds=1, intervals=[Interval("<b>load", 0, 2, 1), Interval("solve", 2, 8, 1)])
    for slot in range(8):
        main, worker = (Labels(name, at, region=("solve" if slot > 1 else "<b>load",)) for at, name in enumerate("ab"))
        made.add(stack("main;dot" if slot > 1 else "main;read"), 1, main, slot=slot)
        doing = "team;dot" if slot in range(2, 6) else "team;gomp_barrier_wait"
        made.add(stack(doing), 1, worker, slot=slot, kind="running" if slot > 1 else "waiting")
    return timed(made, params)


def ranks(count):
    """Rank 0 computes for eight seconds. The others do for two, and then wait for it."""
    made = Profile(slot_seconds=1)
    for rank in range(count):
        for slot in range(8):
            doing = "main;PMPI_Recv" if slot == 2 else "main;PMPI_Allreduce"
            made.add(stack(doing if rank and slot > 1 else f"main;step{slot % 2}"), 1, Labels(rank=rank), slot=slot)
    figures = [{"rank": rank, "own": 2 if rank else 8, "mpi": 6 if rank else 0} for rank in range(count)]
    summaries = [RankSummary(host="node", exit_code=0, functions=[], **one) for one in figures]
    return timed(made, ranks=summaries, workers=count, parallel=split_time(made, 8, 1))


def lane(page, name):
    return page.locator(".lane", has=page.locator(".label", has_text=name))


def extents(page, name):
    """From which second to which each activity of a lane is drawn."""
    script = "all => all.map(one => [one.classList[0], one.getBBox().x, one.getBBox().x + one.getBBox().width])"
    return {kind: (start, end) for kind, start, end in lane(page, name).locator("path").evaluate_all(script)}


def selves(page):
    return {row[0]: row[2] for row in rows(page, "#functions") if row[2] != "0.000 s"}


def test_lanes_tell_activities_apart_and_a_drag_restricts_the_graph_and_the_tables(open_page):
    page = open_page(report(threads()))
    assert extents(page, "b (1)") == {"is-waiting": (0, 2), "is-work": (2, 6), "is-spinning": (6, 8)}
    assert extents(page, "<b>load") == {"is-region": (0, 2)}
    box = lane(page, "a (0)").locator("svg").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 7.5 / 8, box["y"] + 5)
    expect(page.locator("#timeline-details")).to_have_text("a (0), 7 to 8 s: running 1.000 s · dot")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 5.5 / 8, box["y"] + 5)
    page.mouse.up()
    for _ in "dragged", "reloaded":
        assert selves(page) == {"dot": "4.000 s", "gomp_barrier_wait": "2.000 s"}
        assert [row[:2] for row in rows(page, "#threads")] == [["a (0)", "3.000 s"], ["b (1)", "3.000 s"]]
        expect_width(page, "gomp_barrier_wait", 1 / 3)
        expect(page.locator("#case-note")).to_have_text("Only 5 to 8 s, of run 0.")
        assert page.locator("#brush").bounding_box()["width"] == pytest.approx(box["width"] * 3 / 8, abs=2)
        page.reload()
    page.go_back()
    expect(page.locator("#brush")).to_be_hidden()
    assert selves(page)["dot"] == "10.000 s"


def test_the_keyboard_chooses_a_stretch_a_thread_and_a_region(open_page):
    page = open_page(report(threads()))

    def press(*keys):
        for key in keys:
            page.press("#lanes", key)

    press("ArrowRight", "Shift+ArrowRight", "PageDown", "Enter")
    expect(page.locator("#case-note")).to_have_text("Only b (1), 1 to 3 s, of run 0.")
    assert selves(page) == {"[waiting]": "1.000 s", "dot": "1.000 s"}
    press("Escape", "PageUp", "Enter")
    assert selves(page) == {"read": "2.000 s", "[waiting]": "2.000 s"}
    press("End", "Shift+ArrowLeft")
    expect(page.locator("#case-note")).to_have_text("No sample fell in this part of the run.")
    expect(page.locator("#flame")).to_be_hidden()
    page.click("#whole")
    expect_width(page, "main", 1 / 2)


def test_a_region_carries_over_to_another_case_and_a_stretch_does_not(open_page):
    page = open_page(report(threads({"n": "1"}), threads({"n": "2"})))
    page.goto(f"{page.url}#case=n%3D1&against=n%3D2&region=solve")
    expect(page.locator("#function-figures")).to_have_text("Self 10.000 s → 10.000 s, total 10.000 s → 10.000 s")
    page.press("#lanes", "Shift+End")
    expect(page.locator("#difference-note")).to_have_text("No difference is shown: n=2 has no such part.")
    page.select_option("#case", "n=2")
    expect(page.locator("#case-note")).to_have_text("Only region solve, of run 1.")


def test_a_rank_says_where_it_waits_and_stands_against_another(open_page):
    page = open_page(report(ranks(2)))
    expect(page.locator("#ledger .entry")).to_have_text(["running 10.000 s (62.5%)", "MPI 6.000 s (37.5%)"])
    assert extents(page, "rank 1") == {"is-work": (0, 2), "is-mpi": (2, 8)}
    assert [row[-2] for row in rows(page, "#ranks")] == ["", "MPI_Allreduce"]
    lane(page, "rank 1").click()
    expect(page.locator("#ledger .calls")).to_have_text("Waits in MPI_Allreduce 5.000 s, MPI_Recv 1.000 s")
    lane(page, "rank 0").click(modifiers=["Shift"])
    page.reload()
    expect(page.locator("#ledger b")).to_have_text(["rank 1", "rank 0"])
    expect(page.locator("#versus")).to_have_value("rank 0")
    changes = {row[0]: row[4] for row in rows(page, "#functions")}
    assert (changes["PMPI_Allreduce"], changes["step0"]) == ("+5.000 s", "−3.000 s")  # noqa: RUF001
    expect(page.locator("#callers th")).to_have_text(["called by", "rank 0", "rank 1"])


@pytest.mark.parametrize("width", [390, variant(1024)])
def test_256_ranks_fit_a_screen_and_each_can_be_chosen(open_page, width):
    page = open_page(report(ranks(256)))
    page.set_viewport_size({"width": width, "height": 800})
    expect(page.locator("#rows svg")).to_have_count(256)
    assert page.locator("#lanes").bounding_box()["height"] < 600
    assert page.locator(".label:not(:empty)").all_text_contents() == [f"rank {rank}" for rank in range(0, 256, 8)]
    assert extents(page, "rank 248") == {"is-work": (0, 2), "is-mpi": (2, 8)}
    page.locator("#rows svg").nth(201).click()
    expect(page.locator("#lane")).to_have_value("rank 201")
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=10_000)


@pytest.mark.parametrize(("weight", "blank"), [(1, "waiting (no samples)"), (2, "no samples (times are rough)")])
def test_a_gap_is_a_wait_unless_other_slots_overflow(open_page, weight, blank):
    made = Profile(slot_seconds=1)
    made.add(stack("main"), weight, slot=3)
    expect(open_page(report(timed(made))).locator("#timeline-legend .entry")).to_have_text(["running", blank])


def test_a_timeline_past_its_room_keeps_its_sums_and_calls_and_says_so(open_page, monkeypatch):
    summary, made = ranks(2)
    for number in range(400):
        made.add(stack(f"main;setup;small{number}"), 0.001, Labels(rank=1), slot=number % 8)
    monkeypatch.setattr(data, "TIMELINE_BYTES", 4000)
    page = open_page(report((summary, made)))
    page.select_option("#lane", "rank 1")
    expect(page.locator("#ledger")).to_contain_text(re.compile(r"running 2\.400 s.*MPI_Allreduce 5\.000 s"))
    expect(page.locator("#limits")).to_contain_text("of the run) are [omitted]")
    assert "[omitted]" in names(page, "#functions")
    monkeypatch.setattr(data, "TIMELINE_BYTES", 10)
    expect(open_page(report((summary, made))).locator("#limits")).to_contain_text("it has no timeline")


@pytest.mark.parametrize(
    ("frames", "call"),
    [
        ([("mpi_waitall_", "app"), ("PMPI_Waitall", "libmpi.so.40"), ("PMPI_Wait", "libmpi.so.40")], "MPI_Waitall"),
        ([("[unknown]", "libmpi.so.40"), ("PMPI_Comm_split", "libmpi.so.40")], "MPI_Comm_split"),
        ([("[unknown]", "libmpich.so.12")], "MPI under exchange"),
    ],
)
def test_the_mpi_call_is_the_outermost(frames, call):
    assert mpi_call((Function("exchange", "app"), *(Function(*one) for one in frames))) == call


def test_the_ledger_accounts_for_the_wall_time(open_page):
    close_ledger(made := profile(SOLVER), 10, 5)
    page = open_page(report(run({}, made, elapsed=10, cpu_time=5)))
    shares = ["sampled 4.000 s (40.0%)", "not sampled 1.000 s (10.0%)", "waiting 5.000 s (50.0%)"]
    expect(page.locator("#ledger .entry")).to_have_text(shares)
    whole, waiting = (page.locator(f"#ledger .bar{part}").bounding_box()["width"] for part in ("", " .is-waiting"))
    assert waiting == pytest.approx(whole / 2, abs=1)
    expect(page.locator("#parts")).to_be_hidden()


def test_a_memory_profile_has_its_peak_and_each_kind_by_thread(open_page):
    made = Profile("bytes")
    for kind, size in ("peak", 1e6), ("allocated", 4e6):
        made.add(stack("main;grow"), size, Labels("a"), kind=kind)
        made.add(stack("team;copy"), 2 * size, Labels("b"), kind=kind)
    page = open_page(report(run({}, made, elapsed=1, peak_memory=12_000_000)))
    expect(page.locator("#ledger")).to_contain_text("Peak memory 12 MB residentheld at the peak 3 MB (25.0%)")
    expect(page.locator("#kind option")).to_have_text(["bytes held at the peak: 3 MB", "bytes allocated: 12 MB"])
    page.select_option("#kind", "bytes allocated")
    page.select_option("#lane", "b")
    assert rows(page, "#functions")[0][:3] == ["copy", "app", "8 MB"]
    expect(page.locator("#timeline")).to_be_hidden()


def test_speed_up_and_efficiency_have_a_table(open_page):
    runs = [run({"n": str(n)}, SOLVER, elapsed=elapsed, workers=n) for n, elapsed in ((1, 8), (2, 5), (4, 4))]
    page = open_page(report(*runs))
    assert [row[:5] for row in rows(page, "#scaling")] == [
        ["n=1", "1", "8.000 s", "1.00×", "100.0%"],  # noqa: RUF001
        ["n=2", "2", "5.000 s", "1.60×", "80.0%"],  # noqa: RUF001
        ["n=4", "4", "4.000 s", "2.00×", "50.0%"],  # noqa: RUF001
    ]
    page.click("#scaling td:text-is('n=2')")
    expect(page.locator("#case")).to_have_value("n=2")
