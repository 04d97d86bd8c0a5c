"""Lists where the sampled functions are defined. The program's own interpreter runs this, and may be as old as 3.6."""

import json
import re
import sys
from dis import findlinestarts
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

_IS_FUNCTION = 2  # This is inspect.CO_NEWLOCALS, which is slow to import.


def definitions(code: CodeType, prefix: str = "") -> "list[tuple[str, int, int]]":
    """The qualified name, first line and last line of everything that is defined in it."""
    found = []
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            name = getattr(inner, "co_qualname", prefix + inner.co_name)
            lines = [inner.co_firstlineno, *(line for _, line in findlinestarts(inner) if line)]
            found.append((name, min(lines), max(lines)))
            found += definitions(inner, name + (".<locals>." if inner.co_flags & _IS_FUNCTION else "."))
    return found


def package_root(file: str) -> str:
    """The folder that holds the file's outermost package."""
    folders = Path(file).absolute().parents
    return str(next((folder for folder in folders if not (folder / "__init__.py").is_file()), "/"))


def main(recording: str, output: str) -> None:
    sampled: dict[str, set[str]] = {}
    with Path(recording).open(encoding="utf-8", errors="replace") as rows:
        for row in rows:
            for name, file in re.findall(r"(?<=[;.])([^;. ]+) \(([^;]+):\d+\)", row):
                sampled.setdefault(file, set()).add(name)
    Path(output).write_text(json.dumps(outlines_of(sampled)), encoding="utf-8")


def outlines_of(sampled: "dict[str, set[str]]") -> "dict[str, object]":
    """Of the functions with these bare names, by file."""
    outlines: dict[str, object] = {}
    for file in (file for file in sampled if Path(file).is_file()):
        try:
            # This takes the cached bytecode if there is any, and runs none of it.
            code = SourceFileLoader("", file).get_code("")
        except (OSError, SyntaxError, ValueError, EOFError, ImportError):
            continue
        found = [one for one in (definitions(code) if code else []) if one[0].rpartition(".")[2] in sampled[file]]
        outlines[file] = {"root": package_root(file), "definitions": found}
    return outlines


if __name__ == "__main__":
    main(*sys.argv[1:])
