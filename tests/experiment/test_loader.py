import re
from pathlib import Path

import pytest

from pipeline.errors import ExperimentError
from pipeline.experiment.case import Case, Settings
from pipeline.experiment.keys import EXPERIMENT_KEYS
from pipeline.experiment.loader import load

MANUAL = (Path(__file__).parents[2] / "docs/reference/experiment-file.md").read_text(encoding="utf-8")


def test_cases_multiply_with_the_first_axis_slowest_and_without_the_excluded(write):
    experiment = load(
        write("""
        command: app ${{ a }} ${{b}}
        matrix: {a: [1, 2, 3], b: [x, y]}
        exclude: [{a: 2, b: x}, {b: y, a: [1, 3]}]
        """)
    )
    assert experiment.axes == {"a": ["1", "2", "3"], "b": ["x", "y"]}
    assert [" ".join(case.settings.command) for case in experiment.cases] == ["app 1 x", "app 2 y", "app 3 x"]


def test_axis_values_are_their_text(write):
    texts = ["null", "~", "off", "3.10", "010", "1:30", "2024-13-45", "$HOME"]
    cases = load(write("command: app ${{ a }}\nmatrix:\n  a: [" + ", ".join(texts) + "]")).cases
    assert [case.params["a"] for case in cases] == texts
    assert [case.settings.command[1] for case in cases] == [*texts[:-1], "$$HOME"]


def test_a_list_is_several_words_only_where_it_stands_alone(settings):
    found = settings("""
        command: cc ${{ opt }} ${{ opt.flags }} "${{ opt.flags }}" -W${{ opt.flags }} ${{ opt.none }}
        environment: {CFLAGS: '${{ opt.flags }}'}
        exit-codes: ${{ opt.codes }}
        matrix:
          opt: {fast: {flags: [-O2, -g], none: [], codes: [0, 3]}}
        """)
    assert found.command == ("cc", "fast", "-O2", "-g", "-O2 -g", "-W-O2 -g")
    assert (found.environment, found.exit_codes) == ({"CFLAGS": "-O2 -g"}, (0, 3))


@pytest.mark.parametrize(
    ("line", "name", "expected"),
    [
        (r"""command: a 'b c' "d\"e" f\ g '' x'|'""", "command", ("a", "b c", 'd"e', "f g", "", "x|")),
        (
            r"command: a $A ${B}c $$ $1 \$D 5$ '$(x)'",
            "command",
            ("a", "${A}", "${B}c", "$$", "$$1", "$$D", "5$$", "$$(x)"),
        ),
        ("command: ~/a ~ '~' ~b c~", "command", ("${HOME}/a", "${HOME}", "~", "~b", "c~")),
        ("command: |\n  a \\\n    b\n", "command", ("a", "b")),
        ("command: [a b, '|', ~/c, null]", "command", ("a b", "|", "${HOME}/c", "null")),
        ("profiler-args: -m 8", "profiler_args", ("-m", "8")),
        ("profiler: Perf", "profiler", "perf"),
        ("analysis: Hotspots", "analysis", "hotspots"),
        ("knobs: [call-graph=fp, event=a=b]", "knobs", {"call-graph": "fp", "event": "a=b"}),
        ("knobs: call-graph=fp", "knobs", {"call-graph": "fp"}),
        ("environment: {<<: [{A: 1, B: 1}, {A: 2, C: 2}], B: off}", "environment", {"A": "1", "B": "off", "C": "2"}),
        ("inputs: my data", "inputs", ("my data",)),
        ("workdir: '~'", "workdir", "${HOME}"),
        ("init: [module load a, echo $B]", "init", "module load a\necho $B"),
        ("machine: me@bench1:2222", "machine", "me@bench1:2222"),
        *[("delay: " + text, "delay", seconds) for text, seconds in [("30", 30), ("500ms", 0.5), ("2m", 120)]],
        *[("timeout: " + text, "timeout", 5400) for text in ["1h30m", "1:30:00", "1.5h", "90 min"]],
        *[("data-limit: " + text, "data_limit", 500_000_000) for text in ["500", "500MB", "0.5 gb"]],
    ],
)
def test_input_forms(settings, line, name, expected):
    assert getattr(settings(line if line.startswith("command") else f"command: a\n{line}"), name) == expected


def test_a_bom_and_crlf_change_nothing(settings):
    text = "command: a\nbuild: |\n  b\n  c\n"
    assert settings(("\ufeff" + text.replace("\n", "\r\n")).encode()) == settings(text)


def test_extends_merges_mappings_replaces_axes_and_removes_nulls(write, tmp_path):
    write("", "shared/a.c")
    write(
        """
        command: a ${{ size }}
        files: a.c
        timeout: 5
        environment: {Z: 1, B: 2, C: 3}
        matrix: {size: {small: {n: 1}}, gone: [1, 2]}
        """,
        "shared/base.yaml",
    )
    child = (
        "extends: shared/base.yaml\ntimeout: null\nenvironment: {B: null, A: 4}\nmatrix: {size: {big: }, gone: null}"
    )
    (case,) = load(write(child)).cases
    assert case.params == {"size": "big"}
    assert list(case.settings.environment.items()) == [("Z", "1"), ("C", "3"), ("A", "4")]
    assert (case.settings.timeout, case.settings.files) == (None, (str(tmp_path / "shared" / "a.c"),))


def test_only_a_new_profiler_or_analysis_drops_inherited_knobs(write, settings):
    write("command: a\nprofiler: perf\nknobs: [a=1]", "base.yaml")
    assert settings("extends: base.yaml\nprofiler: Perf\nanalysis: hotspots\nknobs: {b: 2}").knobs == {
        "a": "1",
        "b": "2",
    }
    assert settings("extends: base.yaml\nanalysis: threading\nknobs: {b: 2}").knobs == {"b": "2"}
    assert settings("extends: base.yaml", "knobs.c.d=3", "profiler=py-spy").knobs == {"c.d": "3"}


def test_overrides_reach_axes_and_single_fields(write):
    path = write("command: a ${{ size }} ${{ r.x }} ${{ r.y }}\nmatrix: {size: 9, r: {one: {x: 1, y: 2}}}")
    cases = load(path, ["matrix.size=[1, 2]", "matrix.r.one.y=5"]).cases
    assert [case.settings.command for case in cases] == [("a", "1", "1", "5"), ("a", "2", "1", "5")]


def test_resolved_yaml_and_json_give_equal_cases(write, tmp_path):
    paths = [write("", name) for name in ("base/a.c", "base/b.c", "base/~", "far/c.c")]
    write("files: ['./~', '${{ source }}']\nknobs: {a: 1}\nbuild: |\n  cc ${{ source }}\n", "base/base.yaml")
    path = write(
        "extends: base/base.yaml\ncommand: [a, ';', $SECRET, $$B, 'null']\nenvironment: {A: '', B: \"\\t\\n\"}\n"
        f"data-limit: 5\ndelay: 1m\nmatrix: {{source: [[a.c, b.c], '{paths[-1]}']}}"
    )
    experiment = load(path, ["repeat=2", "knobs.a=null"])
    stored = write(experiment.resolved_yaml(tmp_path / "results" / "001"), "results/001/experiment.yaml")
    assert load(stored).cases == experiment.cases
    assert "$SECRET" in stored.read_text() and "../../base/${{ source }}" in stored.read_text()
    assert [Case.model_validate_json(case.model_dump_json()) for case in experiment.cases] == experiment.cases


def test_a_nested_key_has_placeholders_positions_and_suggestions(write):
    def load_mpi(text):
        return load(write(f"command: a\nmatrix: {{n: [1, 2]}}\nmpi:\n{text}"))

    def mistakes(text):
        with pytest.raises(ExperimentError) as error:
            load_mpi(text)
        return [(each.position.line, each.message, each.fix) for each in error.value.problems]

    mpi = load_mpi("  ranks: ${{ n }}\n  args: $A").cases[1].settings.mpi
    assert (mpi.ranks, mpi.args) == (2, ("${A}",))
    assert mistakes("  ranks: many\n  luncher: ${{ n }}") == [
        (4, 'mpi.ranks: "many" is not allowed here', "Write a whole number."),
        (5, '"mpi.luncher" is not a key', "Did you mean launcher?"),
    ]
    assert load_mpi("  args: ${{ n }}").cases[1].settings.mpi.ranks is None


def test_every_key_is_described_in_the_model_and_the_manual():
    assert all(field["description"] for field in Settings.model_json_schema()["properties"].values())
    keys = [*EXPERIMENT_KEYS, *(field.alias for field in Settings.model_fields.values())]
    assert [key for key in keys if f"`{key}`" not in MANUAL] == []


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:20])
def test_the_examples_in_the_manual_load(write, example):
    write("", "matrix.c")
    assert load(write(example)).cases
