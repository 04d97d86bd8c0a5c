"""An example's loop orders compute the same product, and print what its `metrics` look for."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

PROFILES = Path(__file__).parents[2] / "profiles"


def load(name):
    return yaml.safe_load((PROFILES / name).read_text())


def check_orders(experiment, program):
    checksums = set()
    for order in experiment["matrix"]["order"]:
        output = subprocess.check_output([*program, order, "23"], text=True)
        checksums.add(int(re.search(r"checksum: (\d+)", output)[1]))
        for pattern in experiment["metrics"].values():
            assert float(re.search(pattern, output)[1]) >= 0
    assert len(checksums) == 1
    assert checksums != {0}


def test_python_orders_agree():
    check_orders(load("matrix.yaml"), [sys.executable, PROFILES / "matrix.py"])


def test_native_orders_agree(tmp_path):
    if not shutil.which("cc") or subprocess.run(["cc", "-fopenmp", "-E", "-"], input=b"#include <omp.h>").returncode:
        pytest.skip("needs a C compiler with OpenMP")
    experiment = load("matrix-native.yaml")
    for name in experiment["files"]:
        shutil.copy(PROFILES / name, tmp_path)
    subprocess.run(["sh", "-c", experiment["build"]], cwd=tmp_path, check=True)
    check_orders(experiment, [tmp_path / "matrix"])
