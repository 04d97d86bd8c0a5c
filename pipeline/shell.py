"""The one place that quotes for a shell.

A *word* is text in which `${NAME}` stands for a variable of the machine and `$$` for a dollar sign.
Nothing else in it is special.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from shlex import join as join
from shlex import quote as quote

_SPECIAL = re.compile(r"(\$\$|\$\{\w+\})")


def escape(text: str) -> str:
    """The word that stands for exactly this text."""
    return text.replace("$", "$$")


def unescape(word: str) -> str:
    """A word as people read it, with its variables left as names."""
    return word.replace("$$", "$")


def variables(word: str) -> list[str]:
    return [part[2:-1] for part in _SPECIAL.findall(word) if part != "$$"]


def expand(word: str) -> str:
    """Shell that yields the word as one argument, with its variables filled in."""
    parts = _SPECIAL.split(word)
    shell, literal = "", parts[0]
    for special, text in zip(parts[1::2], parts[2::2], strict=True):
        if special == "$$":
            literal += "$" + text
        else:
            shell += f'{quote(literal) if literal else ""}"{special}"'
            literal = text
    return shell + quote(literal) if literal or not shell else shell


def expand_all(words: Iterable[str]) -> str:
    return " ".join(map(expand, words))


def assignments(values: Mapping[str, str]) -> str:
    """Shell that sets our variable pp_NAME for each name."""
    return "".join(f"pp_{name}={quote(value)}\n" for name, value in values.items())


def function(name: str, lines: Iterable[str]) -> str:
    """A shell function. Lines are indented at their start only, since one may hold a quoted line break."""
    body = "".join(f"    {line}\n" for line in lines) or "    :\n"
    return f"{name}() {{\n{body}}}\n"


@cache
def script(package: str, name: str) -> str:
    """A shell file that ships in one of our packages."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


@cache
def scripts(package: str, folder: str = ".") -> dict[str, str]:
    """All shell files in a folder of one of our packages, by name."""
    names = sorted(file.name for file in files(package).joinpath(folder).iterdir() if file.name.endswith(".sh"))
    return {name: script(package, f"{folder}/{name}") for name in names}
