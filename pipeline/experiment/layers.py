"""One document from a file, the files that it extends, and the overrides."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.experiment.case import Settings
from pipeline.experiment.disk import Disk
from pipeline.experiment.keys import split_dotted
from pipeline.experiment.syntax import parse
from pipeline.experiment.tree import Node, Problems, Source

MAX_BYTES = 1_000_000
MAX_FILES = 20

_OWNERS_OF_KNOBS = ("profiler", "analysis")


def read(path: Path, overrides: Sequence[str], problems: Problems, disk: Disk) -> Node:
    try:
        document = top = _read_file(path, problems, (), disk)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}", "Give the path of an experiment file.") from None
    # A new profiler drops the file's knobs, but never those that were set with it.
    numbered = sorted(enumerate(overrides, 1), key=lambda pair: not pair[1].startswith(_OWNERS_OF_KNOBS))
    for number, text in numbered:
        if override := _read_override(number, text, problems):
            layer, depth = override
            document = _apply(document, layer, problems, axis_depth=max(depth, 2))
    return replace(top, value=document.value)


def encoding_of(data: bytes) -> str:
    """YAML tells UTF-8, UTF-16 and UTF-32 apart as JSON does: by a byte order mark, or by where the zeros are."""
    return json.detect_encoding(data)


def _read_file(path: Path, problems: Problems, children: tuple[Path, ...], disk: Disk) -> Node:
    data = disk.read(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        at = Source(str(path), [""], path.parent).position(0, 0)
        problems.stop(at, f"the file is larger than {MAX_BYTES:,} bytes", "Is it an experiment file? Make it smaller.")
    encoding = encoding_of(data)
    source = Source(str(path), data.decode(encoding, "replace").splitlines() or [""], disk.real(path.parent), disk=disk)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        at = source.position_after(error.object[: error.start].decode(encoding, "replace"))
        problems.stop(at, f"this is not {error.encoding.upper()}", "Save the file as UTF-8.")
    layer = parse(text, source, problems)
    if layer.is_null:
        layer = Node({}, source)
    if not isinstance(layer.value, dict):
        problems.stop(layer, f"an experiment is a mapping, not {layer.shape}", "Write keys, such as command: ./app.")
    base = Node({}, source)
    if (extends := layer.value.pop("extends", None)) and not extends.is_null:
        base = _read_parent(extends, path, problems, (*children, disk.real(path)))
    return _apply(base, layer, problems, axis_depth=2)


def _read_parent(extends: Node, child: Path, problems: Problems, children: tuple[Path, ...]) -> Node:
    if not isinstance(extends.value, str):
        problems.stop(extends, f"extends: takes one file, not {extends.shape}", "That file may extend another.")
    path, disk = child.parent / expand_home(extends.value), extends.source.disk
    if disk.real(path) in children:
        problems.stop(extends, f"extends: {path} leads back to this file", "Remove one extends from the circle.")
    if len(children) >= MAX_FILES:
        problems.stop(extends, f"extends: the chain is longer than {MAX_FILES} files", "Merge some of them.")
    fix = "The path is relative to the file that states it, and takes no placeholders."
    try:
        if not disk.is_file(path):
            problems.stop(extends, f"extends: there is no file {path}", fix)
        return _read_file(path, problems, children, disk)
    except OSError as error:
        problems.stop(extends, f"extends: {path}: {error.strerror}", fix)


def expand_home(text: str) -> str:
    """A controller's path with its leading `~` filled in."""
    return Path.home().as_posix() + text[1:] if text == "~" or text.startswith("~/") else text


def _read_override(number: int, text: str, problems: Problems) -> tuple[Node, int] | None:
    """The layer that `key=value` stands for, and how many keys deep its value lies."""
    shown = text.encode(errors="replace").decode()
    source = Source("--set", shown.splitlines() or [""], Path.cwd(), first_line=number)
    dotted, equals, value = text.partition("=")
    if not equals or not dotted.isprintable() or not all(keys := split_dotted(dotted.strip())):
        problems.add(source.position(0, 0), "this is not key=value", "Write it like repeat=3 or knobs.call-graph=fp.")
        return None
    if keys[0] == "extends":
        problems.add(source.position(0, 0), "extends cannot be overridden", "Change it in the file.")
        return None
    node = parse(value, source, problems, indent=len(dotted) + 1)
    column = len(dotted) + 1
    for key in reversed(keys):
        column -= len(key) + 1
        node.key = Node(key, source, column=column)
        node = Node({key: node}, source)
    return node, len(keys)


def _apply(base: Node, layer: Node, problems: Problems, axis_depth: int) -> Node:
    assert isinstance(layer.value, dict)
    for key in ("knobs", "environment"):
        if node := layer.entries.get(key):
            layer.value[key] = _pairs_as_mapping(key, node, problems)
    if (matrix := layer.entries.get("matrix")) and isinstance(matrix.value, dict):
        inherited = base.entries["matrix"].entries if "matrix" in base.entries else {}
        for name in matrix.value.keys() - matrix.entries.keys() - inherited.keys():
            matrix.value[name] = replace(matrix.value[name], value=[])  # It removes nothing, so it is an empty axis.
    if any(key in layer.value and _choice(layer, key) != _choice(base, key) for key in _OWNERS_OF_KNOBS):
        base = replace(base, value={key: node for key, node in base.entries.items() if key != "knobs"})
    return _merge(base, layer, (), axis_depth)


def _choice(document: Node, key: str) -> str:
    node = document.entries.get(key)
    return str(node.value if node else Settings.model_fields[key].default).lower()


def _merge(base: Node | None, layer: Node, path: tuple[str, ...], axis_depth: int) -> Node:
    """Mappings merge, except that under `matrix` whatever lies `axis_depth` keys deep replaces."""
    whole_axis = path[:1] == ("matrix",) and len(path) == axis_depth
    if whole_axis or not base or not isinstance(base.value, dict) or not isinstance(layer.value, dict):
        return layer
    merged = {key: _merge(base.value.get(key), node, (*path, key), axis_depth) for key, node in layer.value.items()}
    return replace(layer, value=base.value | merged)


def _pairs_as_mapping(key: str, node: Node, problems: Problems) -> Node:
    """Accepts `name=value`, as on a command line."""
    if isinstance(node.value, dict):
        return node
    entries: dict[str, Node] = {}
    for item in node.items:
        pair = isinstance(item.value, str) and re.fullmatch(r"([^\s=]+)=(.*)", item.value, re.DOTALL)
        if not pair or (item is node and re.search(r"[\s,][\w-]+=", pair[2])):
            problems.add(item, f"{key}: this is not one name with its value", f"Write {key}: {{name: value, ...}}.")
        elif pair[1] in entries:
            problems.add(item, f'{key}: "{pair[1]}" is already set', "Keep one of the two.")
        else:
            entries[pair[1]] = replace(item, value=pair[2], unquoted=False, key=item)
    return replace(node, value=entries, unquoted=False)
