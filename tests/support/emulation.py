"""What tests/emulated/install.sh has installed."""

import os
from pathlib import Path

import pytest

_PARTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfplan-emulated"


def need_part(name):
    if not (_PARTS / name).exists():
        pytest.skip("needs tests/emulated/install.sh")
    return _PARTS / name
