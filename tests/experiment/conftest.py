from textwrap import dedent

import pytest

from pipeline.errors import ExperimentError
from pipeline.experiment.loader import load


@pytest.fixture
def write(tmp_path):
    def write(text, name="experiment.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def settings(write):
    """The settings of a file's only case."""

    def settings(text, *overrides):
        (case,) = load(write(text), overrides).cases
        return case.settings

    return settings


@pytest.fixture
def problems(write):
    def problems(text, *overrides, check=None):
        with pytest.raises(ExperimentError) as raised:
            load(write(text), overrides, check)
        return raised.value.problems

    return problems
