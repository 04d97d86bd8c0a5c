"""Each parser reads a damaged sample or refuses it. benchmarks/fuzz.py does the same for longer."""

import pytest

from tests.fuzzing.parsers import PARSERS, prepare, try_seed


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample_is_read_or_refused(name, tmp_path):
    parser, folder = PARSERS[name], prepare(tmp_path / "samples")
    assert parser.read(folder)
    for seed in range(40):
        try_seed(parser, folder, seed)
