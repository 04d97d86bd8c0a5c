"""`selftest` holds what we rely on VTune for. The stand-ins must pass it, and it must notice one that doesn't."""

import getpass
import json
import platform

import pytest

from pipeline.profilers.selftest import Seen
from pipeline.profilers.vtune.contract import verdicts
from pipeline.store.summary import RunSummary
from tests.standins.installation import Installation
from tests.support.needs import need
from tests.support.places import variant

MEMORY, COUNTS = "Allocations are in bytes, by function", "A result that only counts has figures"


def selftest(lab, vtune, status):
    need("c++")
    vtune.add_itt()
    vtune.add_launcher()
    keys = f"init={vtune.init}; export TOKEN=hunter2hunter2", f"scratch={lab.scratch}"
    outcome = lab.do("selftest", *(f"--set={key}" for key in keys), path="vtune", status=status)
    text = (lab.folder / outcome.document["report"]).read_text()
    for private in "hunter2", str(lab.root), platform.node(), f'"{getpass.getuser()}"':
        assert private not in text
    assert ([path.name for path in lab.folder.iterdir()], lab.survivors()) == ([outcome.document["report"]], [])
    assert not list(lab.scratch.rglob("contract*"))
    runs = json.loads(text)["runs"]
    return runs, {claim: verdict for run in runs for claim, verdict in run["claims"].items()}


@pytest.mark.timeout(400)
@pytest.mark.parametrize(("year", "untried"), [(2024, []), variant(2015, [MEMORY, COUNTS])])
@pytest.mark.variant
def test_the_stand_in_keeps_the_contract_and_the_report_is_safe_to_send(lab, year, untried):
    vtune = Installation(lab.root / "intel", year)
    vtune.set(loaded="yes", habits="pauses-are-free", warning=f"Warning: TOKEN=hunter2hunter2 in {lab.root}")
    runs, claims = selftest(lab, vtune, status=0)
    assert {claim: one for claim, one in claims.items() if one != "ok"} == dict.fromkeys(untried, "not tried")
    assert (len(claims), runs[0]["version"]) == (21, f"{year} (build 1)")
    assert runs[0]["columns"]["top-down"][0] == "Function Stack"


@pytest.mark.variant
@pytest.mark.timeout(400)
def test_it_names_just_what_a_vtune_does_otherwise(lab):
    vtune = Installation(lab.root / "intel", 2024)
    vtune.set(habits="lacks-inline-mode lacks-source-file-path lacks-filter-task ignores-resume")
    _, claims = selftest(lab, vtune, status=1)
    assert [claim.split()[0] for claim, one in claims.items() if one == "failed"] == [
        *("-inline-mode", "Source", "-filter", "-command")
    ]


def test_a_vtune_that_cannot_collect_ends_it_with_the_cause(lab):
    vtune = Installation(lab.root / "intel", 2024)
    vtune.set(always_fails="Error: Cannot start data collection because the scope of ptrace is limited, hunter2.")
    [run], claims = selftest(lab, vtune, status=1)
    assert (list(claims.values()), "forbids the ptrace calls" in str(run["messages"])) == (["failed"], True)


def test_no_claim_holds_for_runs_that_show_nothing():
    run = RunSummary(name="", params={}, repetition=1, machine="", status="ok")
    first, *others = verdicts(lambda keys: Seen(run))
    assert (first.holds, [one.claim for one in others if one.holds is not False]) == (True, [])


def test_another_profiler_has_none(lab):
    assert "Write vtune" in lab.do("selftest", path="perf", status=2).output
