import pytest
import yaml
from hypothesis import HealthCheck, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from pipeline.errors import ExperimentError, UsageError
from pipeline.experiment.case import Objection, Settings
from pipeline.experiment.keys import EXPERIMENT_KEYS
from pipeline.experiment.loader import load

AXIS = "command: a ${{ n }}\nmatrix:\n  n: "
HUNDRED = str(list(range(100)))
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("", "1:1", "command is missing"),
        ("comand: a", "1:1", "Did you mean command?"),
        ("- a", "1:1", "is a mapping"),
        ("command: ''", "1:10", "no program"),
        ("command: a | b", "1:12", "sh -c"),
        ("command: a < b", "1:12", "stdin:"),
        ("command: a $(b)", "1:12", "sh -c"),
        ("command: [a, <, b]", "1:14", "stdin:"),
        ("command: A=1 b", "1:10", "environment:"),
        ("command: a 'b", "1:12", "never closed"),
        ("command: a ${X:-y}", "1:12", "in init"),
        ('command: "a\\0"', "1:10", "NUL"),
        ("command: a\0", "1:11", "U+0000"),
        (b"command: a\xe9", "1:11", "UTF-8"),
        ("command: [a, ${{ n }}]", "1:15", "in quotes"),
        ("command: a ${{ n > 1 }}", "1:12", "whole numbers with"),
        ("command: a\ncommand: b", "2:1", "already set on line 1"),
        ("command: a\nenvironment:\n\tA: 1", "3:1", "Replace the tab"),
        ("command: a\nrepeat:\xa03\nwarmup: 1", "2:1", "no-break space"),
        ("command: a\n---\ncommand: b", "3:1", "second document"),
        ("command: &a [*a]", "1:14", "not defined"),
        ("command: !include a", "1:10", "tag"),
        ("env: {}", "1:1", "Did you mean environment?"),
        ("exit_codes: 1", "1:1", "Did you mean exit-codes?"),
        ("exit-codes: [0, 256]", "1:17", "255 or less"),
        ("exit-codes: [x]", "1:14", "whole number"),
        ("repeat: 0", "1:9", '"0" is not allowed'),
        ("timeout: 0s", "1:10", "more than 0"),
        ("repeat: [1, 2]", "1:9", "an axis"),
        ("workdir: ~", "1:10", "'~' in quotes"),
        ("environment: {A-B: 1}", "1:15", "not a variable name"),
        ("knobs: [fp]", "1:9", "name: value"),
        ("knobs: a=1 b=2", "1:8", "name: value"),
        ("duration: 1:30", "1:11", "1m30s or 1h30m"),
        ("delay: nan", "1:8", "not a time"),
        ("timeout: 30\ndelay: 10\nduration: 20", "1:10", "not longer"),
        ("data-limit: 1,5GB", "1:13", "not a size"),
        ("metrics: {t: a}", "1:14", "exactly one"),
        ("metrics: {t: (a}", "1:14", "not a regular expression"),
        ("machine: -oProxyCommand", "1:10", "not a machine"),
        ("files: [experiment.yaml, gone.c]", "1:26", "does not exist"),
        ("files: [experiment.yaml, ./experiment.yaml]", "1:8", "both be copied"),
        ("extends: gone.yaml", "1:10", "no file"),
        ("extends: experiment.yaml", "1:10", "leads back"),
        ("build:\n  - a\n  - b ${{ n }}", "3:7", "not an axis"),
        ("command: a ${{ sise }}\nmatrix: {size: [1, 2]}", "1:12", "Did you mean size?"),
        ("matrix: {n: [1, 2]}", "1:10", "nothing uses"),
        (AXIS + "[]", "3:6", "no values"),
        (AXIS, "3:5", "no values"),
        (AXIS + "[1, '1']", "3:10", "twice"),
        (AXIS + "[{a: 1}]", "3:7", "name the rows"),
        (AXIS + "{a: {x: 1}, b: {}}\nstdin: ${{ n.x }}", "3:18", 'no "x"'),
        (AXIS + "[1, 2]\nexclude: {m: 1}", "4:11", "not an axis"),
        (AXIS + "[1, 2]\nexclude: {n: 3}", "4:14", "not a value of n"),
        (AXIS + "[1, 2]\nexclude: {n: [1, 2]}", "4:1", "no case is left"),
        (AXIS + "[1, 2]\nbuild: cc ${{ n }}", "4:1", "files"),
        (AXIS + "[1, x]\nrepeat: ${{ n }}", "4:9", "(where n=x)"),
        (AXIS + "[1, x]\nbefore: echo $((${{ n }} + 1))", "4:9", "arithmetic"),
        (AXIS + HUNDRED + "\nrepeat: 10000", "4:9", "250,000 runs"),
        (AXIS + f"&v {HUNDRED}\n  b: *v\n  c: *v\nstdin: ${{{{b}}}}${{{{c}}}}", "2:1", "250,000 cases"),
        ("command: " + "[" * 500, "1:30", "nested"),
        (BOMB, "6:40", "150,000 values"),
        ("#" * 1_000_001, "1:1", "larger"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_mistake_is_one_problem_at_its_place(problems, text, place, said):
    if isinstance(text, str) and text and not text.startswith(("com", "- ")):
        text += "\ncommand: a"
    (problem,) = problems(text)
    assert f"{problem.position.line}:{problem.position.column}" == place
    assert said in f"{problem.message}\n{problem.fix}"


def test_a_missing_file_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.yaml: No such file"):
        load(tmp_path / "gone.yaml")


def test_mistakes_point_into_the_file_or_override_that_holds_them(write, problems):
    base = write("command: a\nwarmup: x", "base.yaml")
    found = problems("extends: base.yaml", "delay=1", "repeat=x", "knobs")
    assert [(each.position.file, each.position.line, each.position.column) for each in found] == [
        ("--set", 2, 8),
        ("--set", 3, 1),
        (str(base), 2, 9),
    ]


def test_all_mistakes_come_together_and_once_with_those_of_the_check(problems):
    def check(settings):
        yield Objection(("knobs", "cal"), "no such knob", "", at_key=True)
        yield Objection(("analysis",), "not for this profiler", "")
        if settings.knobs["depth"] == "7":
            yield Objection(("knobs", "depth"), "too deep", "")

    text = "command: a ${{ m }} | b\nrepeat: x\nknobs:\n  cal: 1\n  depth: ${{ n }}\n"
    found = problems(text + f"matrix: {{n: {HUNDRED}, m: [1, 2]}}", check=check)
    assert [(each.position.line, each.position.column) for each in found] == [(1, 1), (1, 21), (2, 9), (4, 3), (5, 10)]
    assert found[-1].message == "knobs.depth: too deep (where n=7)"


def test_the_check_is_not_asked_about_invalid_knobs(problems):
    (problem,) = problems("command: a\nknobs: {a: [1]}", check=lambda settings: [Objection((), "asked", "")])
    assert "knobs.a" in problem.message


PIECES = [
    "${{ n }}",
    "${{ n.x }}",
    "${{",
    "$",
    "'",
    '"',
    "\\",
    "~",
    "null",
    "1",
    "a",
    "=",
    "(",
    "<<",
    " ",
    "\n",
    "/",
    "é",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
VALUES = st.recursive(
    TEXTS | st.none(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["n", "x", "<<", ""]), inner, max_size=2)
    ),
    max_leaves=4,
)
KEYS = st.sampled_from([*EXPERIMENT_KEYS, *(field.alias for field in Settings.model_fields.values())])


@budget(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.lists(st.tuples(KEYS, TEXTS).map("=".join), max_size=1))
def test_any_file_gives_problems_or_cases_that_its_resolved_form_repeats(write, keys, overrides):
    path = write(yaml.safe_dump({"command": "a", "matrix": {"n": {"row": {"x": ["1", "2"]}}}} | keys).encode())
    try:
        experiment = load(path, overrides)
    except ExperimentError as error:
        assert error.problems
    else:
        stored = write(experiment.resolved_yaml(path.parent / "out").encode(), "out/stored.yaml")
        assert load(stored).cases == experiment.cases
