import json
import random
from dataclasses import asdict

import pytest
from markdown_it import MarkdownIt

from pipeline.analysis.comparison.compare import compare_results, compare_with_baseline
from pipeline.experiment.sections import Compare
from pipeline.profile.model import Function, Profile
from pipeline.reports.comparison import as_brief_text, as_markdown, as_text
from pipeline.store.summary import RegionSummary
from tests.analysis.sides import STEADY, runs, view

NOISY = [1.0, 1.1, 0.9]


def gate(**keys):
    return Compare.model_validate({"fail-above": "5%"} | {key.replace("_", "-"): keys[key] for key in keys})


def compare(old, new, **keys):
    return compare_results(view(old), view(new), gate(**keys))


def functions(old, new):
    return {function.name: function for function in compare(old, new).cases[0].functions}


@pytest.mark.parametrize(
    ("times", "factor", "verdict", "status"),
    [
        (STEADY, 1.2, "slower", "regression"),
        (STEADY, 1.04, "slower", "passed"),
        (STEADY, 0.5, "faster", "passed"),
        (STEADY, 1.001, "unchanged", "passed"),
        (NOISY, 1.1, "inconclusive", "passed"),
    ],
)
def test_the_gate_needs_a_slowdown_that_is_both_large_and_real(times, factor, verdict, status):
    comparison = compare(runs(times), runs(times, factor))
    [case] = comparison.cases
    assert (case.verdict, comparison.gate.status) == (verdict, status)
    assert case.low < case.change == pytest.approx(factor - 1)
    assert "interleaved" in as_text(comparison)


def test_the_repetitions_that_an_inconclusive_case_asks_for_mostly_decide_it():
    comparison, chance = compare(runs(NOISY), runs(NOISY, 1.1)), random.Random(1)
    needed = comparison.cases[0].repetitions_needed
    assert f"about {needed} repetitions" in comparison.gate.message

    def again(factor):
        return runs([chance.gauss(1, 0.1) for _ in range(needed)], factor)

    assert 65 < sum(compare(again(1), again(1.1)).cases[0].verdict == "slower" for _ in range(100)) < 95


@pytest.mark.parametrize(
    ("new", "refusal"),
    [
        (runs([2.0]), "one-repetition"),
        (runs(factor=2, cut=True), "cut"),
        (runs(factor=2) + runs([0.1], status="failed"), "failed-runs"),
        (runs(factor=2) + runs([2.0], status="invalid"), "failed-runs"),
        (runs(factor=2, profiler="py-spy"), "different-profilers"),
        (runs(factor=2, params={"size": "9"}), "unmatched"),
        (runs(factor=2, status="pending"), "unmatched"),
        (runs(elapsed=None), "no-values"),
        (runs(factor=0), "not-positive"),
    ],
)
def test_runs_that_would_mislead_give_no_verdict_and_fail_the_gate(new, refusal):
    comparison = compare(runs(), new)
    assert {(case.verdict, case.low, case.refusal) for case in comparison.cases} == {(None, None, refusal)}
    assert comparison.gate.status == "undecidable"
    assert comparison.cases[0].reason in as_text(comparison)
    assert as_brief_text(comparison) == ""
    json.dumps(asdict(comparison), allow_nan=False)


def test_a_case_that_now_fails_is_not_hidden_by_one_that_passes():
    old = runs(params={"n": "1"}) + runs(params={"n": "2"})
    assert compare(old, runs(params={"n": "1"})).gate.status == "passed"
    assert compare(old, runs(params={"n": "1"}) + runs(params={"n": "2"}, status="failed")).gate.status == "undecidable"


def test_one_tick_of_a_coarse_clock_is_no_slowdown():
    old, new = (runs([time] * 3, clock="uptime, 10 ms") for time in (0.05, 0.06))
    assert compare(old, new).cases[0].verdict == "inconclusive"


@pytest.mark.parametrize(("higher_is_better", "verdict"), [(True, "slower"), (False, "faster")])
def test_a_metric_has_a_direction_and_counts_in_runs_that_were_cut(higher_is_better, verdict):
    old, new = (runs(cut=True, metrics={"rate": rate}) for rate in (100, 80))
    [case] = compare(old, new, metric="rate", higher_is_better=higher_is_better).cases
    assert (case.verdict, case.regression, case.change) == (verdict, higher_is_better, pytest.approx(-0.2))


def test_each_case_meets_the_baseline_that_shares_its_other_values():
    times = {("a", "1"): 1, ("a", "2"): 10, ("b", "1"): 2, ("b", "2"): 5}
    result = view(*(runs(factor=time, params={"order": order, "n": n}) for (order, n), time in times.items()))
    comparison = compare_with_baseline(result, gate(baseline={"order": "a"}))
    assert {case.label: round(case.change, 3) for case in comparison.cases} == {"order=b, n=1": 1, "order=b, n=2": -0.5}
    assert not comparison.caveats


def test_functions_that_come_go_and_grow_share_the_change():
    old = runs(stacks={"main;same": 1, "main;grows": 1, "main;goes": 0.5})
    found = functions(old, runs(stacks={"main;same": 1, "main;grows": 2, "main;comes": 0.5}))
    assert next(iter(found)) == "grows"
    assert {name: (one.presence, one.significant, round(one.explains, 3)) for name, one in found.items()} == {
        "grows": ("both", True, 1),
        "comes": ("new", True, 0.5),
        "goes": ("vanished", True, -0.5),
        "main": ("both", True, 0),
        "same": ("both", False, 0),
    }


def test_a_sample_more_in_every_run_is_no_evidence():
    old, new = (runs([1] * 5, stacks={"big": 1, "rare": weight}) for weight in (0.001, 0.002))
    assert not functions(old, new)["rare"].significant


@pytest.mark.parametrize("unlike", [{"times": [1]}, {"profiler": "vtune"}, {"cut": True}])
def test_functions_that_were_not_measured_alike_are_not_tested(unlike):
    found = functions(runs(stacks={"work": 1}), runs(stacks={"work": 2}, **unlike))["work"]
    assert (found.self.change, found.self.p_value, found.significant) == (pytest.approx(1), None, False)


def test_two_builds_under_two_names_have_the_same_functions():
    old, new = (runs(stacks={"work": 1}, module=name, program=f"/opt/{name}") for name in ("app-1", "app-2"))
    assert [function.presence for function in compare(old, new).cases[0].functions] == ["both"]


@pytest.mark.parametrize(
    "name", ["<img src=x>", "a|b", "a\\|b", "`x` `` **y**", "[a](b) @all #1", "=cmd", "a\n# b", "\x1b[2J", "end\\"]
)
def test_users_text_stays_text(name):
    old, new = (runs(params={"v": name}, stacks={name: size}, metrics={name: size}) for size in (1, 2))
    comparison, shown = compare(old, new, metric=name), name.replace("\n", "\\n").replace("\x1b", "\\x1b")
    blocks = MarkdownIt().enable("table").parse(as_markdown(comparison))
    pieces = [piece for block in blocks for piece in block.children or []]
    assert {piece.type for piece in pieces} == {"text", "code_inline", "strong_open", "strong_close"}
    quoted = [piece.content.removesuffix(" in app") for piece in pieces if piece.type == "code_inline"]
    assert (quoted.count(shown), quoted.count(f"v={shown}")) == (3, 3)
    assert (as_text(comparison).count(shown), as_brief_text(comparison).count(shown)) == (6, 3)
    assert json.loads(json.dumps(asdict(comparison)))["cases"][0]["functions"][0]["name"] == name


def test_markdown_of_many_cases_fits_a_comment_and_keeps_the_worst():
    old = [run for n in range(1000) for run in runs(params={"n": str(n)})]
    new = [run for n in range(1000) for run in runs(params={"n": str(n)}, factor=2 if n == 999 else 1)]
    text = as_markdown(compare(old, new))
    assert len(text) < 65536
    assert "`n=999`" in text


# Pairs of runs on a busy machine, whose wall times scatter far more than their CPU times.
BUSY = {
    "old": [1.2, 2.1, 1.0, 1.7, 2.4, 1.1, 1.9, 1.3],
    "new": [2.0, 1.3, 1.8, 1.2, 1.6, 2.3, 1.2, 2.0],
}
CALM = [1.0, 1.01, 0.99, 1.005, 0.995, 1.0, 1.01, 0.99]


def on_a_busy_machine(old, new, cpu_times=(None, None)):
    sides = []
    for (side, walls), stacks, cpu_time in zip(BUSY.items(), (old, new), cpu_times, strict=True):
        sides.append(runs(CALM, params={"side": side}, stacks=stacks))
        for (run, _), wall in zip(sides[-1], walls, strict=True):
            run.elapsed, run.cpu_time = wall, cpu_time and cpu_time * run.elapsed
    return compare_with_baseline(view(*sides), gate(baseline={"side": "old"}, fail_above="3%"))


def test_the_profile_decides_what_the_wall_time_cannot_and_the_comment_leads_with_the_function():
    comparison = on_a_busy_machine({"solve": 0.2, "rest": 0.8}, {"solve": 0.26, "rest": 0.8})
    [case] = comparison.cases
    assert (case.regression, case.evidence, case.change) == (True, "profile", pytest.approx(0.06))
    assert as_markdown(comparison).startswith("**`side=new` is slower: +6.0% by its profile, most of all in `solve`.**")


def test_the_cpu_time_decides_without_a_profile():
    [case] = on_a_busy_machine(None, None, (1, 1.06)).cases
    assert (case.regression, case.evidence, case.change) == (True, "cpu-time", pytest.approx(0.06))


@pytest.mark.parametrize(
    "new",
    [
        {"solve": 0.2, "rest": 0.8},
        {"renamed": 0.2, "rest": 0.8},
        {"rest": 1},
        {"solve": 0.4, "rest": 0.6},
        {"solve": 0.1, "solve;outlined": 0.1, "rest": 0.8},
    ],
    ids=["the same", "a rename", "inlined", "moved work", "no longer inlined"],
)
def test_the_same_work_under_other_names_is_no_regression_and_not_proven_unchanged(new):
    comparison = on_a_busy_machine({"solve": 0.2, "rest": 0.8}, new, (1, 1))
    assert (comparison.cases[0].verdict, comparison.gate.status) == ("inconclusive", "passed")
    assert "no proof" in comparison.gate.message


def test_a_slowdown_that_is_all_waiting_is_caught():
    old, new = (runs(factor=factor, stacks={"work": 0.5}, cpu_time=0.5) for factor in (1, 1.2))
    [case] = compare(old, new).cases
    assert (case.regression, case.evidence, case.change) == (True, "own", pytest.approx(0.2))


def test_drift_that_both_runs_of_a_pair_share_cancels():
    old, new = (runs(BUSY["old"], factor, params={"side": side}) for side, factor in (("old", 1), ("new", 1.1)))
    assert compare_with_baseline(view(old, new), gate(baseline={"side": "old"})).cases[0].regression
    assert compare(runs(BUSY["old"]), runs(BUSY["old"], 1.1)).cases[0].verdict == "inconclusive"


def test_a_large_function_that_vanishes_is_named_with_three_noisy_runs():
    small = {f"main;f{number}": 0.002 for number in range(200)}
    old = runs([0.8, 1, 1.25], stacks={"main;naive": 1.4, "main;fill": 0.05} | small)
    new = runs([1.2, 0.8, 1], stacks={"main;blocked": 0.2, "main;fill": 0.05} | small)
    first = compare(old, new).cases[0].functions[0]
    assert (first.name, first.presence, first.self.significant) == ("naive", "vanished", True)


def test_a_metric_that_is_no_number_in_most_runs_never_passes():
    old, new = runs(metrics={"t": 1}), runs(STEADY[:3], metrics={"t": 1}) + runs(metrics={"t": float("inf")})
    comparison = compare(old, new, metric="t")
    assert (comparison.cases[0].refusal, comparison.gate.status) == ("missing-values", "undecidable")


def test_each_of_several_metrics_is_gated():
    old, new = (runs(cpu_time=cpu_time, metrics={"t": 1}) for cpu_time in (1, 2))
    comparison = compare(old, new, metric=["elapsed", "cpu_time", "t"])
    assert {case.metric: case.regression for case in comparison.cases} == {None: False, "cpu_time": True, "t": False}


@pytest.mark.parametrize(("slots", "is_named"), [(10, True), (0, False)])
def test_work_in_one_stretch_is_counted_more_exactly_than_work_that_is_mixed_with_other(slots, is_named):
    def side(samples):
        made = Profile(slot_seconds=1 / 128)
        made.add([Function("rest", "app")], 0.1, samples=100)
        made.add([Function("unpack", "app")], samples / 1000, samples=samples, slot=slots)
        return [(run, made) for run, _ in runs()]

    assert functions(side(30), side(35))["unpack"].significant == is_named


def test_the_gate_holds_a_region_whose_slowdown_the_whole_run_hides():
    old, new = runs(), runs()
    for side, share in (old, 0.1), (new, 0.13):
        for run, _ in side:
            run.regions = [RegionSummary(name="solve", count=1, elapsed=share * run.elapsed)]
    comparison = compare(old, new, metric=["elapsed", "region.solve"], higher_is_better=True)
    assert ([case.verdict for case in comparison.cases], comparison.gate.status) == (
        ["unchanged", "slower"],
        "regression",
    )


@pytest.mark.parametrize(
    ("peak", "verdict", "said"),
    [
        (120e6, "larger", "Gate failed. 1 case(s) need more memory by more than 5%."),
        (100e6, "unchanged", "Gate passed. No case is shown to need more memory by more than 5%."),
        (80e6, "smaller", "It is smaller: -20.0% in peak memory."),
    ],
)
def test_memory_is_judged_in_its_own_words_and_not_blamed_on_time(peak, verdict, said):
    old, new = runs(peak_memory=100e6, stacks={"main": 1}), runs(peak_memory=peak, stacks={"main": 2})
    comparison = compare(old, new, metric="peak_memory")
    text = as_text(comparison)
    assert (comparison.cases[0].verdict, said in text, "100 MB" in text) == (verdict, True, True)
    assert [words for words in ("slower", "faster", "most of all") if words in text] == []


def test_a_programs_own_peak_memory_keeps_its_unit():
    old, new = (runs(metrics={"peak_memory": megabytes}) for megabytes in (100, 120))
    [case] = compare(old, new, metric="peak_memory").cases
    assert (case.verdict, case.metric_unit) == ("larger", None)
