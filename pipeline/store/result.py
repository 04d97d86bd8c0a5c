"""A result folder. No other module knows its layout."""

import gzip
import json
import os
import platform
import re
import shutil
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel
from pydantic_core import from_json

from pipeline.errors import MALFORMED, PerfplanError, describe
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profile.portable import pack, unpack
from pipeline.store import checksums
from pipeline.store.record import Attempt, AttemptRecord, Location, PlannedCase, Record, Run
from pipeline.store.summary import FORMAT, Summary
from pipeline.store.watch import Snapshot

_Model = TypeVar("_Model", bound=BaseModel)
CAPTURE = "source"
"""The text around an attempt's hot code, as it arrives. The result keeps a part of it, once for all attempts."""
_RECORD = "record.json"
_SNAPSHOTS = "snapshots.json.gz"
# Other line ends would no longer match the checksums.
_ATTRIBUTES = b"* -text\n"
# The first line takes back what the repository ignores, such as *.log.
_IGNORED = b"!*\nraw/\n.incoming/\n.lock\n"


class Unreadable(PerfplanError):
    """The result is damaged, or of a newer format. It is never written to."""


class Result:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.summary_file = path / "summary.json"
        self.report_file = path / "report.html"
        self.experiment_file = path / "experiment.yaml"
        self.texts_folder = path / "source"
        self.incoming = path / ".incoming"
        """Attempts on their way here, laid out like `runs/`."""
        self._saving = threading.Lock()

    def __str__(self) -> str:
        path, here = self.path.resolve(), Path.cwd()
        return str(path.relative_to(here) if path.is_relative_to(here) else path)

    def exists(self) -> bool:
        """Whether perfplan made this folder. One whose record is lost or damaged counts, and reading it says so."""
        with suppress(OSError):
            if (self.path / ".gitattributes").read_bytes() == _ATTRIBUTES and self.summary_file.is_file():
                return True
        with suppress(OSError), (self.path / _RECORD).open("rb") as file:
            return bool(re.match(rb'\s*\{\s*"format":\s*\d+,\s*"id":', file.read(100)))
        return False

    def is_copy(self) -> bool:
        """Whether what this result has on the machines may belong to another folder. A move keeps the inode."""
        here = self.location()
        there = self.record.location or here.model_copy(update={"path": self._first_path(), "inode": 0})
        is_here = (there.computer, there.path) == (here.computer, here.path)
        if is_here or there.inode == here.inode:
            return False
        return there.computer != here.computer or self.original() is not None

    def original(self) -> "Result | None":
        """The result that this one is a copy of, if it is on this computer."""
        other = Result(Path(self.record.location.path if self.record.location else self._first_path()))
        with suppress(Unreadable):
            if other.exists() and not other.path.samefile(self.path) and other.record.id == self.record.id:
                return other
        return None

    def location(self) -> Location:
        return Location(computer=platform.node(), path=str(self.path.resolve()), inode=self.path.stat().st_ino)

    def _first_path(self) -> str:
        return str(Path(self.record.folder, "results", self.record.experiment, self.path.resolve().name))

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.path / ".lock", self)

    def create(self, record: Record, experiment_yaml: str) -> None:
        """The folder appears whole or not at all. A part would pass for the user's own, and keep its number."""
        draft = Result(self.path.parent / ".perfplan" / "new")
        shutil.rmtree(draft.path, ignore_errors=True)
        draft.path.mkdir(parents=True)
        write_file(draft.path / ".gitignore", _IGNORED)
        write_file(draft.path / ".gitattributes", _ATTRIBUTES)
        write_file(draft.experiment_file, experiment_yaml.encode())
        self.record = draft.record = record
        record.location = draft.location().model_copy(update={"path": str(self.path.resolve())})
        draft.save()
        draft.path.rename(self.path)

    @cached_property
    def record(self) -> Record:
        return self._read(Record, self.path / _RECORD)

    def save(self) -> None:
        with self._saving:
            write_file(self.path / _RECORD, self.record.model_dump_json().encode())

    @cached_property
    def snapshots(self) -> dict[str, Snapshot]:
        """For each machine, the files that the runs may depend on, as the latest job found them."""
        try:
            stored = json.loads(gzip.decompress((self.path / _SNAPSHOTS).read_bytes()))
            return {name: {path: tuple(file) for path, file in files.items()} for name, files in stored.items()}
        except (OSError, *MALFORMED, EOFError, zlib.error):
            # Without a snapshot nothing is shown to be unchanged, which is safe.
            return {}

    def save_snapshot(self, machine: str, snapshot: Snapshot) -> None:
        with self._saving:
            if self.snapshots.get(machine) != snapshot:
                self.snapshots[machine] = snapshot
                write_file(self.path / _SNAPSHOTS, gzip.compress(json.dumps(self.snapshots).encode(), 1, mtime=0))

    def home(self) -> Path:
        """Where its experiment file was, or is now."""
        beside = (self.path / (self.record.way_to_folder or self.record.folder)).resolve()
        is_in_place = self.path.resolve().parent.name == self.record.experiment
        return beside if is_in_place and beside.is_dir() else Path(self.record.folder)

    def case(self, number: int) -> PlannedCase:
        return self.record.cases[number - 1]

    @cached_property
    def attempts(self) -> dict[Attempt, AttemptRecord]:
        """Every attempt that has been fetched."""
        return {
            Attempt.named(name): self._read_attempt(Attempt.named(name))
            for folder in self.path.glob("runs/*/*")
            if re.fullmatch(r"\d+-\d+/\d+", name := f"{folder.parent.name}/{folder.name}")
        }

    def _read_attempt(self, attempt: Attempt) -> AttemptRecord:
        try:
            return self._read(AttemptRecord, self.folder(attempt) / "run.json")
        except Unreadable:
            if self.record.finished:
                raise
            return self.damaged_attempt(attempt, ["run.json"])

    def damaged_attempt(self, attempt: Attempt, files: list[str]) -> AttemptRecord:
        summary = self.case(attempt.run.case).blank_summary(attempt, self.record.profilers.get(attempt.run.case))
        finding = Finding("unreadable", f"{', '.join(files)} of this run is damaged.", "Check the disk, and run again.")
        return AttemptRecord(summary=summary.model_copy(update={"status": "invalid", "findings": [finding]}))

    def mark_damaged(self, attempt: Attempt, files: list[str]) -> None:
        """Records an attempt as damaged. Nothing is expected of its other files from then on."""
        folder, self.attempts[attempt] = self.folder(attempt), self.damaged_attempt(attempt, files)
        write_file(folder / "run.json", self.attempts[attempt].model_dump_json(indent=1).encode())
        (folder / "profile.json.gz").unlink(missing_ok=True)
        checksums.start_over(folder, ["run.json"])

    def latest_attempts(self) -> dict[Run, Attempt]:
        return {attempt.run: attempt for attempt in sorted(self.attempts.copy())}

    def folder(self, attempt: Attempt) -> Path:
        return self.path / "runs" / attempt.name

    def text_file(self, version: str) -> Path:
        return self.texts_folder / f"{quote(version[:32], safe='')}.json.gz"

    def add_attempt(self, attempt: Attempt, record: AttemptRecord, profile: Profile | None) -> None:
        """Moves a verified attempt in, all at once."""
        arrived, attempts = self.incoming / attempt.name, self.attempts
        (arrived / "run.json").write_text(record.model_dump_json(indent=1), encoding="utf-8")
        if profile is not None:
            (arrived / "profile.json.gz").write_bytes(pack(profile))
        (arrived / CAPTURE).unlink(missing_ok=True)
        made = filter(lambda name: (arrived / name).exists(), ["run.json", "profile.json.gz"])
        checksums.add(arrived, made, removed=[CAPTURE])
        (arrived / "raw").mkdir(exist_ok=True)
        for raw in arrived.rglob("raw"):
            for path in raw, *raw.rglob("*"):
                path.chmod(0o700 if path.is_dir() else 0o600)
        if self.record.reported or self.record.format < FORMAT:
            self.record.reported, self.record.format = False, FORMAT
            self.save()
        self.folder(attempt).parent.mkdir(parents=True, exist_ok=True)
        if attempt in attempts:
            # It was resolved again. Until both renames are done, the machine has it too, and it counts as unfetched.
            shutil.rmtree(replaced := arrived.with_name(f"{arrived.name}.old"), ignore_errors=True)
            self.folder(attempt).rename(replaced)
        arrived.rename(self.folder(attempt))
        attempts[attempt] = record

    def rewrite(self, attempt: Attempt) -> None:
        """Stores an attempt's record again, after it was changed in memory."""
        checksums.add(self.folder(attempt), [], removed=["run.json"])
        write_file(self.folder(attempt) / "run.json", self.attempts[attempt].model_dump_json(indent=1).encode())
        checksums.add(self.folder(attempt), ["run.json"])
        self.record.reported = False

    def flush(self, attempts: Iterable[Attempt]) -> None:
        """Waits until these attempts would outlast a power cut."""
        from concurrent.futures import ThreadPoolExecutor

        folders = list(map(self.folder, attempts))
        paths = {path for folder in folders for path in (*folder.rglob("*"), folder, *folder.parents[:5])}
        # A file system commits together what it is asked at once.
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(_flush, paths))

    def take_over(self, attempt: Attempt, record: AttemptRecord, source: Path) -> None:
        """Copies an attempt's folder from another result."""
        shutil.copytree(source, self.incoming / attempt.name, dirs_exist_ok=True)
        self.add_attempt(attempt, record, None)

    def profile(self, attempt: Attempt) -> Profile | None:
        file = self.folder(attempt) / "profile.json.gz"
        try:
            if file.exists() and checksums.differs(file):
                raise ValueError("it differs from its checksum")
            return unpack(file.read_bytes()) if file.exists() else None
        except Exception as error:
            raise _damaged(file, error) from error

    def write_summary(self, summary: Summary) -> None:
        write_file(self.summary_file, summary.model_dump_json(indent=1).encode())

    def _read(self, model: type[_Model], file: Path) -> _Model:
        try:
            document = from_json(file.read_text("utf-8-sig"))
            if document.get("format", FORMAT) > FORMAT:
                message = f"{self} has format {document['format']}, and this perfplan reads up to {FORMAT}."
                raise Unreadable(message, "Upgrade perfplan.")
            return model.model_validate(document)
        except (FileNotFoundError, *MALFORMED) as error:
            raise _damaged(file, error) from error


@contextmanager
def locked(file: Path, what: object) -> Iterator[None]:
    """Keeps other controllers out, for as long as this process lives."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(file).acquire(blocking=False)
    except Timeout:
        fix = "Wait for it to end, or watch it with `status`."
        raise PerfplanError(f"Another perfplan is already working on {what}.", fix) from None
    with lock:
        yield


def _damaged(file: Path, error: Exception) -> Unreadable:
    why = "It is missing" if isinstance(error, FileNotFoundError) else f"Reading it says: {describe(error)}"
    return Unreadable(f"{file} is damaged. {why}.", "Restore it from a copy, or move its result away.")


def write_file(path: Path, data: bytes) -> None:
    """Readers see the old contents or the new, never a part, even after a power cut.

    The next write takes over what a broken one has left.
    """
    partial = path.with_name(f".{path.name}.new")
    partial.write_bytes(data)
    # Two commands write one file only where either's contents will do.
    with suppress(FileNotFoundError):
        _flush(partial)
        partial.replace(path)


def _flush(path: Path) -> None:
    # Windows flushes only what is open for writing, and no folder. Some network file systems refuse folders too.
    with suppress(OSError) if path.is_dir() else nullcontext():
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
