"""Where a result came from."""

import os
import platform
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from pipeline import __version__
from pipeline.errors import UsageError
from pipeline.experiment.markers import is_own_folder, own_files
from pipeline.git.repository import git
from pipeline.store.summary import Origin

# How many fields come before the path in each kind of row of `git status --porcelain=v2`.
_FIELDS = {"1": 8, "u": 10, "?": 1}


def origin(folder: Path, *, with_status: bool = True) -> Origin:
    """Whether anything is uncommitted takes a look at every file of the repository."""
    found = Origin(
        perfplan=__version__, python=platform.python_version(), system=f"{platform.system()} {platform.machine()}"
    )
    with suppress(OSError, UsageError, subprocess.TimeoutExpired):
        if not with_status:
            found.commit = _git(folder, "rev-parse", "--verify", "HEAD").strip()
            return found
        status = _git(folder, "status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=all")
        rows = status.split("\0")
        found.commit = next((row.split()[2] for row in rows if row.startswith("# branch.oid") and "(" not in row), None)
        changed = {row.split(" ", _FIELDS[row[0]])[-1] for row in rows if row[:1] in _FIELDS}
        found.dirty = _any_outside_results(folder, changed)
    return found


def _any_outside_results(folder: Path, changed: set[str]) -> bool:
    """Results are no change to the experiment. One that was deleted has its marks only in the listing."""
    if not (others := changed - own_files(changed)):
        return False
    root, is_own = Path(_git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")), cache(is_own_folder)
    return not all(any(is_own(root / parent) for parent in Path(name).parents[:-1]) for name in others)


def _git(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments, timeout=20))
