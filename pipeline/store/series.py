"""The numbered results of one experiment."""

from pathlib import Path

from pipeline.errors import UsageError
from pipeline.store.result import Result


class Series:
    def __init__(self, experiment: Path, results: Path | None = None) -> None:
        self.root = results or experiment.parent / "results"
        self.path = self.root / experiment.stem

    def results(self) -> list[Result]:
        """Oldest first."""
        return [result for result in map(Result, self._numbered()) if result.exists()]

    def latest(self) -> Result | None:
        return next(reversed(self.results()), None)

    def next(self) -> Result:
        folders = self._numbered()
        # A controller that died while starting a result left only hidden files.
        if folders and not Result(folders[-1]).exists() and not any(folders[-1].glob("runs")):
            return Result(folders[-1])
        return Result(self.path / f"{int(folders[-1].name) + 1 if folders else 1:03}")

    def _numbered(self) -> list[Path]:
        folders = (path for path in self.path.glob("[0-9]*") if path.name.isdigit())
        return sorted(folders, key=lambda path: int(path.name))


def stored_at(path: Path) -> Result | None:
    """The result that a path names, by its folder or its stored experiment."""
    result = Result(path if path.is_dir() else path.parent)
    return result if result.exists() and path in (result.path, result.experiment_file) else None


def series_of(result: Result, results: Path | None = None) -> Series:
    """One that was moved out of its series starts another, here."""
    folder, name = result.path.resolve().parent, result.record.experiment
    return Series(Path(f"{name}.yaml"), results or (folder.parent if folder.name == name else None))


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
