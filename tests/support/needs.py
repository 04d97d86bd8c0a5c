"""Tests that need a part of the system skip without it, and name it."""

import os
import shutil

import pytest

PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])


def need(*programs):
    """The path of the first program."""
    for program in programs:
        if not shutil.which(program, path=PATH):
            pytest.skip(f"needs {program}")
    return shutil.which(programs[0], path=PATH)


def need_root(purpose):
    if os.geteuid() != 0:
        pytest.skip(f"needs root, {purpose}")
