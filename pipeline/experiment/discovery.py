"""Tells experiments from the fragments that they extend, and from other YAML files."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from pipeline.errors import ExperimentError, UsageError
from pipeline.experiment.disk import Disk
from pipeline.experiment.expansion import Check
from pipeline.experiment.keys import EXPERIMENT_KEYS, FIELD_NAMES
from pipeline.experiment.layers import MAX_BYTES, encoding_of
from pipeline.experiment.loader import Experiment, load
from pipeline.experiment.markers import is_own_folder

SUFFIXES = ".yaml", ".yml", ".YAML", ".YML"

# The last four are not our keys, but those who mean ours type them.
_KEYS = *EXPERIMENT_KEYS, *FIELD_NAMES, "env", "cmd", "fail-above", "baseline"
_TELLING = {"command", "attach", "profiler", "knobs", "warmup"}
# The keys are found in the text, since a broken experiment must be recognised too.
_TOP_KEY = re.compile(r"""^[\ufeff{"']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
_FLOW_KEY = re.compile(r"""(?:^\{|,|^)[ \t]*+["']?(command|attach|extends)["']?\s*:""", re.MULTILINE)
_EXTENDS = re.compile(r"""^extends[ \t]*:\s*+["']?([^#\n"']+\.ya?ml)""", re.MULTILINE)


def is_left_out(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in ("node_modules", "site-packages")


def yaml_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_left_out(name) and not is_own_folder(Path(parent, name)))
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(SUFFIXES))


def discover(
    paths: Iterable[Path], disk: Disk, check: Check | None = None, overrides: Sequence[str] = ()
) -> dict[Path, Experiment | UsageError]:
    """The experiments among some YAML files, each loaded or with what is wrong with it."""
    texts = {}
    for path in paths:
        try:
            data = disk.read(path, MAX_BYTES)
        except OSError:
            continue
        texts[path] = data.decode(encoding_of(data), "ignore").replace("\0", "")
    parents = (path.parent / name.strip() for path, text in texts.items() for name in _EXTENDS.findall(text))
    extended = set(map(os.path.normpath, parents))
    found: dict[Path, Experiment | UsageError] = {}
    for path in (path for path, text in texts.items() if _looks_like_ours(text)):
        try:
            found[path] = load(path, overrides, check, disk)
        except ExperimentError as error:
            # A fragment's own mistakes show in the experiments that extend it.
            is_incomplete = [problem.message for problem in error.problems] == ["command is missing"]
            if not is_incomplete and os.path.normpath(path) not in extended:
                found[path] = error
    return found


def has_only_our_keys(text: str) -> bool:
    """Stricter than `discover`, which must find broken experiments too: this file is surely no program's input."""
    keys = set(_TOP_KEY.findall(text))
    is_telling = not keys.isdisjoint({"command", "attach", "extends", "machine", "profiler", "slurm"})
    return is_telling and keys <= {*EXPERIMENT_KEYS, *FIELD_NAMES}


def _looks_like_ours(text: str) -> bool:
    if re.match(r"(?:#.*+\n|---\s|\s)*+\{", text):
        return bool(_FLOW_KEY.search(text))
    keys = [_meant(key) for key in _TOP_KEY.findall(text)[:100]]
    is_telling = _TELLING.intersection(keys) or _EXTENDS.search(text)
    return "experiment.schema.json" in text or bool(is_telling and 2 * keys.count(None) < len(keys))


@cache
def _meant(key: str) -> str | None:
    key = key.lower().replace("_", "-")[:50]
    return next(iter(get_close_matches(key, _KEYS, n=1, cutoff=0.85)), None)
