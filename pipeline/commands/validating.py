"""`validate`: files, patterns and folders, each experiment with its mistakes or its advice."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.experiment.discovery import discover, yaml_files
from pipeline.experiment.disk import Disk
from pipeline.experiment.loader import Experiment
from pipeline.plan.plan import load_experiment
from pipeline.plan.profilers import objections
from pipeline.plan.revisions import find_commits


def validate(names: Sequence[str], overrides: Sequence[str]) -> dict[Path, Experiment | UsageError]:
    """A file that is named alone must be an experiment. Among several, fragments and other YAML are passed over."""
    paths = list(dict.fromkeys(path for name in names for path in _expand(name)))
    if paths == [Path(names[0])]:
        try:
            return {paths[0]: _with_revisions(load_experiment(paths[0], overrides))}
        except UsageError as error:
            return {paths[0]: error}
    if found := discover(paths, Disk(), objections, overrides):
        return {path: _with_revisions(one) if isinstance(one, Experiment) else one for path, one in found.items()}
    raise UsageError(f"There is no experiment in {', '.join(names)}.", "An experiment has `command` or `attach`.")


def _with_revisions(experiment: Experiment) -> Experiment | UsageError:
    try:
        find_commits(experiment, experiment.path.parent)
    except UsageError as error:
        return error
    return experiment


def _expand(name: str) -> Iterator[Path]:
    matches = [name] if Path(name).exists() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207 (it may be absolute)
    if not matches:
        raise UsageError(f"{name}: no such file or folder.")
    for path in map(Path, matches):
        yield from yaml_files(path) if path.is_dir() else [path]
