"""Axis values reach a program unchanged through real shells."""

import shutil
import subprocess

import pytest
import yaml
from hypothesis import HealthCheck, example, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from pipeline import shell
from pipeline.experiment.loader import load

PIECES = [*"'\"\\ \t\n$`;|&<>(){},*#~=é2a", "$(echo RAN)", "`echo RAN`", "${{ v }}", "$HOME", "EOF", "esac"]
VALUES = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
SAY = "say() { printf '%s\\0' \"$@\"; }\n"

# Shell, and what it prints, with @ for the placeholder and for its value.
PLACES = {
    "say @ x@y": "@\0x@y\0",
    "say \"a @'\" 'b @\"'": "a @'\0b @\"\0",
    'A=@; say "$A@" "$A"@': "@@\0@@\0",
    'say "$(printf %s. @ "@" \'@\')"': "@.@.@.\0",
    'say "`printf %s. @`"': "@.\0",
    'say "$(case a in a) printf %s. @;; esac)@"': "@.@\0",
    'say ${UNSET:-@} "${UNSET:-@}"': "@\0@\0",
    "# it's @\nsay $((1 << 2)) \\' @": "4\0'\0@\0",
    "say @</dev/null": "@\0",
    "cat <<EOF\n'@' \"$((1 + 1))\"\n@\nEOF": "'@' \"2\"\n@\n",
    "cat <<'EOF'; cat <<-B\n$A `a` \\@\n@\nEOF\n\t.@\n\tB": "$A `a` \\@\n@\n.@\n",
    "cat <<EOF\nit's\nEOF\nsay @": "it's\n@\0",
}


@pytest.fixture(params=["dash", "bash"])
def run(request, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")

    def run(script):
        done = subprocess.run([request.param, "-c", SAY + script], capture_output=True, cwd=tmp_path, check=True)
        return done.stdout.decode()

    return run


@budget(derandomize=True, max_examples=50, deadline=None, suppress_health_check=list(HealthCheck))
@given(VALUES)
@example("EOF")
@example("2")
@example("")
def test_a_value_is_one_unchanged_word_wherever_it_stands(write, run, value):
    document = {
        "command": "say ${{ v }} 'a ${{ v }}' $$${{ v }}",
        "before": [place.replace("@", "${{ v }}") for place in PLACES],
        "matrix": {"v": [value]},
    }
    (case,) = load(write(yaml.safe_dump(document).encode())).cases
    assert run(case.settings.before) == "".join(PLACES.values()).replace("@", value)
    assert run(shell.expand_all(case.settings.command)) == f"{value}\0a {value}\0${value}\0"


def test_a_list_is_several_words_alone_and_one_word_elsewhere(settings, run):
    script = settings("""
        command: a
        build: A=${{ v }}; say ${{ v }} "$A" "${{ v }}"
        matrix: {v: [[-O2, a b]]}
        """).build
    assert run(script).split("\0") == ["-O2", "a b", "-O2 a b", "-O2 a b", ""]


def test_harmless_values_stay_readable(settings):
    assert settings("command: a\nbuild: cc -O${{ n }} '${{ n }}.c'\nmatrix: {n: 2}").build == "cc -O2 '2.c'"
