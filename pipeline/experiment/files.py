"""The paths in `files` and `keep`, which are the controller's."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

from pipeline.experiment import words
from pipeline.experiment.layers import expand_home
from pipeline.experiment.matrix import PLACEHOLDER, Choice, Matrix
from pipeline.experiment.tree import Node


def filler(text: str, node: Node, matrix: Matrix, key: str) -> Callable[[Choice], list[str]]:
    """Fills in one entry as absolute paths. A list between two slashes gives a path for each of its words."""
    anchor = Path(text := expand_home(text)).anchor
    # A slash inside a placeholder divides.
    parts = re.findall(rf"((?:{PLACEHOLDER}|[^/])*)/", f"{text[len(anchor) :]}/")
    steps = [words.filler(words.plain(step, node, matrix), str, several=True) for step in parts]

    def fill(choice: Choice) -> list[str]:
        paths = []
        for names in product(*(step(choice) for step in steps)):
            paths.append(path := os.path.normpath(node.source.folder.joinpath(anchor, *names)))
            if not any(names):
                matrix.problems.add(node, f"{key}: this names no file{matrix.describe(node, choice)}", "Remove it.")
            elif not node.source.disk.exists(path):
                fix = "The path is relative to the file that states it."
                if re.search(r"[*?$]", os.path.join(*names)):  # noqa: PTH118
                    fix = "Patterns and variables are not expanded here. List each file, or their folder."
                matrix.problems.add(node, f"{key}: {path} does not exist{matrix.describe(node, choice)}", fix)
        return paths

    return fill


def moved(files: Node, folder: Path) -> Node:
    """The same entries, for a file that lies in `folder`."""
    return replace(files, value=[replace(item, value=_moved(item, folder)) for item in files.items])


def _moved(item: Node, folder: Path) -> str:
    text = str(item.value)
    if Path(expand_home(text)).is_absolute():
        return text
    fixed = re.sub(r"[^/]*\$\{\{.*", "", text, flags=re.DOTALL)
    start = Path(os.path.relpath(item.source.folder / fixed, folder.resolve())).as_posix()
    path = f"{start}/{text[len(fixed) :]}".removesuffix("/")
    return f"./{path}" if path.startswith("~") else path
