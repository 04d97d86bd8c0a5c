"""What we rely on VTune for. The stand-ins must hold to it, and so must a real one wherever it is installed."""

import shutil

import pytest

from tests.standins.installation import Installation


@pytest.fixture(params=[2015, 2024, "real"])
def measure(request, lab):
    if request.param != "real":
        init = Installation(lab.root / "intel", request.param).init
    elif shutil.which("vtune") or shutil.which("amplxe-cl"):
        init = "true"
    else:
        pytest.skip("needs real VTune on the PATH")
    lab.compile("split.c", "-DLEAF=multiply", output="matrix")

    def measure(command, status=0, **keys):
        lab.experiment(profiler="vtune", init=init, command=command, **keys)
        return lab.do(status=status)

    return measure


def test_hotspots_name_the_function_with_its_callers_and_leave_a_result_directory(lab, measure):
    [run] = measure("./matrix 1").runs
    assert (run["functions"][0]["name"], run["exit_code"]) == ("multiply", 0)
    assert "main" in [function["name"] for function in run["functions"]]
    assert run["total"] == pytest.approx(run["elapsed"], rel=0.5)
    assert list((lab.result() / "runs/001-1/1/raw/vtune").glob("vtune.*"))


def test_the_programs_exit_status_comes_through(measure):
    assert measure(["awk", "BEGIN { exit 7 }"], status=1).runs[0]["exit_code"] == 7


def test_duration_ends_the_program_and_leaves_a_profile(lab, measure):
    [run] = measure("./matrix 600", duration=2).runs
    assert (run["cut"], run["functions"][0]["name"], lab.survivors()) == (True, "multiply", [])


@pytest.mark.parametrize("keys", [{"knobs": {"quantum-depth": 3}}, {"analysis": "quantum-flux"}])
def test_what_it_does_not_know_is_refused_before_the_first_run(measure, keys):
    outcome = measure("./matrix", status=1, **keys)
    assert (outcome.statuses, "Cannot find" in outcome.output) == (["pending"], True)
