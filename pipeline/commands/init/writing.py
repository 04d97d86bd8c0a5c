"""`init`: the files of a new experiment repository. None that exists is overwritten."""

import itertools
import json
import math
import os
import re
import textwrap
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pipeline import __version__
from pipeline.commands.init.translation import translate
from pipeline.errors import ExperimentError, Problem, UsageError
from pipeline.experiment.blanks import MARK, is_unfilled
from pipeline.experiment.keys import FIELD_NAMES
from pipeline.plan import schema
from pipeline.plan.plan import load_experiment

_EXAMPLE = "profiles/example.yaml"
_SCHEMA = "schemas/experiment.schema.json"
_TEMPLATES = {"tasks.py": "tasks.py.txt", ".github/workflows/experiments.yml": "workflow.yml"}
_IGNORED = "**/results/**/raw/", "**/results/**/.incoming/", "**/results/**/.lock", "**/results/*/support-*.zip"


class Started(NamedTuple):
    experiment: Path
    files: dict[str, str]
    """Each with what was done to it."""
    notes: list[str]
    blanks: list[Problem]


def start_repository(command_line: str | None) -> Started:
    if command_line is None:
        started = Started(Path(_EXAMPLE), {}, [], [])
        texts = {_EXAMPLE: _template("example.yaml"), "profiles/example.py": _template("example.py.txt")}
    else:
        started, texts = _write_translation(command_line), {}
    experiment = started.experiment.as_posix()
    texts |= {path: _template(name).replace(_EXAMPLE, experiment) for path, name in _TEMPLATES.items()}
    texts |= {"requirements.txt": _requirement(), _SCHEMA: schema.as_text(schema.experiment_schema())}
    started.files.update({path: _create(Path(path), text) for path, text in texts.items()})
    started.files[".gitignore"] = _ignore_raw_data()
    return started


def _write_translation(command_line: str) -> Started:
    """Writes the experiment into the current folder, since the paths of the command line start there."""
    stem, (keys, notes) = translate(command_line)
    names = (f"{stem}-{count}.yaml" if count > 1 else f"{stem}.yaml" for count in itertools.count(1))
    path = next(path for path in map(Path, names) if not os.path.lexists(path))
    text = "".join(_entry(key, keys[key]) for key in (*FIELD_NAMES, "matrix") if key in keys)
    comments = (textwrap.fill(note, 120, initial_indent="# ", subsequent_indent="#   ") for note in notes)
    files = {path.as_posix(): _create(path, "\n".join([f"# yaml-language-server: $schema={_SCHEMA}", *comments, text]))}
    try:
        load_experiment(path)
    except ExperimentError as error:
        if not all(map(is_unfilled, error.problems)):
            raise UsageError(str(error), f"The line is written to {path}, but needs this mending.") from error
        return Started(path, files, notes, error.problems)
    return Started(path, files, notes, [])


def _entry(key: str, value: Any) -> str:
    """Each blank gets a line of its own, which is never folded."""
    flow = False if isinstance(value, str) or MARK in str(value) else None
    entry = {key: _as_typed(value)}
    return yaml.safe_dump(entry, sort_keys=False, default_flow_style=flow, allow_unicode=True, width=math.inf)


def _as_typed(value: Any) -> Any:
    """Numbers and switches without the quotes that YAML would give their text."""
    if isinstance(value, dict):
        return {key: _as_typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_as_typed, value))
    return json.loads(value) if re.fullmatch(r"true|false|(0|[1-9]\d{0,8})(\.\d{0,3}[1-9])?", value) else value


def _template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def _create(path: Path, text: str) -> str:
    if os.path.lexists(path):
        return "kept"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    return "written"


def _requirement() -> str:
    """Names the source that this perfplan was installed from, so that CI and a rerun in a year get the same."""
    source = json.loads(metadata.distribution("perfplan").read_text("direct_url.json") or "{}")
    if "url" not in source:
        return f"perfplan=={__version__}\n"
    vcs = source.get("vcs_info")
    address = f"{vcs['vcs']}+{source['url']}@{vcs['commit_id']}" if vcs else source["url"]
    advice = "# CI can't reach this path. Name a git URL or a wheel in this repository.\n" * ("file:" in address)
    return f"{advice}perfplan @ {address}\n"


def _ignore_raw_data() -> str:
    path = Path(".gitignore")
    present = path.read_bytes().decode(errors="replace").splitlines() if path.exists() else []
    if missing := [rule for rule in _IGNORED if rule not in present]:
        with path.open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n".join([*[""] * bool(present), "# Raw profiler data can hold stack memory.", *missing, ""]))
    return "kept" if not missing else "extended" if present else "written"
