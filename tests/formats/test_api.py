import re
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.api import PerfplanError, load
from tests.support.lab import FILE
from tests.support.places import alone

MANUAL = Path(__file__).parents[2] / "docs/reference/exchange.md"


@alone
def test_the_manuals_example_runs(lab):
    lab.program("split.py")
    command = [sys.executable, "split.py", "${{ size }}"]
    matrix, knobs = {"order": ["ijk"], "size": ["0.4"]}, {"sampling-interval": 2}
    lab.experiment("profiles/matrix.yaml", profiler="py-spy", command=command, matrix=matrix, knobs=knobs)
    [run] = lab.do(path="profiles/matrix.yaml").runs
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=lab.folder, text=True)
    assert printed.splitlines() == [f"ijk 0.4 1 {run['elapsed']}", "<module> > heavy > leaf"]


def test_rows_are_flat_and_alike_also_for_pending_runs(lab):
    lab.experiment(command="echo t=${{ status }}", matrix={"status": ["010", "2"]}, metrics={"t": r"t=(\d+)"})
    lab.do("run", "--only", "status=010")
    result = load(lab.folder / FILE)
    done, pending = result.runs()
    assert (done["axis.status"], done["status"], done["metric.t"]) == ("010", "ok", 10)
    assert (pending["status"], pending["metric.t"], list(pending)) == ("pending", None, list(done))
    assert not [value for value in done.values() if isinstance(value, dict | list)]
    assert (result.functions(), result.profile("002-1")) == ([], None)


def test_functions_are_all_those_of_the_ok_runs(lab, store):
    store(({}, {("main", f"f{n}"): 1 for n in range(200)}, {("crash",): 1}), failed=["001-2"])
    result = load(lab.result())
    assert [row["self_share"] for row in result.functions()] == [0.005] * 200 + [0]
    with pytest.raises(PerfplanError, match="Did you mean 001-"):
        result.profile("001-3")
