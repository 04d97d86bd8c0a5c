"""Files to the machine, and attempts back from it."""

import io
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from pipeline.errors import PerfplanError
from pipeline.jobs import calls
from pipeline.jobs.job import Job
from pipeline.machines.machine import Shell
from pipeline.protocol import Answer
from pipeline.store.checksums import digest, split_listed
from pipeline.store.record import Attempt, SourceFile

OnWait = Callable[[str], None]

_CHUNK = 1 << 18
_WORTH_CONTINUING = 4 << 20


def mirror(
    job: Job, folder: str, wanted: Mapping[str, SourceFile | None], work_folders: Iterable[str], on_wait: OnWait
) -> int:
    """Makes a folder in the scratch folder equal to `wanted`, and says how many files it had to send."""
    script = calls.call("mirror", job.variables, folder, *work_folders)
    return job.machine.persist(lambda: _mirror(job, script, wanted, on_wait))


def _mirror(job: Job, script: str, wanted: Mapping[str, SourceFile | None], on_wait: OnWait) -> int:
    with _locked(job, script, on_wait) as shell:
        present = _read_listing(shell.stdout)
        marks = {name: _mark(entry) for name, entry in wanted.items()}
        marks |= {str(parent): {"folder"} for name in wanted for parent in PurePosixPath(name).parents}
        outdated = [name for name, mark in present.items() if name != "." and marks.get(name) != mark]
        missing = {name: entry for name, entry in wanted.items() if present.get(name) != marks[name]}
        shell.stdin.write("".join(f"{name}\n" for name in [*outdated, ""]).encode(errors="surrogateescape"))
        with _archive(shell) as archive:
            # BusyBox takes an archive without members for a broken one.
            for name, entry in {".": None, **missing}.items():
                _add(archive, name, entry)
    return sum(entry is not None for entry in missing.values())


def _mark(entry: SourceFile | None) -> set[str]:
    return {"folder"} if entry is None else {entry.digest, "executable"} if entry.executable else {entry.digest}


def _read_listing(stream: IO[bytes]) -> dict[str, set[str]]:
    present: dict[str, set[str]] = {}
    for key, value in Answer.stream(stream, until="listed", errors="surrogateescape"):
        mark, name = split_listed(value) if key == "sum" else (key, value.removeprefix("./"))
        present.setdefault(name, set()).add(mark)
    return present


def _add(archive: tarfile.TarFile, name: str, entry: SourceFile | None) -> None:
    member = tarfile.TarInfo(name)
    if entry is None:
        member.type, member.mode = tarfile.DIRTYPE, 0o755
        archive.addfile(member)
    else:
        status = entry.path.stat()
        member.size = len(entry.converted) if entry.converted else status.st_size
        member.mtime, member.mode = status.st_mtime, 0o755 if entry.executable else 0o644
        with io.BytesIO(entry.converted) if entry.converted else entry.path.open("rb") as file:
            archive.addfile(member, file)
        if entry.written not in (None, entry.path.stat().st_mtime_ns) and digest(entry.path) != entry.digest:
            raise PerfplanError(f"{entry.path} changed while it was being copied.", "Give the command again.")


def send_archives(job: Job, wanted: Mapping[str, Callable[[IO[bytes]], None]], on_wait: OnWait) -> int:
    """Each name stands for its contents, which the function writes. Says how many the machine did not have yet."""

    def once() -> int:
        with _locked(job, calls.call("archives", job.variables, wanted=wanted), on_wait) as shell:
            missing = [name for key, name in Answer.stream(shell.stdout, until="listed") if key == "missing"]
            with _archive(shell) as archive:
                _add(archive, ".", None)
                for name in missing:
                    with tempfile.TemporaryFile() as file:
                        wanted[name](file)
                        member = tarfile.TarInfo(name)
                        member.size = file.tell()
                        file.seek(0)
                        archive.addfile(member, file)
                # Some tars take a stream that breaks off for a whole one.
                _add(archive, "complete", None)
        return len(missing)

    return job.machine.persist(once)


def send_back(job: Job, files: Mapping[str, Path], on_wait: OnWait) -> None:
    """Puts files of fetched attempts where they were measured. They go by their path under `runs/`."""

    def once() -> None:
        with _locked(job, calls.call("unpack", job.variables), on_wait) as shell, _archive(shell) as archive:
            for name, path in files.items():
                _add(archive, name, SourceFile(path, "", False))

    job.machine.persist(once)


def _archive(shell: Shell) -> tarfile.TarFile:
    return tarfile.open(fileobj=shell.stdin, mode="w|", format=tarfile.GNU_FORMAT, bufsize=_CHUNK)


def receive(job: Job, attempts: Iterable[Attempt], into: Path, on_wait: OnWait) -> None:
    """Streams the attempts into a folder. Large files that an earlier try left there are continued."""
    names = [attempt.name for attempt in attempts]
    into.mkdir(exist_ok=True)
    into.chmod(0o700)
    job.machine.persist(lambda: _receive(job, names, into, on_wait))


def _receive(job: Job, names: list[str], into: Path, on_wait: OnWait) -> None:
    files = (file for name in names for file in (into / name).rglob("*"))
    begun = {file.relative_to(into).as_posix(): file for file in files if file.stat().st_size > _WORTH_CONTINUING}
    for name, file in begun.items():
        script = calls.call("rest", job.variables, name, file.stat().st_size)
        with _locked(job, script, on_wait) as shell, file.open("ab") as end:
            shutil.copyfileobj(shell.stdout, end, _CHUNK)
    with _locked(job, calls.call("pack", job.variables, attempts=names, received=begun), on_wait) as shell:
        try:
            extract(shell.stdout, set(names), into)
        except tarfile.TarError as error:
            raise EOFError(f"the archive broke off ({error})") from error


def extract(stream: IO[bytes], attempts: set[str], into: Path) -> None:
    with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True, bufsize=_CHUNK) as archive:
        for member in archive:
            parts = PurePath(member.name).parts
            leaves = any(part == ".." or PurePath(part).anchor for part in parts) or "/".join(parts[:2]) not in attempts
            if leaves or not (member.isfile() or member.isdir()):
                raise PerfplanError(f"The machine sent {member.name!r}, which is no file of these runs.")
            target = into.joinpath(*parts)
            (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
            if contents := archive.extractfile(member):
                with target.open("wb") as file:
                    shutil.copyfileobj(contents, file, _CHUNK)


@contextmanager
def _locked(job: Job, script: str, on_wait: OnWait) -> Iterator[Shell]:
    with job.machine.converse(script) as shell:
        for _, holder in Answer.stream(shell.stdout, until="locked"):
            on_wait(holder)
        yield shell
