"""A snapshot of the files that runs may depend on, and what has changed since one was taken."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pipeline.experiment.discovery import has_only_our_keys
from pipeline.jobs.job import Job
from pipeline.jobs.listing import (
    MARKERS,
    MOST_FILES,
    RESULT_MARKERS,
    Listing,
    examine,
    follow_reads,
    list_files,
    marked_folder,
)
from pipeline.store.result import Unreadable
from pipeline.store.series import Series
from pipeline.store.watch import FileHistory, Listed, Snapshot, Watch

_LARGEST_HASHED = 64 << 20
_MOST_HASHED = 1 << 30
_PACKAGE = re.compile(r".*/([^/]+?)-(\d[^/-]*)(?:-py[\d.]+)?\.(?:dist-info/RECORD|egg-info/PKG-INFO)")


def take_snapshot(job: Job, watch: Watch, known: Snapshot, *, after_build: bool = False) -> Snapshot:
    """Also updates the watch. The digests in `known` serve again for files that have not been written."""
    listing = _list(job, watch, for_job=not after_build)
    watch.is_complete, watch.sees_reads = len(listing.files) < MOST_FILES, listing.sees_reads
    files = listing.files if watch.is_complete else {}
    watch.logs = sorted({*watch.logs, *filter(watch.root_of, own_logs())})
    for path, history in list(watch.history.items()):
        signature = files[path].signature if path in files else ""
        # What the runs of the result before wrote is output only while nobody else has touched it.
        if history.created and not history.changes and signature != history.signature:
            del watch.history[path]
        history.signature = signature
    if after_build:
        watch.built |= {path: file.signature for path, file in files.items() if float(file.changed) >= listing.last_job}
    elif files:
        follow_reads(job, [*filter(watch.is_document, files), *watch.history])
    snapshot, _ = _describe(job, watch, files, known)
    watch.listed = listing.clock
    return snapshot


def edited(watch: Watch, before: Snapshot, now: Snapshot) -> list[str]:
    """The files that differ between two looks with no run or build in between."""
    harmless = {*watch.history, *watch.logs, *watch.experiments, *watch.markers}
    return [
        path
        for path in sorted(before.keys() & now.keys() - harmless)
        if before[path][0] != now[path][0] and not (now[path][1] and before[path][1] == now[path][1])
        if not watch.is_document(path) and not watch.is_rewritten(path)
    ]


def without_others_outputs(series: Series, paths: list[str], now: Snapshot) -> list[str]:
    """Leaves out what is still as another experiment's build or runs wrote it."""
    written: set[tuple[str, str]] = set()
    for other in series.others() if paths else ():
        with suppress(Unreadable):
            for watch in (machine.watch for machine in other.record.machines.values()):
                outputs = {path for path, file in watch.history.items() if file.changes} - watch.edits().keys()
                written |= {(path, watch.history[path].signature) for path in outputs}
                written |= {*watch.built.items(), *((path, now[path][0]) for path in watch.logs if path in now)}
    return [path for path in paths if (path, now.get(path, ("", ""))[0]) not in written]


def packages(snapshot: Iterable[str]) -> dict[str, str]:
    """The version of each installed package."""
    found = (_PACKAGE.fullmatch(path) for path in snapshot if path.endswith(("/RECORD", "/PKG-INFO")))
    return {match[1]: match[2] for match in found if match}


def successor(watch: Watch) -> Watch:
    """What the next result starts with: the folders to skip, the outputs, and the documents that runs read."""
    history = {}
    for path, file in watch.history.items():
        if watch.is_output(path) and (file.changes or not file.read):
            history[path] = FileHistory(signature=file.signature, created=True)
        elif file.read and not file.changes and watch.is_document(path):
            history[path] = file
    return Watch(markers=watch.markers, experiments=watch.experiments, history=history, listed=watch.listed)


@dataclass
class Differences:
    changed: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    now: Snapshot = field(default_factory=dict)


def differences(job: Job, watch: Watch, before: Snapshot, *, rebooted: bool, in_depth: bool) -> Differences:
    """What is not as it was, apart from what the runs wrote, documents that they did not read, and experiment files."""
    watch = watch.model_copy(update={"logs": [*watch.logs, *own_logs()]})
    listing = _list(job, watch, patched=in_depth)
    now, of_experiments = _describe(job, watch, listing.files, before)
    found = Differences(now=now)
    skipped = tuple(f"{marked_folder(marker)}/" for marker in watch.markers)
    suspects = [path for path in before.keys() | now.keys() if before.get(path) != now.get(path)]
    for path in sorted({*suspects, *watch.history}):
        old, new, file = before.get(path, ("", "")), now.get(path, ("", "")), listing.files.get(path)
        if (old[1] and old[1] == new[1]) or watch.is_rewritten(path) or path.endswith(MARKERS):
            continue
        if path in watch.experiments or (path not in watch.history and watch.is_document(path)):
            continue
        if path in watch.history:
            differs = _differs_from_history(watch, path, file)
        elif file and not old[0]:
            # A job that a reboot cut off could not tell what its last run had written.
            differs = not (rebooted and float(file.changed) < listing.boot)
            differs &= PurePosixPath(path).name not in of_experiments
        else:
            differs = bool(file) or not path.startswith(skipped) or bool(_PACKAGE.fullmatch(path))
        if differs:
            (found.changed if old[0] or path in watch.history else found.new).append(path)
    _name_packages(found, packages(before), packages(now))
    if not found.packages:
        found.changed += listing.patched
    return found


def _differs_from_history(watch: Watch, path: str, file: Listed | None) -> bool:
    known = watch.history[path]
    is_as_left = known.signature == (file.signature if file else "")
    if known.created:
        # A file that one run made and others read, such as a cache, is an input from then on.
        return bool(file) and not is_as_left and known.read and watch.sees_reads
    if watch.is_document(path):
        return not known.changes and not is_as_left
    # A run or a person wrote it, and no run has read it since. If a later one does, the job will tell.
    return False


def _name_packages(found: Differences, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    """Puts a package and its versions in the place of its files."""
    names = [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
    found.packages = [f"the package {name} ({old.get(name, 'none')}, now {new.get(name, 'none')})" for name in names]
    for paths in found.changed, found.new:
        paths[:] = [path for path in paths if not packages([path]).keys() & names]


def _list(job: Job, watch: Watch, *, for_job: bool = False, patched: bool = False) -> Listing:
    """Lists the watched files, and does so again when it finds a new folder to skip."""
    while True:
        listing = list_files(job, watch, for_job=for_job, patched=patched)
        if (markers := _markers(watch, listing.files)) == watch.markers:
            return listing
        watch.markers = markers


def _markers(watch: Watch, files: Mapping[str, Listed]) -> list[str]:
    """The markers of the outermost marked folders. A folder that the experiment names itself is never skipped."""
    folders = {path: marked_folder(path) for path in files if path.endswith(MARKERS)}
    folders = {
        path: folder
        for path, folder in folders.items()
        if folder not in watch.roots
        and (not path.endswith(RESULT_MARKERS) or all(folder + name in files for name in RESULT_MARKERS))
    }
    marked = set(folders.values())
    return sorted(path for path in folders if marked.isdisjoint(map(str, PurePosixPath(folders[path]).parents)))


def _describe(job: Job, watch: Watch, files: Mapping[str, Listed], known: Snapshot) -> tuple[Snapshot, str]:
    """The snapshot of the files, and the lines of the experiment files that are new or changed."""
    snapshot: Snapshot = {}
    unknown, projects = [], tuple(f"{root}/" for root, kind in watch.roots.items() if kind == "project")
    for path, file in files.items():
        signature, digest = known.get(path, ("", ""))
        # Where times are whole seconds, a file may have been written again within the second of its listing.
        is_known = signature == file.signature and ("." in file.changed or float(file.changed) < watch.listed - 2)
        snapshot[path] = file.signature, digest if is_known else ""
        if not snapshot[path][1] and _is_worth_hashing(watch, path, file, projects):
            unknown.append(path)
    digests, yaml_lines = examine(job, _within_budget(files, unknown))
    texts = {path: "\n".join(lines) for path, lines in yaml_lines.items() if watch.roots.get(path) != "file"}
    experiments = {path: text for path, text in texts.items() if has_only_our_keys(text)}
    watch.experiments = sorted({*watch.experiments, *experiments})
    snapshot |= {path: (snapshot[path][0], digests[path]) for path in digests.keys() & snapshot.keys()}
    return snapshot, "\n".join(experiments.values())


def _is_worth_hashing(watch: Watch, path: str, file: Listed, projects: tuple[str, ...]) -> bool:
    """Hashing reads a file, after which the machine would not tell that a run has read it."""
    if path in watch.history or path in watch.logs or file.size > _LARGEST_HASHED or watch.is_document(path):
        return False
    return path.startswith(projects) or watch.roots.get(watch.root_of(path)) in ("top", "file", "packages")


def _within_budget(files: Mapping[str, Listed], paths: list[str]) -> Iterator[str]:
    """The files to hash, smallest first. Those beyond the budget are known by their size and time alone."""
    spent = 0
    for path in sorted(paths, key=lambda path: files[path].size):
        if (spent := spent + files[path].size) <= _MOST_HASHED:
            yield path


def own_logs() -> Iterator[str]:
    """The files that our output goes to, directly or through a pipe to `tee`."""
    if sys.platform == "win32":
        return
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(process.name)) == os.getpgrp():
                for descriptor in (process / "fd").iterdir():
                    with suppress(OSError):
                        if descriptor.lstat().st_mode & 0o600 == 0o200 and descriptor.is_file():
                            yield str(descriptor.readlink())
