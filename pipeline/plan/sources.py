"""What `files` copies."""

import os
import stat
from hashlib import sha256
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.experiment.markers import is_own_folder
from pipeline.machines.line_ends import unix_script
from pipeline.store import checksums
from pipeline.store.record import Source, SourceFile, digest_of

_OF_OTHER_TOOLS = ".git", "__pycache__"


def read_source(path: Path, results: Path) -> Source:
    """A file or folder with the digest of everything in it. Links are followed."""
    walk = _Walk(results.resolve())
    walk.add(path, path.name, set())
    digest = digest_of({name: entry and [entry.digest, entry.executable] for name, entry in walk.entries.items()})
    return Source(path, digest, walk.entries, walk.left_out)


def _read_file(path: Path) -> SourceFile:
    """A script with the line ends of Windows has also lost its run bit there."""
    written = path.stat().st_mtime_ns
    with path.open("rb") as contents:
        if script := unix_script(path.name, contents):
            return SourceFile(path, sha256(script).hexdigest(), True, converted=script)
    return SourceFile(path, checksums.digest(path), _is_executable(path), written)


def _is_executable(file: Path) -> bool:
    """On a noexec mount only the mode says so, and on Windows only `access`."""
    return bool(file.stat().st_mode & stat.S_IXUSR) or os.access(file, os.X_OK)


class _Walk:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.entries: dict[str, SourceFile | None] = {}
        self.left_out: list[str] = []

    def add(self, path: Path, name: str, above: set[Path]) -> bool:
        """Says whether the path is all perfplan's own, and so was left out. What `files` itself names never is."""
        if "\n" in name or "\r" in name:
            raise UsageError(f"files: {str(path)!r} has a line break in its name.", "Rename it.")
        if above and path.name in _OF_OTHER_TOOLS:
            self.left_out.append(name)
        elif path.is_file():
            self.entries[name] = _read_file(path)
        elif path.is_dir():
            self.entries[name], earlier = None, len(self.left_out)
            is_own = (bool(above) and is_own_folder(path)) or self._add_children(path, name, above)
            if is_own and above:
                del self.entries[name]
                self.left_out[earlier:] = [name]
                return True
        return False

    def _add_children(self, folder: Path, name: str, above: set[Path]) -> bool:
        """Says whether the folder is there only to hold results. It must not change a digest by appearing."""
        if (real := folder.resolve()) in above:
            raise UsageError(f"files: the link {folder} leads to a folder that holds it.", "Remove the link.")
        own = [self.add(child, f"{name}/{child.name}", above | {real}) for child in sorted(folder.iterdir())]
        return all(own) if own else real == self.results
