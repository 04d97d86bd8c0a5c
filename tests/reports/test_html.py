import pytest
from playwright.sync_api import expect

from pipeline.profile.findings import Finding
from tests.reports.results import profile, report, run

SOLVER = {"main;solve;dot": 2, "main;solve": 1, "main;load;operator[]": 1}


def rows(page, table):
    return [
        [cell.strip() for cell in row.locator("td").all_inner_texts()]
        for row in page.locator(f"{table} tbody tr").all()
    ]


def frame(page, name):
    return page.locator(f'#flame g[name="{name}"] rect')


def expect_width(page, name, share):
    page.wait_for_function(
        """([name, share]) => {
            const width = document.querySelector(`#flame g[name="${name}"] rect`).getBoundingClientRect().width;
            return Math.abs(width / document.querySelector("#flame").clientWidth - share) < 0.005;
        }""",
        arg=[name, share],
        timeout=10_000,
    )


def test_a_case_shows_the_mean_of_its_ok_runs(open_page):
    case = {"size": "8"}
    page = open_page(
        report(
            run(case, {"main;hot": 1}, elapsed=1),
            run(case, {"main;hot": 2, "main": 1}, elapsed=3),
            run(case, {"main;wrong": 50}, "invalid", elapsed=50),
            run(case, None, "failed", elapsed=0.01, exit_code=7),
        )
    )
    assert rows(page, "#cases") == [
        ["1", "8", "2 ok 1 invalid 1 failed exit 7", "2.000 s", "", "1.000 s \N{EN DASH} 3.000 s", "hot", "75.0%"]
    ]
    assert rows(page, "#functions") == [
        ["hot", "app", "1.500 s", "75.0%", "", "1.500 s", "75.0%"],
        ["main", "app", "0.500 s", "25.0%", "", "2.000 s", "100.0%"],
    ]
    expect_width(page, "hot", 0.75)
    expect(page.locator("#case-note")).to_have_text("Mean of 2 runs, 3 samples.")


def test_a_click_zooms_and_the_button_resets(open_page):
    page = open_page(report(run({}, SOLVER)))
    expect_width(page, "dot", 1 / 2)
    frame(page, "solve").click()
    expect_width(page, "dot", 2 / 3)
    expect(frame(page, "load")).to_have_count(0)
    frame(page, "dot").hover()
    expect(page.locator("#frame-details")).to_have_text("dot (app): total 2.000 s, 50.0%; self 2.000 s, 50.0%")
    page.click("#reset-zoom")
    expect_width(page, "load", 1 / 4)


def test_the_flame_graph_follows_the_window(open_page):
    page = open_page(report(run({}, SOLVER)))
    page.set_viewport_size({"width": 700, "height": 700})
    expect_width(page, "main", 1)


def test_search_takes_plain_text_and_counts_nested_matches_once(open_page):
    page = open_page(report(run({}, SOLVER)))
    marked = page.locator('#flame g:has(rect[fill="var(--match)"]) div')
    page.fill("#search", "Operator[")
    expect(marked).to_have_text(["operator[]"])
    expect(page.locator("#matches")).to_contain_text("25.0%")
    assert [row[0] for row in rows(page, "#functions")] == ["operator[]"]
    page.fill("#search", "o")
    expect(page.locator("#matches")).to_contain_text("100.0%")
    page.fill("#search", "")
    expect(marked).to_have_count(0)
    expect(page.locator("#matches")).to_be_hidden()


def test_switching_case_by_mouse_or_keyboard_keeps_the_search(open_page):
    page = open_page(report(run({"way": "old"}, SOLVER), run({"way": "new"}, {"main;dot": 1, "main;blas": 9})))
    page.fill("#search", "dot")
    page.click("#cases td:text-is('new')")
    expect(page.locator("#case-label")).to_have_text("way=new")
    expect_width(page, "blas", 0.9)
    expect(page.locator("#matches")).to_contain_text("10.0%")
    page.locator("#cases input:checked").press("ArrowUp")
    expect(page.locator("#case-label")).to_have_text("way=old")
    expect(frame(page, "blas")).to_have_count(0)


def test_a_case_without_a_profile_says_why(open_page):
    page = open_page(
        report(
            run({"n": "a"}, None, "pending"),
            run({"n": "b"}, None, elapsed=0, profiler="none", cut=True),
            run({"n": "c"}, {}),
            run({"n": "d"}, SOLVER),
        )
    )
    expect(page.locator("#case-label")).to_have_text("n=d")
    for value, reason in {"a": "no ok run", "b": "times but no profile", "c": "no samples"}.items():
        page.click(f"#cases td:text-is('{value}')")
        expect(page.locator("#case-note")).to_contain_text(reason)
        expect(page.locator("#profile")).to_be_hidden()
    assert rows(page, "#cases")[1][2] == "1 ok cut by duration"


@pytest.mark.parametrize("runs", [[], [run({}, None, "pending")]], ids=["no runs", "pending"])
def test_a_result_with_nothing_measured_opens(open_page, runs):
    page = open_page(report(*runs))
    assert len(rows(page, "#cases")) == len(runs)
    expect(page.locator("#experiment")).to_have_text("command: app")


def test_event_counts_are_not_called_seconds(open_page):
    page = open_page(report(run({}, profile({"touch": 12_000}, unit="page-faults"))))
    assert rows(page, "#functions")[0][2] == "12,000 page-faults"


def test_a_finding_that_runs_share_is_told_once(open_page):
    findings = [Finding("few-samples", "Only 3 samples.", "Run for longer.")]
    page = open_page(report(run({}, findings=findings), run({}, findings=findings)))
    expect(page.locator("#findings article")).to_have_text(
        ["few-samples Only 3 samples. (runs 0, 1) Fix: Run for longer."]
    )


def test_markup_in_names_and_values_stays_text(open_page):
    text = """</script></title></pre><b id=x title="'">&amp {{ 1 }} größe<!--<script>"""
    stacks = profile({text: 1}, unit=text, module=text)
    marked_up = run({text: text}, stacks, findings=[Finding(text, text, text)])
    page = open_page(report(marked_up, experiment=text, description=text, experiment_yaml=text))
    page.locator("#flame rect").last.hover()
    places = ["h1", ".description", "#findings h3", "#findings li", "#findings p", "#cases thead", "#cases .value"]
    places += ["#cases .name", "#case-label", "#flame g:last-child div", "#frame-details", "#functions", "#experiment"]
    for place in places:
        expect(page.locator(place)).to_contain_text(text)
    expect(page.locator("#cases .name")).to_have_attribute("title", text)
    expect(page.locator("#x")).to_have_count(0)


def test_deep_recursion_is_drawn_and_counted_once(open_page):
    page = open_page(report(run({}, {";".join(["descend"] * 1100): 1})))
    expect(frame(page, "descend")).to_have_count(1100)
    assert rows(page, "#functions") == [["descend", "app", "1.000 s", "100.0%", "", "1.000 s", "100.0%"]]


def test_search_reaches_functions_past_the_end_of_the_table(open_page):
    page = open_page(report(run({}, {f"f{rank}_": 1 / rank for rank in range(1, 301)})))
    expect(page.locator("#functions-note")).to_have_text("Showing 200 of 300 functions.")
    page.fill("#search", "f300_")
    assert [row[0] for row in rows(page, "#functions")] == ["f300_"]


def test_the_page_follows_the_colour_scheme(open_page):
    page = open_page(report(run({}, SOLVER)))
    red_of_background = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    assert page.evaluate(red_of_background) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red_of_background) < 50


def test_a_name_is_stored_once_for_all_cases():
    html = report(*(run({"n": str(n)}, {"shared_caller;a": 1, "shared_caller;b": 2}) for n in range(5)))
    assert html.count("shared_caller") == 1
