"""What cases may depend on: the question to the probe, and its answer."""

import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pipeline import shell
from pipeline.protocol import Answer
from pipeline.store.record import PlannedCase
from pipeline.store.watch import Root

_PROBE_FOLDER = re.compile(r"/probe-\d+(/empty\b|$)")


def is_compared(name: str, value: str) -> bool:
    """Whether a variable of the stored environment affects performance. For PATH, only the programs found do."""
    return value != "(set)" and name not in ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX")


def mentions(group: list[PlannedCase]) -> str:
    """The functions from which the probe learns what the cases may depend on."""
    words: dict[str, None] = {}
    builds, lines = set(), set()
    for settings in (case.settings for case in group if case.settings.command):
        values = (value for name, value in settings.environment.items() if name not in ("PATH", "LD_LIBRARY_PATH"))
        words |= dict.fromkeys([*settings.command, *(entry for value in values for entry in value.split(":"))])
        builds.add(settings.build)
        lines |= set(settings.scripts.values())
        lines.update(map(shell.unescape, settings.command[1:]))
    texts = {"build": builds, "lines": lines}
    functions = {f"list_{name}": [f"pp_say {shell.quote(' '.join(sorted(texts[name])))}"] for name in texts}
    functions["list_words"] = [f"pp_say {shell.expand(word)}" for word in words]
    outputs = dict.fromkeys(word for case in group for word in case.settings.outputs)
    functions["list_output_paths"] = [
        f"(set -u; printf 'output '; list_paths {shell.expand(word)}) || echo" for word in outputs
    ]
    return "".join(shell.function(name, body) for name, body in functions.items() if words)


def roots(probe: Answer, scratch_dir: str) -> dict[str, Root]:
    """The paths to watch. Work folders, which follow from `files` and `build`, and our own checkout are left out."""
    found: dict[str, Any] = {}
    own = Path(__file__).parents[3].as_posix()
    for kind, text in sorted(probe.nested("watch").lines, key=lambda line: line[0] != "tool"):
        path = posixpath.normpath(unquote(text) if kind == "editable" else text)
        is_ours = (path == own and kind != "project") or is_within(path, scratch_dir) or _PROBE_FOLDER.search(path)
        if not is_ours and found.get(path) != "project":
            found[path] = "project" if kind == "editable" else kind
    return found


def outputs(probe: Answer) -> set[str]:
    """The entries of `outputs` as absolute patterns. One whose variable only a run has is left out."""
    return {posixpath.normpath(path) for path in probe.all("output") if path and not _PROBE_FOLDER.search(path)}


def is_within(path: str, scratch_dir: str) -> bool:
    return bool(scratch_dir) and path.startswith(f"{scratch_dir}/")
