"""What `files` copies."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.store import checksums
from pipeline.store.record import Source, SourceFile, digest_of

_LEFT_OUT = {"results", ".git", "__pycache__"}


def read_source(path: Path, results: Path) -> Source:
    """A file or folder with the digest of everything in it. Links are followed."""
    entries = dict(_walk(path, path.name, {results.resolve()}, set()))
    digest = digest_of({name: entry and [entry.digest, entry.executable] for name, entry in entries.items()})
    return Source(path, digest, entries)


def _walk(path: Path, name: str, results: set[Path], above: set[Path]) -> Iterator[tuple[str, SourceFile | None]]:
    if "\n" in name or "\r" in name:
        raise UsageError(f"files: {str(path)!r} has a line break in its name.", "Rename it.")
    if path.is_file():
        yield name, SourceFile(path, checksums.digest(path), os.access(path, os.X_OK))
    elif path.is_dir() and (real := path.resolve()) not in results:
        if real in above:
            raise UsageError(f"files: the link {path} leads to a folder that holds it.", "Remove the link.")
        yield name, None
        for child in sorted(path.iterdir()):
            if child.name not in _LEFT_OUT:
                yield from _walk(child, f"{name}/{child.name}", results, above | {real})
