"""The figures at a path in JSON."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.errors import suggest
from pipeline.experiment.values import Invalid
from pipeline.formats.readers.benchmarks import Failed, read_suite

Figures = dict[str, float | Invalid]
"""By what follows the entry's name in theirs, which is nothing for a single figure."""

_STEP = re.compile(r"""\["([^"]*)"\]|\['([^']*)'\]|\[([^\]]*)\]|"([^"]*)"|([^.\[]+)""")


def read_figures(
    files: list[Path], masked: list[Path], skip: int, path: str | None, source: str
) -> list[tuple[str, float | Invalid]]:
    """The last document that has the path counts. Raises `Invalid` if none has.

    Where the files hold secrets, the keys that a name or a message shows come from their `masked` copies.
    """
    first: Invalid | None = None
    for document in (document for file in files for document in _documents(file, skip, path or "", source)):
        try:
            figures = _figures(document, path)
        except Invalid as invalid:
            first = first or Invalid(f"has no value in {source}: {invalid.message}", invalid.fix)
            continue
        return read_figures(masked, [], skip, path, source) if masked and any(figures) else list(figures.items())
    if masked:
        read_figures(masked, [], skip, path, source)
    raise first or Invalid(f"finds no JSON in {source}", "Is it cut short? For text, give a `pattern`.")


def _documents(file: Path, skip: int, path: str, source: str) -> Iterator[Any]:
    """The whole file, or else each object that starts a line, from the last on.

    An earlier one must not stand in for a faulty one that may have the path, unless the program was ended within it.
    """
    data = file.read_bytes()[skip:]
    text = data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n").replace("\r", "\n")
    with suppress(ValueError, RecursionError):
        yield json.loads(text, strict=False)
        return
    decode, end = json.JSONDecoder(strict=False).raw_decode, len(text)
    key = next(iter(re.findall(r"\w+", path)), "")
    for start in reversed([found.start() for found in re.finditer(r'^\{\s*"', text, re.MULTILINE)]):
        piece, end = text[start:end], start
        try:
            yield decode(piece)[0]
        except json.JSONDecodeError as error:
            if f'"{key}' in piece and text.find("\n", start + error.pos) >= 0:
                line = text.count("\n", 0, start) + error.lineno
                message = f"finds faulty JSON in line {line} of {source}, at column {error.colno}: {error.msg}"
                raise Invalid(message, "Have the program write valid JSON, or give a `pattern`.") from None
        except (ValueError, RecursionError):
            continue


def _figures(document: Any, path: str | None) -> Figures:
    rest = re.sub(r"^\$(?=[.\[]|$)", "", path or "").lstrip(".")
    # An index addresses the file as it is.
    if re.fullmatch(r"|benchmarks(?![.\[]-?[0-9]+\b)([.\[].*)?", rest) and (suite := read_suite(document)):
        return _walk(suite.benchmarks, rest.removeprefix("benchmarks").lstrip(".") or "*", suite.usual)
    return _walk(document, rest, "")


def _walk(value: Any, path: str, usual: str) -> Figures:
    """`usual` leads on from where a path ends after one step."""
    if isinstance(value, Failed):
        raise Invalid(f"the benchmark failed: {value.message}", "Mend it, or filter it out.")
    if not path and not isinstance(value, dict):
        return {"": _number(value)}
    children = _children(value)
    key, rest = _first_step(path or "*", children)
    if key == "*" and key not in children:
        return _each(children, rest or usual, is_asked=bool(path))
    if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", key) and -len(value) <= int(key) < len(value):
        return _walk(value[int(key)], rest, "")
    if key not in children:
        raise Invalid(f'there is no "{key}"', suggest(key, list(children)[:100]) or "Shorten the path.")
    return _walk(children[key], rest or usual, "")


def _each(children: dict[str, Any], path: str, *, is_asked: bool) -> Figures:
    """Children without such a number are left out, unless they say that they failed."""
    figures: Figures = {}
    first: Invalid | None = None
    for name, child in children.items():
        try:
            if is_asked or not isinstance(child, str | dict):
                figures |= {f".{name}{end}": value for end, value in _walk(child, path, "").items()}
        except Invalid as invalid:
            first = first or invalid
            if isinstance(child, Failed):
                figures[f".{name}"] = Invalid(f"has no value: {invalid.message}", invalid.fix)
    if not figures:
        raise first or Invalid("there is no number", f"Lead `path` to one. {suggest('', list(children)[:100])}".strip())
    return figures


def _children(value: Any) -> dict[str, Any]:
    """The items of a list go by their `name` if each has its own, and else by their place."""
    if isinstance(value, dict):
        return {key.encode(errors="replace").decode(): child for key, child in value.items()}
    items = value if isinstance(value, list) else []
    named = {item["name"]: item for item in items if isinstance(item, dict) and isinstance(item.get("name"), str)}
    return _children(named) if len(named) == len(items) else {str(place): item for place, item in enumerate(items)}


def _first_step(path: str, children: dict[str, Any]) -> tuple[str, str]:
    """A key may hold dots and brackets itself, as 99.9 and test_sort[10] do, so the longest that is there counts."""
    ends = (len(key) for key in children if path.startswith(key))
    if end := max((end for end in ends if path[end : end + 1] in ("", ".", "[")), default=0):
        return path[:end], path[end:].removeprefix(".")
    step = _STEP.match(path)
    return (step[step.lastindex or 0], path[step.end() :].removeprefix(".")) if step else (path, "")


def _number(value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    if isinstance(value, list):
        raise Invalid("the path leads to a list", "Add an index such as .0 or .-1, or .* for a metric of each item.")
    raise Invalid("the value is not a plain number", "Lead `path` to one like 1200 or 1.2e3.")
