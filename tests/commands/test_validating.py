import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from pipeline.plan.plan import load_experiment

CHECKOUT = Path(__file__).parents[2]
EXAMPLES = [*sorted((CHECKOUT / "profiles").glob("*.yaml")), CHECKOUT / "pipeline/commands/init/templates/example.yaml"]
DOCUMENTED = {
    f"{page.name}:{number}": block
    for page in [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
    for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL), 1)
}


def schema(name):
    document = json.loads((CHECKOUT / f"schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(document)
    return Draft202012Validator(document)


def validate(lab, *arguments):
    return lab.call("validate", *arguments)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_passes_pydantic_and_the_schema(path):
    assert load_experiment(path).cases
    schema("experiment").validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize("name", DOCUMENTED)
def test_every_documented_experiment_is_valid(tmp_path, name):
    text = re.sub(r"'<<FILL IN: the number .*?>>'", "2", DOCUMENTED[name])
    document = yaml.safe_load(text)
    if "repos" in document:
        [hook] = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
        assert document["repos"][0]["hooks"] == [{"id": hook["id"]}]
        return
    schema("experiment").validate(document)
    files = document.get("files", [])
    for file in [files] if isinstance(files, str) else files:
        (tmp_path / file).touch()
    (tmp_path / "example.yaml").write_text(text + "command: ./app\n" * ("command" not in document))
    assert load_experiment(tmp_path / "example.yaml").cases


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        (
            "{repeat: '${{ n }}', mpi: {ranks: '${{ n }}'}, knobs: {call-graph: '${{ n }}'}, profiler: Perf, files: a}",
            True,
        ),
        (
            "{target: 'MIC-native:0', analysis: advanced-hotspots, knobs: [event-mode=user], setup: null}",
            True,
        ),
        ("{repaet: 3}", False),
        ("{repeat: 0}", False),
        ("{target: 0(mic0)}", False),
        ("{knobs: {call-graph: sideways}}", False),
        ("{analysis: memory-access, knobs: {analyze-mem-objects: 3}}", False),
        ("{setup: {driver: sometimes}}", False),
    ],
)
def test_the_schema_knows_forms_placeholders_and_knobs(text, is_valid):
    assert schema("experiment").is_valid(yaml.safe_load(text)) == is_valid


def test_a_real_summary_passes_its_schema(lab):
    lab.experiment(command=["sh", "-c", "exit ${{ code }}"], matrix={"code": [0, 1]})
    schema("summary").validate(lab.do(status=1).document)


def test_files_patterns_and_folders_with_fragments_and_strangers_among_them(lab):
    lab.write("a/base.yaml", "command: ./app ${{ n }}")
    lab.write("a/good.yml", "extends: base.yaml\nmatrix: {n: [1, 2]}")
    lab.write("a/results/good/001/experiment.yaml", "command: ./app")
    lab.write("a/results/good/001/record.json", "{}")
    lab.write("a/lint.yaml", "extends: default\nrules: {}")
    lab.write("a/web.yaml", "name: web\ncommand: [npm, start]")
    lab.write("b/bad, very.yaml", "command: ./app\nfail_above: 5%")
    for arguments in ["."], ["a", "b/*.yaml"], ["a/base.yaml", "a/good.yml", "a/lint.yaml", "b/bad, very.yaml"]:
        done = validate(lab, *arguments, "--json")
        statuses = {entry["experiment"]: entry["status"] for entry in json.loads(done.stdout)["experiments"]}
        assert (done.returncode, statuses) == (2, {"a/good.yml": "ok", "b/bad, very.yaml": "failed"})
    assert "::error file=b/bad%2C very.yaml,line=2,col=1::" in validate(lab, "b", "--github").stdout
    assert [validate(lab, name).returncode for name in ("a", "a/base.yaml", "absent*")] == [0, 2, 2]


def test_an_experiment_without_a_command_or_in_another_encoding_is_not_passed_over(lab):
    lab.write("a.yaml", "cmd: ./app\nprofiler: perf")
    (lab.folder / "b.yaml").write_text("command: ./app\nrepeat: 2\n", "utf-16")
    entries = json.loads(validate(lab, ".", "--json").stdout)["experiments"]
    assert [entry["status"] for entry in entries] == ["failed", "ok"]


def test_advice(lab):
    lines = [
        "command: ./app",
        "target: mic-native:0",
        "analysis: advanced-hotspots",
        "repeat: 2",
        "compare: {fail-above: 5%}",
    ]
    lab.write(
        "a.yaml",
        "\n".join(
            [*lines, "environment:", "  API_TOKEN: hunter22", "  OTHER_TOKEN: $OTHER_TOKEN", "  MAX_TOKENS: 1000000"]
        ),
    )
    done = validate(lab, "a.yaml")
    assert (done.returncode, re.findall(r"a.yaml:(\d+):\d+: advice", done.stdout)) == (0, ["5", "7", "2"])
    assert "hunter22" not in done.stdout
    assert "::warning file=a.yaml,line=7," in validate(lab, "a.yaml", "--github").stdout
