"""Asks a machine about the files that a result's runs may depend on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from pipeline import shell
from pipeline.jobs import calls
from pipeline.jobs.job import Job, parse_listed
from pipeline.protocol import Answer
from pipeline.store.checksums import split_listed
from pipeline.store.watch import Listed, Watch

MOST_FILES = 500_000
_ENVIRONMENT_MARKERS = "/pyvenv.cfg", "/conda-meta/history"
RESULT_MARKERS = "/record.json", "/experiment.yaml"
MARKERS = *_ENVIRONMENT_MARKERS, *RESULT_MARKERS, "/.perfplan/.gitignore", "/CACHEDIR.TAG"
"""The files that mark a virtual environment, a result, a series of results and a cache."""
_PACKAGE_FILES = "*.dist-info/RECORD", "*.egg-info/PKG-INFO", "*.pth", "*.py"
_LOCAL_FILE_SYSTEMS = {"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


@dataclass
class Listing:
    files: dict[str, Listed]
    clock: float
    boot: float
    last_job: float
    """When the result's latest job started."""
    patched: list[str]
    """The files of installed packages that changed since the last listing."""
    sees_reads: bool


def marked_folder(marker: str) -> str:
    return next(marker.removesuffix(name) for name in MARKERS if marker.endswith(name))


def list_files(job: Job, watch: Watch, *, for_job: bool = False, patched: bool = False) -> Listing:
    """With `for_job`, the next job starts from this listing."""
    function = shell.function("list_watched", _commands(watch, job.scratch_dir))
    newer = f"awk -v since={watch.listed:f} '$2 > since'"
    packages = [f"list_files {folder} -name __pycache__ -prune -o | {newer}" for folder in _package_folders(watch)]
    unread = [path for path, file in watch.unexplained().items() if for_job and watch.sees_reads and not file.read]
    script = calls.call("list", job.variables, MOST_FILES, "keep" * for_job, files={"list.sh": function}, unread=unread)
    script = function + shell.function("list_newer_in_packages", packages * patched) + script
    head, listed = job.machine.persist(lambda: _read_listing(job, script))
    mounts = [value.split()[1:4] for value in head.all("mount")]
    has_fine_times = all("." in file.changed for file in islice(listed.values(), 1))
    return Listing(
        files=listed,
        clock=calls.seconds(head.all("clock")[0]),
        boot=float(head.all("boot")[0]),
        last_job=float((head.last("last-job") or "0 inf").split()[1]),
        patched=[parse_listed(value)[0] for value in head.all("patched")],
        sees_reads=has_fine_times and all(_notes_reads(root, mounts) for root in _roots(watch, "project", "top")),
    )


def _read_listing(job: Job, script: str) -> tuple[Answer, dict[str, Listed]]:
    """The files are parsed while the machine is still finding them."""
    with job.machine.converse(script) as remote:
        head = Answer(list(Answer.stream(remote.stdout, "files", "backslashreplace")))
        files = Answer.stream(remote.stdout, "listed", "backslashreplace")
        return head, dict(parse_listed(value) for _, value in files)


def examine(job: Job, paths: Iterable[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The digest of each file, and of each YAML file the lines that are not indented."""
    (_, sums), *files = _ask(job, paths, "digests").sections("yaml")
    digests = {path: digest[:16] for digest, path in map(split_listed, sums.all("sum"))}
    return digests, {path: file.all("line") for path, file in files}


def follow_reads(job: Job, paths: Iterable[str]) -> None:
    """Has the next job tell when one of these files is read."""
    _ask(job, paths, "follow")


def mentioned(job: Job, words: Iterable[str], paths: Iterable[str]) -> set[str]:
    """The words that occur in one of these files, or in one that `files` copied."""
    return set(_ask(job, ["/dev/null", *paths], "mentions", *words).all("found"))


def _ask(job: Job, paths: Iterable[str], *arguments: str) -> Answer:
    listed = "".join(f"{path}\n" for path in paths).encode()
    return Answer.parse(job.machine.run(calls.call("examine", job.variables, *arguments), listed) if listed else "")


def _roots(watch: Watch, *kinds: str) -> list[str]:
    return [path for path, kind in watch.roots.items() if kind in kinds]


def _package_folders(watch: Watch) -> list[str]:
    """Gives shell words. Every virtual environment in the project counts, since a wrapper like `uv run` may use it."""
    environments = (marked_folder(marker) for marker in watch.markers if marker.endswith(_ENVIRONMENT_MARKERS))
    named = _roots(watch, "packages")
    others = [folder for folder in environments if not any(path.startswith(f"{folder}/") for path in named)]
    return [*map(shell.quote, named), *(f"{shell.quote(folder)}/lib/python*/site-packages" for folder in others)]


def _commands(watch: Watch, scratch_dir: str) -> Iterator[str]:
    def literally(path: str) -> str:
        return re.sub(r"[][*?\\]", r"\\\g<0>", path)

    # Every experiment has a folder like this one in the scratch folder.
    experiments = f"{literally(str(PurePosixPath(scratch_dir).parent))}/*-{'[0-9a-f]' * 12}"
    skipped = [experiments, *(literally(marked_folder(marker)) for marker in watch.markers)]
    tests = "".join(f" -o -path {shell.quote(pattern)}" for pattern in skipped)
    if folders := _roots(watch, "project", "folder"):
        # Git's own files change with each fetch, and Python derives its bytecode from the sources.
        pruned = f'\\( -name .git -o -name __pycache__ -o -path "$pp_runtime"{tests} \\) -prune'
        yield f"list_files {shell.join(folders)} {pruned} -o"
    singles = [shell.quote(path) for path in (*_roots(watch, "file", "tool"), *watch.markers)]
    singles += (f"{shell.quote(folder)}/*" for folder in _roots(watch, "top"))
    singles += (f"{folder}/{pattern}" for folder in _package_folders(watch) for pattern in _PACKAGE_FILES)
    if singles:
        yield f"list_files {' '.join(singles)} -prune"


def _notes_reads(path: str, mounts: list[list[str]]) -> bool:
    around = [mount for mount in mounts if f"{path}/".startswith(f"{mount[0].rstrip('/')}/")]
    _, system, options = max(reversed(around), key=lambda mount: len(mount[0]), default=["", "", ""])
    return system in _LOCAL_FILE_SYSTEMS and "noatime" not in options.split(",")
