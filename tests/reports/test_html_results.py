"""Pages of failed runs, and of results that were really measured."""

import re

import pytest
from playwright.sync_api import expect

from pipeline.profile.findings import Finding
from tests.reports.reading import expect_width, names, rows
from tests.reports.results import SOLVER, report, run
from tests.standins.installation import Installation


def page_of(lab, open_page, number=1):
    return open_page((lab.result(number) / "report.html").read_text(encoding="utf-8"))


def test_failures_come_first_with_their_cases_and_are_told_apart_by_their_output(open_page):
    failed = [Finding("program-failed", "It exited with status 1.", "See `logs`.")]
    runs = [run({"n": n}, None, "failed", findings=failed) for n in "123"]
    outputs = {"0": "\x1b[31mKeyError: 1\x1b[0m\n", "1": "KeyError: 2\n", "2": "noise\n" * 99 + "<b>MemoryError\n"}
    page = open_page(report(*runs, run({"n": "4"}, SOLVER, elapsed=4), outputs=outputs))
    expect(page.locator("#answer")).to_have_text(re.compile(r"^n=1; n=2 failed\. n=3 failed\. n=4 takes"))
    expect(page.locator("section").first.locator("h3")).to_have_text(["n=1; n=2 program-failed", "n=3 program-failed"])
    assert page.locator("#failures pre").all_inner_texts() == ["KeyError: 1", "noise\n" * 19 + "<b>MemoryError"]
    expect(page.locator("#failures p code")).to_have_text(["logs", "logs"])
    assert "`" not in page.inner_text("body")


def test_an_exception_shows_and_the_copied_experiment_is_valid(lab, open_page):
    lab.write("source/app.py", "import sys\nsys.tracebacklimit = 0\nraise KeyError('no such mesh')")
    lab.experiment(profiler="none", files=["source/app.py"], command="python3 app.py")
    lab.do(status=1)
    page = page_of(lab, open_page)
    expect(page.locator("#failures pre")).to_contain_text("KeyError: 'no such mesh'")
    page.click("button:text-is('Copy')")
    page.evaluate("document.body.append(Object.assign(document.createElement('textarea'), { id: 'editor' }))")
    page.press("#editor", "Control+V")
    expect(page.locator("#command")).to_have_text("perfplan run trial-again.yaml")
    lab.write("trial-again.yaml", copied := page.input_value("#editor"))
    assert "files: [source/app.py]" in copied
    lab.do("validate", path="trial-again.yaml")


@pytest.mark.variant
def test_a_gate_that_failed_against_an_earlier_result_shows_until_it_is_accepted(lab, open_page):
    keys = {"profiler": "none", "repeat": 2, "metrics": {"cost": r"(\d+)"}}
    for cost, status in (10, 1), (20, 3):
        lab.experiment(command=f"echo {cost}", compare={"metric": "cost", "fail-above": "5%"}, **keys)
        lab.do(status=status)
    expect(page_of(lab, open_page).locator("#answer")).to_contain_text("The gate failed. There is no earlier result")
    page = page_of(lab, open_page, 2)
    expect(page.locator("h1 .status")).to_have_text(["gate failed"])
    expect(page.locator("#answer")).to_contain_text("The gate failed against results/trial/001.")
    lab.do("accept")
    expect(page_of(lab, open_page, 2).locator("h1 .status")).to_have_text(["ok"])


@pytest.mark.variant
def test_a_vtune_result_has_its_graph_callers_and_metrics(lab, open_page):
    vtune = Installation(lab.root / "intel", 2024)
    lab.experiment(profiler="vtune", init=vtune.init, command="sleep 0.2")
    lab.do()
    page = page_of(lab, open_page)
    assert names(page, "#functions") == ["multiply", "prepare", "main"]
    assert names(page, "#callers") == ["main"]
    assert ["CPI Rate", "0.8"] in rows(page, "#run-metrics")
    expect_width(page, "main", 1)
