"""Whole-number arithmetic in placeholders."""

import pytest

from pipeline.experiment.loader import load

AXES = "{n: [12], block-size: [010], n-1: [99], '16': [x], o: {row: {max-n: -3}}, text: [1e3]}"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("48 / n", "4"),
        ("2+n*3", "38"),
        ("(2 + n) * 3", "42"),
        ("n - 2 - 3", "7"),
        ("n-2", "10"),
        ("20-n", "8"),
        ("n-1", "99"),
        ("n - 1", "11"),
        ("block-size", "010"),
        ("block-size-1", "9"),
        ("n-block-size*2", "-8"),
        ("o.max-n-n", "-15"),
        ("-o.max-n", "3"),
        ("o.max-n ** 2", "9"),
        ("n // 5 + n % 5", "4"),
        ("2 ** 3 ** 2", "512"),
        ("10**20 / 010", str(10**19)),
        ("16", "x"),
    ],
)
def test_an_expression_has_its_value(settings, expression, value):
    assert settings(f"command: app ${{{{ {expression} }}}}\nmatrix: {AXES}").command == ("app", value)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("n / 5", "12 / 5 leaves a remainder (where n=12)"),
        ("1 / (n - 12)", "divided by zero (where n=12)"),
        ("n % 0", "divided by zero"),
        ("text * 2", "text is not a whole number (where text=1e3)"),
        ("9 ** 9 ** 9", "no exponent"),
        ("2 ** -1", "no exponent"),
        ("n ** 99", "more than 30 digits"),
        ("block-sise * 2", "Did you mean block-size?"),
        ("o.min * 2", 'no field "min"'),
        *((text, "is not a placeholder") for text in ["n * 1.5", "n ^ 2", "(n", "n n", "2(n)", "()", "", "..."]),
        ("-" * 5000 + "1", "is not a placeholder"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_told_at_its_place(problems, expression, words):
    [problem] = problems(f"matrix: {AXES}\ncommand: app ${{{{ {expression} }}}}")
    assert (problem.position.line, problem.position.column) == (2, 14)
    assert words in f"{problem.message} {problem.fix}"


def test_it_works_in_every_kind_of_value_and_spares_excluded_cases(write):
    write("", "data/8.bin"), write("", "data/4.bin")
    text = """
        command: app ${{ ranks * size }}
        files: data/${{ 16 / ranks }}.bin
        before: echo "${{ 16 / ranks }}" $((1 + ${{ ranks*2 }}))
        mpi:
          ranks: ${{ ranks * 2 }}
        matrix: {ranks: [2, 3, 4], size: [10, 20]}
        exclude: {ranks: 3}
        """
    cases = [case.settings for case in load(write(text)).cases]
    assert [one.command[1] for one in cases] == ["20", "40", "40", "80"]
    assert (cases[3].files[0][-10:], cases[3].before, cases[3].mpi.ranks) == ("data/4.bin", 'echo "4" $((1 + 8))', 8)
