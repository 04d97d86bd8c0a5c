"""Loads an experiment file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.errors import Position
from pipeline.experiment import files, layers, syntax
from pipeline.experiment.case import Case
from pipeline.experiment.disk import Disk
from pipeline.experiment.expansion import Check, Expansion
from pipeline.experiment.matrix import Matrix
from pipeline.experiment.tree import Node, Problems


@dataclass(frozen=True)
class Experiment:
    path: Path
    description: str
    axes: dict[str, list[str]]
    cases: list[Case]
    overrides: tuple[str, ...]
    document: Node = field(repr=False, compare=False)

    def position(self, key: Sequence[str]) -> Position:
        """Of a key's value, or of the nearest key around it that the file has."""
        node = self.document
        for step in key:
            node = node.entries.get(step, node)
        return node.position()

    def resolved_yaml(self, folder: Path) -> str:
        """One file, with `extends` and the overrides applied, that gives the same cases when it lies in `folder`."""
        entries = {
            key: replace(node, value=node.entries) if isinstance(node.value, dict) else node
            for key, node in self.document.entries.items()
        }
        if "files" in entries:
            entries["files"] = files.moved(entries["files"], folder)
        return syntax.dump(replace(self.document, value=entries))


def load(path: Path, overrides: Sequence[str] = (), check: Check | None = None, disk: Disk | None = None) -> Experiment:
    """Raises `UsageError` if the file cannot be read, and one `ExperimentError` for all the mistakes in it.

    `check` is asked about every case whose profiler, analysis and knobs are valid. Any other key that is invalid
    has its default then, and `command` is empty.
    """
    problems = Problems()
    document = layers.read(path, overrides, problems, disk or Disk())
    description = document.entries.get("description")
    if description and not isinstance(description.value, str):
        problems.add(description, f"description: takes text, not {description.shape}", "Put it in quotes.")
    matrix = Matrix(document.entries.get("matrix"), problems)
    cases = Expansion(document, matrix).cases(check)
    problems.raise_any()
    axes = {name: axis.own.texts for name, axis in matrix.axes.items()}
    return Experiment(
        path, str(description.value).strip() if description else "", axes, cases, tuple(overrides), document
    )
