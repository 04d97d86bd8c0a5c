"""Loads an experiment file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.errors import ExperimentError, Position, Problem
from pipeline.experiment import files, layers, syntax
from pipeline.experiment.case import Case
from pipeline.experiment.disk import Disk
from pipeline.experiment.expansion import Check, Expansion
from pipeline.experiment.extraction import Extraction
from pipeline.experiment.matrix import Matrix
from pipeline.experiment.secrets import is_distinctive, mask
from pipeline.experiment.tree import Node, Problems, Source


@dataclass(frozen=True)
class Experiment:
    path: Path
    description: str
    axes: dict[str, list[str]]
    cases: list[Case]
    overrides: tuple[str, ...]
    document: Node = field(repr=False, compare=False)
    """Here and in `overrides`, a variable stands in place of each secret that was typed."""
    extraction: Extraction = field(repr=False, compare=False)

    def position(self, key: Sequence[str]) -> Position:
        """Where a key's value stands, or else that of the nearest key around it that the file has."""
        node = self.document
        for step in key:
            node = node.entries.get(step, node)
        return _masked(node.position(), self.extraction)

    def resolved_yaml(self, folder: Path) -> str:
        """One file, with `extends` and the overrides applied, that gives the same cases when it lies in `folder`."""
        return _dumped_for(self.document, folder)


def moved_yaml(text: str, old: Path, new: Path) -> str:
    """The resolved experiment of a file in the folder `old`, for a file in `new`."""
    return _dumped_for(syntax.parse(text, Source("", text.splitlines(), old), Problems()), new)


def _dumped_for(document: Node, folder: Path) -> str:
    entries = {
        key: replace(node, value=node.entries) if isinstance(node.value, dict) else node
        for key, node in document.entries.items()
    }
    entries |= {key: files.moved(entries[key], folder) for key in ("files", "keep") if key in entries}
    return syntax.dump(replace(document, value=entries))


def load(path: Path, overrides: Sequence[str] = (), check: Check | None = None, disk: Disk | None = None) -> Experiment:
    """Raises `UsageError` if the file cannot be read, and one `ExperimentError` for all the mistakes in it.

    `check` is asked about every case whose profiler, analysis and knobs are valid. Any other key that is invalid
    has its default then, and `command` is empty.
    """
    extraction = Extraction()
    try:
        return _load(path, overrides, check, disk or Disk(), extraction)
    except ExperimentError as error:
        known = *filter(is_distinctive, extraction.values.values()), *extraction.refused
        raise ExperimentError(
            Problem(_masked(one.position, extraction), mask(one.message, known), one.fix) for one in error.problems
        ) from None


def _masked(at: Position, extraction: Extraction) -> Position:
    """Messages end up in logs and annotations, which are public."""
    return replace(at, source_line=mask(at.source_line, (*extraction.values.values(), *extraction.refused)))


def _load(path: Path, overrides: Sequence[str], check: Check | None, disk: Disk, extraction: Extraction) -> Experiment:
    problems = Problems()
    document = extraction.document(layers.read(path, overrides, problems, disk))
    description = document.entries.get("description")
    if description and not isinstance(description.value, str):
        problems.add(description, f"description: takes text, not {description.shape}", "Put it in quotes.")
    matrix = Matrix(document.entries.get("matrix"), problems)
    extraction.refuse_in_axes(document, matrix)
    cases = Expansion(document, matrix).cases(check)
    problems.raise_any()
    for case in cases if extraction.values else ():
        case.secrets = extraction.values
    axes = {name: axis.own.texts for name, axis in matrix.axes.items()}
    text, stored = str(description.value).strip() if description else "", tuple(map(extraction.override, overrides))
    return Experiment(path, text, axes, cases, stored, document, extraction)
