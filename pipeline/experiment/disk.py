"""Where the loader gets its files. `review` puts a commit in the place of the disk."""

import os
from dataclasses import dataclass
from pathlib import Path


class Disk:
    def real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def read(self, path: Path, limit: int) -> bytes:
        with path.open("rb") as file:
            return file.read(limit)

    def is_file(self, path: Path) -> bool:
        return path.is_file()

    def exists(self, path: str) -> bool:
        return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


@dataclass(eq=False)
class WithText(Disk):
    """The disk as if it had this file too."""

    path: Path
    text: str

    def read(self, path: Path, limit: int) -> bytes:
        return self.text.encode()[:limit] if path == self.path else super().read(path, limit)
