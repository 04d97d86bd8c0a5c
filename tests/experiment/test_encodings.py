"""Files as other editors save them, and files that are no experiments at all."""

import pytest

from pipeline.experiment.discovery import discover, yaml_files
from pipeline.experiment.disk import Disk


@pytest.mark.parametrize("mark", ["\ufeff", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_every_encoding_of_yaml_is_found_and_read(tmp_path, write, encoding, mark):
    path = write(f"{mark}extends: base é.yaml\r\nrepeat: 2\r\n".encode(encoding), "results/mine.yaml")
    write(f"{mark}command: ./größe\r\n".encode(encoding), "results/base é.yaml")
    (case,) = discover(yaml_files(tmp_path), Disk())[path].cases
    assert (case.settings.command, case.settings.repeat) == (("./größe",), 2)


def test_a_file_that_is_cut_inside_a_character_says_where(problems):
    [problem] = problems("command: a\nrepeat: 2".encode("utf-16")[:-1])
    assert (problem.position.line, problem.position.column, "UTF-16" in problem.message) == (2, 9, True)


@pytest.mark.parametrize(("start", "filler"), [("{", "\n"), ("{", " "), ("extends:", " "), ("", "#"), ("", "a")])
def test_a_large_file_of_one_character_is_passed_over(write, start, filler):
    assert discover([write((start + filler * 990_000).encode())], Disk()) == {}
