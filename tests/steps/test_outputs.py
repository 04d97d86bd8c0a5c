"""`outputs`, metrics from files, and `expect`, through real jobs."""

import pytest

from pipeline.api import load
from pipeline.errors import ExperimentError
from pipeline.plan.plan import load_experiment
from tests.support.lab import FILE
from tests.support.places import at

FIGURE = {"t": {"file": "out.json", "path": "t"}}


@at("unprivileged", "busybox")
def test_a_run_keeps_what_it_wrote_and_nothing_older(lab):
    """The second run writes nothing, and the third writes the file again with the same size and time."""
    lab.write("plots/mine.svg", "mine").parent.chmod(0o777)
    lab.script(
        "app",
        """[ "$1" != 2 ] || exit 0
        echo "{\\"t\\": $1}" >out.json; touch -t 200001010000 out.json
        mkdir -p plots/a deep/er; echo "$1" | tee 'plots/a/-b \\t*' 'x[1].csv' deep/er/run.log >../up""",
    )
    outputs = ["plots/", "*.csv", "x[1].csv", "**/run.log", "../up"]
    lab.experiment(command="./app ${{ n }}", matrix={"n": [1, 2, 3]}, outputs=outputs, metrics=FIGURE)
    first, second, third = lab.do().runs
    names = ["__/up", "deep/er/run.log", "out.json", r"plots/a/-b \t*", "x[1].csv"]
    assert [run["outputs"] for run in (first, second, third)] == [names, [], names]
    assert [run["metrics"] for run in (first, second, third)] == [{"t": 1}, {}, {"t": 3}]
    assert "did not write out.json, which is older" in str(second["findings"])
    assert load(lab.result()).outputs("001-1")[names[3]].read_text() == "1\n"
    assert (lab.lines("plots/mine.svg"), lab.lines("out.json")) == (["mine"], ['{"t": 3}'])


def test_outputs_are_no_change_but_sources_beside_them_are(lab):
    lab.script("app", 'echo "{\\"t\\": 1, \\"u\\": 2}" >"$1"; date >>data/log; [ -e ../go ] || [ "$2" = 1 ]')
    for name in "out.json", "data/log", "data/source":
        lab.write(name, "old\n")
    keys = {"command": "./app out.json ${{ n }}", "matrix": {"n": [1, 2]}, "outputs": "data"}
    lab.experiment(**keys, metrics=FIGURE)
    assert lab.do(status=1).statuses == ["ok", "failed"]
    lab.write("out.json", "edited"), lab.write("data/log", "edited")
    lab.experiment(**keys, metrics={"t": {"file": "out.json", "path": "u"}})
    again = lab.do(status=1)
    assert (again.result, again.runs[0]["attempt"], again.runs[0]["metrics"]) == ("001", 1, {"t": 2})
    lab.write("data/source", "edited")
    assert lab.do(status=1).result == "002"


def test_appending_hooks_and_the_limit(lab):
    lab.write("log", "t=9\n")
    lab.script("app", 'echo "$1" >>log; echo 1 >gone; head -c 2000 /dev/zero >big')
    lab.experiment(
        command="./app ${{ line }}",
        matrix={"line": ["t=1", "nothing"]},
        before="echo 1 >early",
        after="mv gone late",
        outputs=["early", "gone", "late", "big"],
        metrics={"t": {"file": "log", "pattern": r"t=(\d)"}},
        data_limit="1kB",
    )
    first, second = lab.do().runs
    assert (first["outputs"], first["metrics"], second["metrics"]) == (["gone", "late", "log"], {"t": 1}, {})
    assert "big would take the run's outputs past `data-limit`" in str(first["findings"])


def test_a_wrong_answer_fails_is_retried_and_shows_no_secret(lab):
    secret = "s3cr3t-value-123"
    lab.script("app", 'echo "{\\"$API_TOKEN\\": 5}" >out.json; echo "$API_TOKEN"; cat ../answer || echo sum: 0')
    lab.experiment(
        command="./app", environment={"API_TOKEN": secret}, expect="^sum: 42$", metrics={"m": {"file": "out.json"}}
    )
    [run] = lab.do(status=1).runs
    assert (run["status"], run["findings"][0]["code"]) == ("failed", "unexpected-output")
    assert "* sum: 0" in run["findings"][0]["message"]
    (lab.root / "answer").write_text("sum: 42\n")
    [run] = lab.do().runs
    assert (run["attempt"], run["failed_attempts"], run["metrics"]) == (2, ["unexpected-output"], {f"m.{'*' * 16}": 5})
    files = [file for file in lab.result().rglob("*") if file.is_file() and secret.encode() in file.read_bytes()]
    assert {file.relative_to(lab.result()).parts[3] for file in files} == {"raw"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"metrics": {"t": {"file": "a", "pattern": "(a)", "path": "a"}}}, "metrics.t: there is both"),
        ({"metrics": {"t": {"file": "a", "pattern": "a"}}}, "metrics.t.pattern: the pattern has 0 groups"),
        ({"metrics": {"t": {"file": "a", "pth": "a"}}}, "Did you mean path?"),
        ({"metrics": {"t": {}}}, "nothing says where"),
        ({"metrics": {"t": "(a)"}, "compare": {"metric": "t.x"}}, "not in metrics"),
        ({"expect": "(a"}, "not a regular expression"),
        ({"outputs": "a", "repeat": 2, "slurm": {"parallel": 2}}, "would all write a"),
        ({"outputs": "a", "target": "mic-native:0", "analysis": "advanced-hotspots"}, "from a card"),
    ],
)
def test_a_mistake_is_refused(lab, keys, words):
    lab.experiment(command="./app", profiler="auto", **keys)
    with pytest.raises(ExperimentError) as raised:
        load_experiment(lab.folder / FILE)
    [problem] = raised.value.problems
    assert words in f"{problem.message} {problem.fix}"
