"""Tells the folders that perfplan wrote from the user's, by what they hold. Their names say nothing."""

import os
from collections.abc import Collection
from itertools import accumulate
from pathlib import Path

# list_folder in digests.sh knows the same marks.
_OF_RESULT = "record.json", "experiment.yaml"
_OF_SERIES = ".perfplan"


def is_own_folder(folder: Path) -> bool:
    """Whether it is a result, or the folder that marks a series."""
    return folder.name == _OF_SERIES or all(os.path.isfile(folder / name) for name in _OF_RESULT)  # noqa: PTH113 (Path.is_file raises in a folder that can't be entered)


def own_files(names: Collection[str]) -> set[str]:
    """Those files of a listing, such as git's, that lie in such folders."""
    record, experiment = _OF_RESULT
    folders = (name.removesuffix(record) for name in names if name.endswith(f"/{record}"))
    results = {folder for folder in folders if folder + experiment in names}

    def is_own(name: str) -> bool:
        parts = name.split("/")[:-1]
        return _OF_SERIES in parts or not results.isdisjoint(accumulate(f"{part}/" for part in parts))

    return set(filter(is_own, names))
