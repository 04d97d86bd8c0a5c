"""What the terminal, the page's opening and a comparison say."""

import html
import re

import pytest

from pipeline.analysis.comparison.compare import compare_results
from pipeline.analysis.judging.assess import summarize_profile
from pipeline.experiment.sections import Compare
from pipeline.profile.findings import Finding
from pipeline.profile.ledger import close_ledger
from pipeline.profile.model import Function, Profile
from pipeline.profile.parallel import Parallel
from pipeline.reports.comparison import as_answer, as_markdown, as_short_text, as_text
from pipeline.reports.terminal import closing_text, troubles
from pipeline.store.summary import Summary
from pipeline.store.view import View
from tests.reports.results import profile, report, run


def summary_of(*runs):
    for number, (summary, stacks) in enumerate(runs):
        summary.name = str(number)
        summarize_profile(summary, stacks)
    return Summary(path="results/demo/001", status="ok", experiment="demo", runs=[summary for summary, _ in runs])


@pytest.fixture(params=["terminal", "page"])
def answer(request):
    def told(*runs):
        summary = summary_of(*runs)
        if request.param == "terminal":
            return closing_text(summary, {})
        return html.unescape(re.sub("</?code>", "`", re.search('id="answer">(.*)</p>', report(*runs))[1]))

    return told


def namesakes(weight):
    made = Profile()
    for file in "shop/views.c", "blog/views.c":
        made.add([Function("render", "app", file)], weight, samples=1000)
    return made


def test_a_program_that_sleeps_is_told_in_wall_time(answer):
    text = answer(run({}, {"compute": 0.13}, elapsed=3.13, findings=[Finding("mostly-waiting", "", "")]))
    assert "compute accounts for 4% of the wall time (100% of the CPU time)" in text
    assert "mostly waits: `analysis: threading`" in text


def test_waits_are_told_with_their_place(answer):
    stacks = profile({"compute": 1})
    stacks.add([Function("doze", "app"), Function("usleep", "libc.so.6")], 3, kind="waiting")
    expected = "compute accounts for 25% of the threads' time, waits included. Waits are 75%, the longest in doze"
    assert expected in answer(run({}, stacks, elapsed=4))


def test_what_no_sample_saw_is_not_the_hottest_function(answer):
    close_ledger(stacks := profile({"setup": 1}), 4, 4)
    expected = "setup accounts for 25% of the CPU time. 75% is [not sampled]: CPU time that no sample saw"
    assert expected in answer(run({}, stacks, elapsed=4))


def test_parallel_time_is_explained(answer):
    text = answer(run({}, {"solve": 6}, elapsed=1.5, workers=4, parallel=Parallel(3, 3, 0, 0, 0, 1 / 3, "serial")))
    assert "4 workers is 50% useful work, 50% spinning in OpenMP. 33% of the work is serial." in text
    assert "Scaling is limited by the serial part." in text


def test_namesakes_show_their_files(answer):
    assert "render (blog/views.c)" in answer(run({}, namesakes(1), elapsed=2))


@pytest.mark.parametrize("render", [as_text, as_markdown])
def test_a_comparison_names_its_times_and_tells_namesakes_apart(render):
    old, new = (View(summary_of(run({}, namesakes(n), elapsed=2 * n)), lambda _, n=n: namesakes(n)) for n in (1, 2))
    text = render(compare_results(old, new, Compare()))
    for expected in "Compared the wall time", "Functions, in CPU time", "render (shop/views.c)":
        assert expected in text


@pytest.mark.parametrize(
    ("messages", "paragraphs"),
    [
        ([f"It covers {count / 7:.2f} s of {count},000 s." for count in range(9)], 1),
        (["50% has no name: 30% in a.so.1, 20% in b.", "61% has no name: 40% in b, 20% in a.so.1, 1% in c."], 1),
        (["It ended with status 3.", "It ended with status 7."], 2),
        (["It needs libssl1.so.", "It needs libssl3.so."], 2),
    ],
)
def test_one_cause_is_told_once(messages, paragraphs):
    summary = summary_of(*(run({}, findings=[Finding("noisy", message, "Mend it.")]) for message in messages))
    assert len(list(troubles(summary, lambda _: ""))) == paragraphs


def test_a_run_ends_with_the_answer_and_without_rows_of_zeros():
    lines = closing_text(summary_of(run({}, {"solve": 6, "setup": 2, "tiny": 0.01}, elapsed=8)), {}).splitlines()
    assert lines[0] == "In this profile, solve accounts for 75% of the CPU time."
    assert [line.split()[:3] for line in lines[-2:]] == [["74.9%", "74.9%", "solve"], ["25.0%", "25.0%", "setup"]]


def test_a_run_ends_with_a_line_for_the_functions_that_changed():
    def side(seconds):
        runs = [run({}, namesakes(seconds), elapsed=2 * seconds + n / 99) for n in range(1, 6)]
        for number, (summary, _) in enumerate(runs, 1):
            summary.repetition = number
        return View(summary_of(*runs), lambda _: namesakes(seconds))

    comparison = compare_results(side(1), side(2), Compare())
    assert as_answer(comparison).startswith("It is slower: +")
    lines = as_short_text(comparison).splitlines()
    assert len(lines) < 8
    assert [line for line in lines if line.startswith("Functions, in CPU time: render (")]
