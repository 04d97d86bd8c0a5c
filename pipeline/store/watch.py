"""The files that a result's runs may depend on, and what happened to them while its jobs ran."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from pipeline.store.summary import Stored

Root = Literal["project", "top", "folder", "file", "tool", "packages"]
"""Why a path is watched.

project: the repository or folder in which the program starts or is built. Its documents don't count.
top: a home folder that the program starts in. Only the visible files at its top count.
folder, file: the experiment names it. tool: a program or a library. packages: a folder of installed Python packages.
"""

_DOCUMENT = re.compile(
    r".*\.(md|markdown|rst|adoc|tex|bib|pdf|ipynb)|(README|LICEN[CS]E|COPYING|CHANGELOG|AUTHORS|NOTES|TODO)(\.txt)?"
    r"|\.git(ignore|attributes)|\.DS_Store|\..*\.sw[a-p]|#.*#|.*~",
    re.IGNORECASE,
)
_IN_DOCUMENT_FOLDER = re.compile(r"/(docs?/.*\.(txt|html|svg|png|jpg)$|\.(github|idea|vscode)/)")


def looks_like_document(path: str) -> bool:
    """The path starts with a slash, at the top of its project."""
    return bool(_DOCUMENT.fullmatch(path.rpartition("/")[2]) or _IN_DOCUMENT_FOLDER.search(path))


class Listed(NamedTuple):
    """A file as the machine lists it. The times are seconds since 1970, as text."""

    size: int
    changed: str
    accessed: str

    @property
    def signature(self) -> str:
        """This changes whenever the file is written."""
        return f"{self.size} {self.changed}"

    @property
    def was_read(self) -> bool:
        """Linux notes the first read after each change, even under `relatime`."""
        return float(self.accessed) > float(self.changed)


class Scan(NamedTuple):
    """What the job found different after a run of a case: each file that was created, changed, deleted or read."""

    time: float
    case: int
    events: list[tuple[str, str, Listed]]


class FileHistory(Stored):
    signature: str = ""
    """The file as the job last saw it, or nothing if it was deleted."""
    time: float = 0
    """When it last changed."""
    changes: dict[int, int] = {}
    """How many runs of each case it changed in."""
    created: bool = False
    """Whether a run, of this result or of the one before, made the file."""
    read: bool = False
    """Whether anything has read it since it last changed."""


class Watch(Stored):
    roots: dict[str, Root] = {}
    markers: list[str] = []
    """The files that mark a folder as a cache, a virtual environment or a series of results."""
    listed: float = 0
    """When the files were last listed or scanned, by the machine's clock."""
    is_complete: bool = True
    sees_reads: bool = False
    """Whether the file systems tell that a file was read."""
    experiments: list[str] = []
    """The experiment files, whose settings are compared and not their text."""
    logs: list[str] = []
    """The files that the controller's own output went to."""
    outputs: list[str] = []
    """The entries of `outputs`, as absolute patterns."""
    built: dict[str, str] = {}
    """The signature of each file that `build` wrote."""
    scans: dict[int, int] = {}
    """How many runs of each case were followed by a scan."""
    history: dict[str, FileHistory] = {}

    def add(self, scans: Iterable[Scan]) -> bool:
        """Takes in the scans that it has not seen yet, and says whether there were any."""
        fresh = sorted(scan for scan in scans if scan.time > self.listed)
        for scan in fresh:
            for kind, path, file in scan.events:
                known = self.history.setdefault(path, FileHistory(signature=file.signature))
                if kind == "read":
                    known.read = True
                    continue
                is_gone = kind == "deleted"
                known.created |= kind == "created" and not known.changes
                known.signature, known.read = "" if is_gone else file.signature, is_gone or file.was_read
                # A file server's clock may differ, but the change surely fell between the two scans.
                known.time = self.listed if is_gone else min(max(float(file.changed), self.listed), scan.time)
                known.changes[scan.case] = known.changes.get(scan.case, 0) + 1
            self.scans[scan.case] = self.scans.get(scan.case, 0) + 1
            self.listed = scan.time
        return bool(fresh)

    def root_of(self, path: str) -> str:
        """The nearest root decides, so a folder that the experiment names counts in full even within a project."""
        while path and path not in self.roots:
            path = path.rpartition("/")[0]
        return path

    def is_document(self, path: str) -> bool:
        """Documents and editors' files go by their names, so one counts after all once a run is seen to read it."""
        if not looks_like_document(path):
            return False
        root = self.root_of(path)
        return self.roots.get(root) in ("project", "top") and looks_like_document(path[len(root) :])

    def is_rewritten(self, path: str) -> bool:
        """Whether the file changes in most runs, or in most runs of a case. Nobody edits a file that regularly.

        Of a file under `outputs`, one change is enough. A folder or a pattern may cover sources too, so it takes one.
        """
        if path in self.outputs or (path in self.history and self._is_under_outputs(path)):
            return True
        changes = self.history[path].changes if path in self.history else {}
        counts = [(sum(changes.values()), sum(self.scans.values()))]
        counts += ((count, self.scans[case]) for case, count in changes.items())
        return path in self.logs or any(count > 1 and 2 * count > scans for count, scans in counts)

    def _is_under_outputs(self, path: str) -> bool:
        patterns = (pattern.replace("/**/", "/*") for pattern in self.outputs)
        is_named = any(path.startswith(f"{one}/") or fnmatchcase(f"{path}/", f"{one}/*") for one in patterns)
        return is_named and bool(self.history[path].changes or self.history[path].created)

    def is_output(self, path: str) -> bool:
        return self.is_rewritten(path) or (path in self.history and self.history[path].created)

    def unexplained(self) -> dict[str, FileHistory]:
        """The files that were there before the job and changed only now and then. A run or a person wrote them."""
        return {
            path: file
            for path, file in self.history.items()
            if file.changes
            and not self.is_output(path)
            and path not in (*self.experiments, *self.markers)
            and not self.is_document(path)
        }

    def edits(self) -> dict[str, float]:
        """The time of each unexplained change that a run may have seen."""

        def may_be_seen(file: FileHistory) -> bool:
            if self.sees_reads:
                return file.read
            return not any(2 * count > self.scans[case] for case, count in file.changes.items())

        return {path: file.time for path, file in self.unexplained().items() if may_be_seen(file)}


Snapshot = dict[str, tuple[str, str]]
"""The signature and the digest of each watched file. A file that is not worth hashing has no digest."""
