"""Where a result came from."""

import platform
import subprocess
from contextlib import suppress
from pathlib import Path

from pipeline import __version__
from pipeline.store.summary import Origin


def origin(folder: Path) -> Origin:
    found = Origin(
        perfplan=__version__, python=platform.python_version(), system=f"{platform.system()} {platform.machine()}"
    )
    with suppress(OSError, subprocess.SubprocessError):
        # Earlier results are no change to the experiment.
        status = ["status", "--porcelain=v2", "--branch", "--", ":/", ":(top,exclude,glob)**/results/**"]
        git = ["git", "--no-optional-locks", "-C", str(folder), *status]
        lines = (
            subprocess.run(git, capture_output=True, check=True, timeout=20)
            .stdout.decode(errors="replace")
            .splitlines()
        )
        found.commit = next(
            (line.split()[2] for line in lines if line.startswith("# branch.oid") and "(" not in line), None
        )
        found.dirty = any(not line.startswith("#") for line in lines)
    return found
