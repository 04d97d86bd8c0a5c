from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from pipeline.profile.details import ThreadTimes
from pipeline.profile.findings import Finding
from pipeline.profile.model import Function, Line
from pipeline.store.summary import MachineFacts, Origin, Provenance, RankSummary
from tests.reports.reading import expect_width, names, plots_module, plotted, rows
from tests.reports.results import SOLVER, against, profile, repeated, report, run


def provenance(text):
    machine = MachineFacts(facts={text: text}, environment={"OMP_PLACES": text, "HOME": "(set)"})
    origin = Origin(perfplan="1", python="3", system="Linux", commit="abc", dirty=True)
    return Provenance(created=datetime.now(UTC), origin=origin, overrides=[text], machines={"local": machine})


def test_a_case_shows_the_mean_of_its_ok_runs_with_its_interval(open_page):
    case = {"size": "8"}
    page = open_page(
        report(
            run(case, {"main;hot": 1}, elapsed=1, metrics={"rate": 10}),
            run(case, {"main;hot": 2, "main": 1}, elapsed=3, metrics={"rate": 12}),
            run(case, {"main;wrong": 50}, "invalid", elapsed=50, metrics={"rate": 99}),
            run(case, None, "failed", elapsed=0.01, exit_code=7),
        )
    )
    runs = "2 ok 1 invalid 1 failed exit 7"
    assert rows(page, "#cases") == [["8", runs, "2.000 s", "± 12.706 s", "", "11 ± 13", "hot", "75.0%", "profile ↓"]]
    assert rows(page, "#functions") == [
        ["hot", "app", "1.500 s", "75.0%", "", "1.500 s", "75.0%"],
        ["main", "app", "0.500 s", "25.0%", "", "2.000 s", "100.0%"],
    ]
    expect_width(page, "hot", 0.75)
    expect(page.locator("#case-note")).to_have_text("Mean of 2 runs, 3,000 samples.")


def test_sections_without_data_do_not_show(open_page):
    page = open_page(report(run({}, SOLVER, elapsed=4)))
    assert page.locator("table:visible").evaluate_all("all => all.map(one => one.id)") == [
        "cases",
        "functions",
        "callers",
        "callees",
    ]
    expect(page.locator("nav a:visible")).to_have_text(["Profile", "Experiment"])
    expect(page.locator("#cases")).not_to_contain_text("interval")


def test_cases_sort_by_time_and_numerically_by_axis(open_page):
    page = open_page(report(*(run({"n": n}, elapsed=time) for n, time in [("10", 2), ("9", 1), ("100", 3)])))
    page.click("#cases button:text-is('wall time')")
    assert names(page, "#cases") == ["100", "10", "9"]
    page.click("#cases button:text-is('n')")
    assert names(page, "#cases") == ["9", "10", "100"]


@pytest.mark.parametrize(
    ("axis", "values", "settings"),
    [
        ("threads", ["8", "2"], lambda params: {"init": f"export RAYON_NUM_THREADS={params['threads']}"}),
        (
            "team",
            ["big", "few"],
            lambda params: {"environment": {"OMP_NUM_THREADS": {"big": "8", "few": "2"}[params["team"]]}},
        ),
        ("n", ["8", "2"], lambda params: {"mpi": {"ranks": int(params["n"])}}),
    ],
)
def test_an_axis_of_threads_or_ranks_has_speed_up_and_efficiency(open_page, axis, values, settings):
    page = open_page(report(run({axis: values[0]}, elapsed=2), run({axis: values[1]}, elapsed=6), settings=settings))
    assert plotted(page) == {
        f"wall time by {axis}": [[6, 2]],
        f"speed-up by {axis}": [[1, 3], [1, 4]],
        f"efficiency by {axis}": [[1, 0.75], [1, 1]],
    }


def test_other_axes_and_cut_runs_have_no_speed_up_and_metrics_can_be_plotted(open_page):
    runs = [
        run({"size": size, "threads": threads}, elapsed=int(size), cut=threads == "2", metrics={"rate": int(threads)})
        for size in "12"
        for threads in "12"
    ]
    page = open_page(report(*runs, settings=lambda params: {"environment": {"OMP_NUM_THREADS": params["threads"]}}))
    assert plotted(page) == {"wall time by size": [[1, 2]], "wall time by threads": [[1, None], [2, None]]}
    page.select_option("#measure", label="rate")
    assert plotted(page)["rate by size"] == [[1, 1], [2, 2]]


def test_a_cell_of_the_heat_map_opens_its_function_in_its_case(open_page):
    page = open_page(report(run({"n": "1"}, {"a": 3, "b": 1}), run({"n": "2"}, {"b": 1, "c": 1})))
    assert rows(page, "#heat") == [["a", "3.000 s", ""], ["b", "1.000 s", "1.000 s"], ["c", "", "1.000 s"]]
    page.check("#shares")
    assert rows(page, "#heat")[1] == ["b", "25.0%", "50.0%"]
    page.click("#heat tbody tr:last-child td:last-child")
    expect(page.locator("#case :checked")).to_have_text("n=2")
    expect(page.locator("#function-name")).to_have_text("c")


@pytest.mark.parametrize("runs", [[], [run({}, None, "pending")]], ids=["no runs", "pending"])
def test_a_result_with_nothing_measured_opens(open_page, runs):
    page = open_page(report(*runs, provenance=provenance("cores")))
    assert len(rows(page, "#cases")) == len(runs)
    expect(page.locator("#experiment")).to_have_text("command: app")
    for fact in ["abc, with uncommitted changes", "OMP_PLACES", "1 more"]:
        expect(page.locator("#origin")).to_contain_text(fact)


def test_a_finding_that_runs_share_is_told_once(open_page):
    findings = [Finding("few-samples", f"Only {count} samples.", "Run for longer.") for count in (3, 12)]
    page = open_page(report(*(run({}, findings=[finding]) for finding in findings)))
    expect(page.locator("#findings article")).to_have_text(
        ["few-samples Only 3 samples. (run 0; also 1) Fix: Run for longer."]
    )


def test_markup_in_names_and_values_stays_text(open_page):
    text = """</script></title></pre><b id=x title="'">&amp {{ 1 }} größe<!--<script>"""
    stacks = profile({text: 1}, unit=text, module=text)
    stacks.loose_lines[Line(Function(text, text), text, 1)] = 1
    stacks.function_metrics[Function(text, text)] = {text: 1}
    fields = {
        "findings": [Finding(text, text, text, "ok")],
        "metrics": {text: 1},
        "profiler_metrics": {text: 1},
        "threads": [ThreadTimes(text, 1, 1, 0)],
        "ranks": [RankSummary(rank=0, host=text, exit_code=0, own=1, mpi=0, functions=[])],
    }
    runs = [run({text: one, "n": other}, stacks, elapsed=1, **fields) for one in (text, "b") for other in (text, "c")]
    whole = {"experiment": text, "description": text, "experiment_yaml": text, "provenance": provenance(text)}
    page = open_page(report(*runs, settings=against(**{text: text}), **whole))
    page.locator("#flame rect").last.hover()
    places = [
        "h1",
        ".description",
        "#answer",
        "#findings",
        "#cases thead",
        "#cases tbody",
        "#baseline h2",
        "#comparison",
    ]
    places += ["#changes", "#measure", "#plots h3", ".u-legend", "#heat thead", "#heat tbody", "#case", "#against"]
    places += ["#flame g:last-child div", "#frame-details", "#functions", "#function-name", "#lines", "#threads"]
    places += ["#ranks", "#run-metrics", "#function-metrics thead", "#experiment", ".facts"]
    for place in places:
        expect(page.locator(place).first).to_contain_text(text if place != "#lines" else "&amp {{ 1 }}")
    expect(page.locator("#cases td.name").first).to_have_attribute("title", text)
    expect(page.locator("#x")).to_have_count(0)


def test_the_page_and_its_plots_follow_the_colour_scheme(open_page):
    page = open_page(report(*repeated({"n": "1"}, SOLVER), *repeated({"n": "2"}, SOLVER)))
    red_of_background = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    module = plots_module(page)
    light_labels = module.evaluate("({ plots }) => plots[0].axes[0].stroke()")
    assert page.evaluate(red_of_background) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red_of_background) < 50
    page.wait_for_function("([{ plots }, light]) => plots[0].axes[0].stroke() !== light", arg=[module, light_labels])
