import re

import pytest
from playwright.sync_api import expect

from tests.reports.reading import expect_width, frame, rows
from tests.reports.results import against, profile, repeated, report, run

OLD, NEW = {"v": "old"}, {"v": "new"}
BEFORE = {"main;parse": 1, "main;steady": 1, "main;gone": 0.5}
AFTER = {"main;parse": 2.5, "main;steady": 1.001}


def is_striped(shape):
    return shape.evaluate("rect => getComputedStyle(rect.parentNode.querySelector('div')).backgroundImage") != "none"


def answer(*runs, **options):
    return re.search('id="answer">(.*)</p>', report(*runs, **options))[1]


def test_the_baseline_comparison_names_the_slower_function_and_greys_noise(open_page):
    page = open_page(report(*repeated(OLD, BEFORE), *repeated(NEW, AFTER), settings=against(**OLD)))
    expect(page.locator("#answer")).to_contain_text(
        "baseline v=old, the case v=new is slower: its wall time is 40.0% higher (99%"
    )
    expect(page.locator("#answer")).to_contain_text(
        "The largest change in CPU time is in parse, partly offset by gone."
    )
    [(case, baseline, change, _, verdict)] = rows(page, "#comparison")
    assert (case, baseline, change, verdict) == ("v=new", "v=old", "+40.0%", "slower")
    verdicts = [(row[0], row[-1]) for row in rows(page, "#changes")]
    assert verdicts[:2] == [("parse", "more"), ("gone", "vanished, less")]
    expect(page.locator("#changes tr.noise td:first-child")).to_have_text(["steady"])

    page.click("#changes td[title=parse]")
    expect(page.locator("#against :checked")).to_have_text("v=old")
    expect(frame(page, "parse")).to_have_attribute("fill", re.compile("--more"))
    expect(frame(page, "gone")).to_have_attribute("fill", re.compile("--less"))
    assert [is_striped(frame(page, name)) for name in ("parse", "gone", "steady")] == [False, False, True]


def test_few_cases_are_tested_pair_by_pair_and_self_apart_from_total(open_page):
    page = open_page(report(*repeated(OLD, BEFORE | {"main": 1}), *repeated(NEW, AFTER | {"main": 1.001})))
    page.select_option("#against", label="v=old")
    expect(page.locator("#functions tr:has(td[title=main]) span.noise")).to_have_text(["+0.001 s"])
    expect(page.locator('#flame g[name="main"] rect')).to_have_attribute("fill", re.compile("--more"))
    page.check("#inverted")
    frame(page, "steady").click()
    assert is_striped(frame(page, "main"))


def test_a_stack_that_goes_against_its_function_s_change_is_striped(open_page):
    page = open_page(report(*repeated(OLD, {"a;f": 3, "b;f": 1}), *repeated(NEW, {"a;f": 9, "b;f": 0.9})))
    page.select_option("#against", label="v=old")
    expect(frame(page, "f").first).to_have_attribute("fill", re.compile("--more"))
    expect(frame(page, "f").last).to_have_attribute("fill", re.compile("--less"))
    assert list(map(is_striped, frame(page, "f").all())) == [False, True]


def test_any_two_cases_have_a_differential_graph_that_says_when_it_is_untested(open_page):
    faults = run({"v": "faults"}, profile(BEFORE, unit="page-faults"))
    page = open_page(report(run(NEW, AFTER), run(OLD, BEFORE), faults))
    page.select_option("#against", label="v=old")
    expect(page.locator("#difference-note")).to_contain_text("not tested against noise. One repetition")
    expect_width(page, "gone", 0.5 / 6)
    frame(page, "parse").hover()
    expect(page.locator("#frame-details")).to_have_text(
        "1.000 s → 2.500 s, +1.500 s, not proven, self 2.500 s · parse (app)"
    )
    assert rows(page, "#functions")[0] == ["parse", "app", "2.500 s", "71.4%", "+1.500 s", "2.500 s", "+1.500 s"]
    page.check("#inverted")
    expect(frame(page, "gone")).to_have_attribute("fill", re.compile("--less"))
    page.select_option("#against", label="v=faults")
    expect(page.locator("#difference-note")).to_contain_text("No difference is shown")
    expect(frame(page, "gone")).to_have_count(0)


def test_two_builds_under_two_names_share_their_functions(open_page):
    builds = (run({"v": name}, profile({"work": 1}, module=name), program=f"/bin/{name}") for name in "ab")
    page = open_page(report(*builds))
    page.select_option("#against", label="v=b")
    expect_width(page, "work", 1)
    assert [row[4] for row in rows(page, "#functions")] == ["+0.000 s"]


def test_a_baseline_that_was_not_measured_gives_no_verdict(open_page):
    page = open_page(report(run(OLD, None, "pending"), *repeated(NEW, AFTER), settings=against(**OLD)))
    expect(page.locator("#comparison")).to_contain_text("no verdict")


def test_the_answer_gives_a_supported_difference_with_its_interval():
    assert answer(*repeated(OLD, {"a": 1}), *repeated(NEW, {"b": 3})) == (
        "v=old has the lowest mean wall time, 1.000 s. v=new has the highest and is 3.0 times as slow "
        "(99% interval 2.9 to 3.1). In v=new, b accounts for 100% of the CPU time."
    )


@pytest.mark.parametrize("settings", [lambda params: {}, against(**OLD)], ids=["no baseline", "baseline"])
@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        ([run(OLD, elapsed=1), run(NEW, elapsed=3)], "one repetition"),
        (repeated(OLD, BEFORE, cut=True) + repeated(NEW, AFTER, cut=True), "cut by duration"),
        (repeated(OLD, BEFORE, profiler="perf") + repeated(NEW, AFTER, profiler="vtune"), "different profilers"),
        (repeated(OLD, BEFORE, noise=0.3) + repeated(NEW, AFTER, noise=0.3), "repetitions would decide"),
        ([*repeated(OLD, BEFORE), *repeated(NEW, AFTER), run(NEW, None, "failed")], "failed or are invalid"),
    ],
)
def test_the_answer_claims_no_difference_that_the_runs_do_not_support(runs, reason, settings):
    text = answer(*runs, settings=settings)
    assert reason in text
    assert not re.search("slower|faster|times as|lowest", text)


def test_the_extremes_of_many_cases_need_more_evidence_than_a_pair():
    pair = repeated(OLD, {"a": 1}) + repeated(NEW, {"a": 1.04})
    between = [one for n in range(10) for one in repeated({"v": str(n)}, {"a": 1.02})]
    assert "is slower" in answer(*pair)
    assert "may be noise" in answer(*pair, *between)


def test_a_change_that_few_repetitions_do_not_prove_has_its_colour_and_stripes(open_page):
    old = [run(OLD, {"main;parse": time}, elapsed=time) for time in (1, 2)]
    page = open_page(report(*old, *(run(NEW, {"main;parse": time}, elapsed=time) for time in (6, 3))))
    page.select_option("#against", label="v=old")
    expect(page.locator("#difference-note")).to_contain_text("Striped frames and grey figures may be noise.")
    expect(frame(page, "parse")).to_have_attribute("fill", re.compile(r"--more\) 70\.7"))
    assert is_striped(frame(page, "parse"))


def test_a_vanished_function_has_its_callers_and_its_matches_before_and_after(open_page):
    page = open_page(report(run(NEW, AFTER), run(OLD, BEFORE)))
    page.select_option("#against", label="v=old")
    frame(page, "gone").click()
    assert rows(page, "#callers") == [["main", "0.500 s", "0.000 s"]]
    expect(page.locator("#function-figures")).to_have_text("Self 0.500 s → 0.000 s, total 0.500 s → 0.000 s")
    page.fill("#search", "gone")
    expect(page.locator("#matches")).to_have_text("Matches: 20.0% before, 0.0% after")


def test_a_baseline_shows_the_comparison_that_it_is_part_of(open_page):
    sides = [(OLD, BEFORE), (NEW, AFTER)]
    runs = [one for n in "12" for params, stacks in sides for one in repeated(params | {"n": n}, stacks)]
    page = open_page(report(*runs, *repeated(OLD | {"n": "3"}, BEFORE), settings=against(**OLD)))
    page.select_option("#case", label="v=old, n=2")
    expect(page.locator("#changes-note")).to_contain_text("v=new, n=2 against the selected baseline v=old, n=2")
    expect(page.locator("#comparison .picked")).to_contain_text("v=new, n=2")
    page.select_option("#case", label="v=old, n=3")
    expect(page.locator("#changes")).to_be_hidden()


def test_a_failed_gate_leads_the_header_and_the_answer(open_page):
    gate = {"baseline": OLD, "metric": "rate", "higher-is-better": True, "fail-above": "5%"}
    runs = [
        run(case, metrics={"rate": rate + n}, elapsed=1) for case, rate in [(OLD, 299), (NEW, 99)] for n in range(3)
    ]
    page = open_page(report(*runs, settings=lambda params: {"compare": gate}))
    expect(page.locator("h1 .status")).to_have_text(["gate failed"])
    expect(page.locator("#answer")).to_have_text(re.compile(r"^The gate failed\..* slower: its rate is 66\.7% lower"))
