"""Time that a profile does not show is told, with advice that works."""

import re

import pytest
import yaml

from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.waiting import mostly_waiting
from pipeline.experiment.case import Settings
from pipeline.profilers.profiler import Reading
from pipeline.store.facts import Facts
from tests.reports.results import run
from tests.support.needs import need
from tests.support.places import alone, variant


@pytest.mark.parametrize(
    ("elapsed", "cpu_time", "others", "runnable", "is_told"),
    [
        pytest.param(3.13, 0.13, 0, 1, True, id="asleep"),
        pytest.param(3.13, 0.13, 6, 5, True, id="asleep on a busy machine"),
        pytest.param(4, 1, 7, 8, False, id="kept off the cores"),
        pytest.param(4, 0.13, 7.8, 60, False, id="starved"),
        pytest.param(0.03, 0.005, 0, 1, False, id="tiny"),
        pytest.param(3, 2, 0, 1, False, id="mostly computing"),
    ],
)
def test_only_a_program_that_sleeps_mostly_waits(tmp_path, elapsed, cpu_time, others, runnable, is_told):
    summary, profile = run({}, {"compute": cpu_time}, elapsed=elapsed, cpu_time=cpu_time)
    evidence = Evidence(tmp_path, Settings(), "perf", Reading(profile))
    evidence.facts = Facts(cpu_time=cpu_time, busy=(cpu_time + others, 2 * elapsed), runnable=runnable)
    assert ["which is 4% of" in one.message for one in mostly_waiting(summary, evidence)] == [True] * is_told


@pytest.mark.parametrize(("habit", "code"), [variant("sleeps", "mostly-waiting"), ("brief", "unseen-time")])
@alone
def test_the_advice_makes_the_finding_go(lab, habit, code):
    def measure(**keys):
        lab.experiment(profiler="perf", command=["./app", habit], **keys)
        return {finding["code"]: finding["fix"] for finding in lab.do().runs[0]["findings"]}

    need("perf")
    lab.compile("workers.c", "-pthread")
    advised = yaml.safe_load(re.search("`(.+?)`", measure()[code])[1])
    assert code not in measure(**advised)


@alone
def test_the_time_of_brief_threads_is_not_given_to_the_main_thread(lab):
    need("perf")
    lab.compile("workers.c", "-pthread")
    lab.experiment(profiler="perf", command="./app brief")
    [measured] = lab.do().runs
    totals = {function["name"]: function["total"] for function in measured["functions"]}
    assert measured["total"] == pytest.approx(measured["cpu_time"], rel=0.02)
    # The main thread computes for 0.4 s and the others for 0.2 s. Starting them costs some more.
    assert 0.45 < totals["main"] / measured["total"] < 0.75
    assert totals.get("brief", 0) + totals.get("[not sampled]", 0) > 0.25 * measured["total"]
