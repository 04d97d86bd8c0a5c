"""Frames as other tools name them."""

import re
from pathlib import PurePosixPath

from pipeline.profile.model import Labels


def module_of(file: str) -> str:
    """A library's file from its package on, so that two `__init__.py` differ; else the base name."""
    if in_library := re.match(r".*/(?:(?:site|dist)-packages|python\d\.\d+t?)/(.+)", file):
        return in_library[1]
    is_shortened = not file.startswith(("/", "."))
    return file if is_shortened else PurePosixPath(file).name


def thread_labels(name: str | None, number: str) -> Labels:
    return Labels(
        name or "thread",
        int(number, 16 if number.startswith("0x") else 10) if re.fullmatch(r"\d+|0x[0-9a-fA-F]+", number) else None,
    )
