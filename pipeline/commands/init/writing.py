"""`init`: the files of a new experiment repository. None that exists is overwritten."""

import json
import os
import re
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import yaml

from pipeline import __version__
from pipeline.commands.init.translation import translate
from pipeline.errors import ExperimentError, UsageError
from pipeline.experiment.launchers import name_after
from pipeline.plan import schema
from pipeline.plan.plan import load_experiment

_EXAMPLE = "profiles/example.yaml"
_SCHEMA = "schemas/experiment.schema.json"
_TEMPLATES = {"tasks.py": "tasks.py.txt", ".github/workflows/experiments.yml": "workflow.yml"}
_IGNORED = "**/results/**/raw/", "**/results/**/.incoming/", "**/results/**/.lock", "**/results/*/support-*.zip"


def start_repository(command_line: str | None) -> tuple[Path, dict[str, str]]:
    """The experiment, and each file with what was done to it."""
    if command_line is None:
        experiment = Path(_EXAMPLE)
        texts = {experiment.as_posix(): _template("example.yaml"), "profiles/example.py": _template("example.py.txt")}
    else:
        experiment, texts = _write_translation(command_line), {}
    texts |= {path: _template(name).replace(_EXAMPLE, experiment.as_posix()) for path, name in _TEMPLATES.items()}
    texts |= {"requirements.txt": _requirement(), _SCHEMA: schema.as_text(schema.experiment_schema())}
    done = {experiment.as_posix(): "written"} if command_line else {}
    done |= {path: _create(Path(path), text) for path, text in texts.items()}
    return experiment, done | {".gitignore": _ignore_raw_data()}


def _write_translation(command_line: str) -> Path:
    """Writes the experiment into the current folder, since the paths of the command line start there."""
    document = translate(command_line)
    stem = name_after(document.get("command") or [document.get("attach", "")])
    names = (f"{stem}-{count}.yaml" if count > 1 else f"{stem}.yaml" for count in range(1, 1000))
    path = next(path for path in map(Path, names) if not path.exists())
    text = yaml.safe_dump(_as_typed(document), sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    _create(path, f"# yaml-language-server: $schema={_SCHEMA}\n{text}")
    try:
        load_experiment(path)
    except ExperimentError as error:
        raise UsageError(str(error), f"The line is written to {path}, but needs this mending.") from error
    return path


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
