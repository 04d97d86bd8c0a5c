import sys

import pytest

from tests.support.places import alone

pytestmark = alone


def test_auto_takes_py_spy_for_python_and_finds_the_split(lab):
    lab.program("split.py")
    lab.experiment(profiler="auto", command=[sys.executable, "split.py", "2"], knobs={"sampling-interval": 2})
    outcome = lab.do()
    functions = {function["name"]: function for function in outcome.runs[0]["functions"]}
    assert "profiler py-spy" in outcome.output
    assert (next(iter(functions)), functions["leaf"]["module"]) == ("leaf", "split.py")
    assert 2 < functions["heavy"]["total"] / functions["light"]["total"] < 5


@pytest.mark.parametrize("launch", ["sleep 1.5; exec", "sleep 1.5;"])
def test_python_that_starts_late_behind_a_shim_is_found(lab, launch):
    lab.program("split.py")
    lab.script("shim", f"{launch} '{sys.executable}' split.py 0.7; true")
    lab.experiment(profiler="py-spy", command="./shim")
    assert lab.do().runs[0]["functions"][0]["name"] == "leaf"


def test_a_script_with_a_python_shebang_is_python(lab):
    lab.write("tool", f"#!{sys.executable}\n{lab.program('split.py').read_text()}", 0o777)
    lab.experiment(profiler="auto", command="./tool 0.5")
    assert lab.do().runs[0]["profiler"] == "py-spy"


def test_an_imported_module_that_was_sampled_is_an_input(lab):
    source = lab.program("split.py")
    lab.experiment(profiler="py-spy", command=[sys.executable, "-m", "split", "0.3"])
    lab.do()
    assert lab.do("run", "--reuse").runs[0]["reused_from"] == "001"
    source.write_text(source.read_text().replace("leaf", "impostor"))
    assert lab.do("run", "--reuse").runs[0]["functions"][0]["name"] == "impostor"


def test_a_program_that_is_not_python_is_invalid(lab):
    lab.experiment(profiler="py-spy", command="sleep 0.3")
    assert lab.do(status=1).codes == ["no-samples", "mostly-waiting"]
