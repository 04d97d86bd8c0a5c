"""The environment that the user gave the controller."""

import os
import sys
from pathlib import Path

_COERCED = "C.UTF-8", "C.utf8", "UTF-8"


def given_environment() -> dict[str, str]:
    """Under the C locale Python sets LC_CTYPE for itself (PEP 538), which can make a program many times slower."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in _COERCED:
        if (given := _given_ctype()) is None:
            del environment["LC_CTYPE"]
        else:
            environment["LC_CTYPE"] = given
    return environment


def _given_ctype() -> str | None:
    try:
        at_start = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    except OSError:
        # Python turns its UTF-8 mode on when it coerces the locale.
        is_coerced = sys.flags.utf8_mode and "PYTHONUTF8" not in os.environ
        return None if is_coerced else os.environ["LC_CTYPE"]
    return next((entry.partition("=")[2] for entry in at_start if entry.startswith("LC_CTYPE=")), None)
