"""The numbered results of one experiment."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.store.result import Result, Unreadable, locked, write_file


class Series:
    def __init__(self, experiment: Path, results: Path | None = None) -> None:
        self.root = results or experiment.parent / "results"
        self.path = self.root / experiment.stem
        has_twin = all(experiment.with_suffix(suffix).is_file() for suffix in (".yaml", ".yml"))
        if (results or has_twin) and experiment.is_file():
            self._make_way(experiment.resolve())

    @classmethod
    def at(cls, path: Path) -> "Series":
        series = cls(path)
        series.root, series.path = path.parent, path
        return series

    def _make_way(self, experiment: Path) -> None:
        """Another experiment of the same name may have the folder. This one then adds its folders' names."""
        additions = [experiment.suffix[1:]] if self.root.resolve().parent == experiment.parent else []
        for name in [*additions, *reversed(experiment.parent.parts[1:])]:
            if not (latest := self.latest()) or _may_be_of(latest, experiment):
                return
            self.path = self.path.with_name(f"{self.path.name}-{name}")

    @property
    def marker(self) -> Path:
        """This file marks the folder as a series, and keeps the lock beside it out of git."""
        return self.path / ".perfplan" / ".gitignore"

    @property
    def history_file(self) -> Path:
        """It lies beside the marker, where git, `files` and the search for changes all pass over it."""
        return self.marker.with_name("history.html")

    def mark(self) -> None:
        if not self.marker.exists():
            self.marker.parent.mkdir(parents=True, exist_ok=True)
            write_file(self.marker, b"*\n")

    def locked(self) -> AbstractContextManager[None]:
        self.mark()
        return locked(self.marker.with_name("lock"), self.latest() or self.path)

    def results(self) -> list[Result]:
        """The oldest result comes first."""
        return [result for result in map(Result, self._numbered()) if result.exists()]

    def latest(self) -> Result | None:
        return next(reversed(self.results()), None)

    def next(self) -> Result:
        """A result that is not yet created, with a number that nothing has. The caller holds the lock."""
        number = max((int(path.name) for path in self._numbered()), default=0) + 1
        return Result(self.path / f"{number:03}")

    def others(self) -> Iterator[Result]:
        """The results of the other experiments that share the results folder."""
        for path in self.root.iterdir():
            if path != self.path and path.is_dir():
                yield from Series.at(path).results()[-2:]

    def _numbered(self) -> list[Path]:
        folders = (path for path in self.path.glob("[0-9]*") if path.name.isascii() and path.name.isdigit())
        return sorted(folders, key=lambda path: int(path.name))


def _may_be_of(result: Result, experiment: Path) -> bool:
    """One file in two checkouts of a repository is one experiment, and so is a file that has moved."""
    try:
        theirs = result.home() / (result.record.file or experiment.name)
    except Unreadable:
        return True
    return not theirs.is_file() or _within_repository(theirs.resolve()) == _within_repository(experiment)


def _within_repository(file: Path) -> Path:
    return next((file.relative_to(folder) for folder in file.parents if (folder / ".git").exists()), file)


def stored_at(path: Path) -> Result | None:
    """The result that a path names, by its folder or its stored experiment."""
    result = Result(path if path.is_dir() else path.parent)
    return result if result.exists() and path in (result.path, result.experiment_file) else None


def series_of(result: Result, results: Path | None = None) -> Series:
    """A result that was moved out of its series starts another, under the current folder."""
    folder, name = result.path.resolve().parent, result.record.experiment
    return Series.at((results or (folder.parent if folder.name == name else Path("results"))) / name)


def find_result(path: Path, results: Path | None = None) -> Result:
    """The result at a path, or the latest one of the experiment file there, which is not even read."""
    if stored := stored_at(path):
        return stored
    if path.is_dir():
        raise UsageError(f"{path} is not a result.", "Name an experiment file, or a folder like results/NAME/001.")
    if latest := Series(path, results).latest():
        return latest
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder.")
    raise UsageError(f"{path} has no result yet.", "Measure it with `run`, or with `stage` and `collect`.")
