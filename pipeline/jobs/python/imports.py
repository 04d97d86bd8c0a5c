"""Tells which Python code a command takes from outside its copy of the repository. It imports none of that code.

The program's own interpreter runs this on the machine, so it needs only what Python 3.7 has. Its arguments are the
copy and the program, and its input is the command's words. It prints "code PATH" for the script and for each module
from outside, and "package NAME PATH" with "source FOLDER" where that folder of the copy has a package of that name.
"""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

IMPORT = re.compile(r"(?:^|[;:])\s*(?:from\s+(\w+)[\w.]*\s+import|import\s+([\w.]+(?:[\w. ]*, *[\w.]+)*))", re.M)
PROJECT_FILES = {"pyproject.toml", "setup.py", "setup.cfg"}


def read(path: Path) -> str:
    with suppress(OSError):
        files = path.rglob("*.py") if path.is_dir() else [path]
        return "\n".join(file.read_text("utf-8", "replace") for file in files)
    return ""


def imported(text: str) -> set[str]:
    names = (name for one, several in IMPORT.findall(text) for name in (one or several).split(","))
    return {re.split(r"[. ]", name.strip())[0] for name in names}


def locate(name: str) -> list[Path]:
    with suppress(ImportError, ValueError):
        spec = find_spec(name)
        if spec:
            places = spec.submodule_search_locations or [spec.origin or ""] * spec.has_location
            return [Path(place).resolve() for place in places if os.path.exists(place)]  # noqa: PTH110
    return []


def own_packages(copy: Path) -> dict[str, Path]:
    """What installing a project of the copy would make importable."""
    found: dict[str, Path] = {}
    for parent, folders, files in os.walk(copy):
        if "pyvenv.cfg" in files:
            folders.clear()
        elif parent == str(copy) or PROJECT_FILES.intersection(files):
            for top in (Path(parent, name) for name in (".", "src", "lib", "python")):
                found.update((path.stem, path) for path in top.glob("*.py"))
                found.update((path.parent.name, path.parent) for path in top.glob("*/__init__.py"))
            found.update((path.parent.name, path.parent) for path in Path(parent).glob("src/*/*.py"))
    return found


def is_installed_from(copy: Path, place: Path) -> bool:
    origins = place.parent.glob("*.dist-info/direct_url.json")
    return any(
        f"/{copy.name}" in read(file) and f"\n{place.name}" in "\n" + read(file.with_name("RECORD")) for file in origins
    )


def was_imported(package: Path) -> bool:
    return any((package / "__pycache__").glob("*.pyc")) or any(package.parent.glob(f"__pycache__/{package.stem}.*"))


def main(copy: Path, program: Path, words: list[str]) -> None:
    with program.open("rb") as file:
        is_script = file.read(2) == b"#!" and not program.name.startswith("python")
    scripts = [program] * is_script + [Path(word) for word in words if word.endswith(".py") and os.path.isfile(word)]  # noqa: PTH113
    modules = {words[place + 1].partition(".")[0] for place, word in enumerate(words[:-1]) if word == "-m"}
    # Python starts its search in the script's folder, or else in the current one.
    is_inline = bool(modules) or not scripts
    sys.path[0] = str(Path.cwd() if is_inline else scripts[0].resolve().parent)
    for script in scripts[:1]:
        print("code", script.resolve())
    # A test runner is given a folder.
    folders = [Path(word) for word in words if (modules or is_script) and os.path.isdir(word)]  # noqa: PTH112
    texts = [" ".join(words), "\n".join(words), *map(read, scripts)]
    texts += (read(folder) for folder in folders if copy in (folder.resolve(), *folder.resolve().parents))
    sets_path = "cd" in words or any("sys.path" in text or "PYTHONPATH" in text for text in texts)
    waiting, seen, outside = modules.union(*map(imported, texts)), {"__main__", ""}, []
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    while waiting - seen:
        name = min(waiting - seen)
        seen.add(name)
        for place in locate(name):
            if copy in place.parents:
                text = read(place)
                waiting |= imported(text)
                sets_path |= "sys.path" in text
            elif place.parent not in (standard, standard / "lib-dynload"):
                outside.append((name, place))
    own = own_packages(copy) if outside else {}
    for name, place in outside:
        if name not in own:
            print("code", place)
        # A script that sets its own search path may have found the copy's package after all.
        elif not is_installed_from(copy, place) and not (sets_path and was_imported(own[name])):
            print("package", name, place)
            print("source", own[name].parent)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), sys.stdin.read().splitlines())
