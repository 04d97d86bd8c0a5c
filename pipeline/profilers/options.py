"""Reads a profiler's own command line, for `init --from`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.profilers.profiler import Document


class Grammar(NamedTuple):
    """Which options take a value. The names of one option are joined by a bar, the longest last."""

    valued: str
    switches: str
    implied: str
    """The options that perfplan gives or replaces itself."""
    one_dash: bool = False


class Call:
    def __init__(self) -> None:
        self.options: list[tuple[str, str | None]] = []
        self.program: list[str] = []

    def take(self, name: str) -> list[str]:
        values = [value or "" for option, value in self.options if option == name]
        self.options = [pair for pair in self.options if pair[0] != name]
        return values

    def last(self, *names: str) -> str | None:
        return next(reversed([value for name in names for value in self.take(name)]), None)


def parse(words: list[str], grammar: Grammar) -> Call:
    valued, switches = (
        {alias: option.split("|")[-1] for option in names.split() for alias in option.split("|")}
        for names in (grammar.valued, grammar.switches)
    )
    call, rest = Call(), iter(words)
    for word in rest:
        if word == "--" or not word.startswith("-"):
            call.program = [*[word] * (word != "--"), *rest]
            break
        for name, value in _spellings(word, grammar, valued):
            if name in valued and value is None:
                value = next(rest, "")
            elif value is None and name not in valued | switches and "--" not in words:
                raise UsageError(f"--from: {word} may take a value.", "Put -- before the program.")
            elif value is None and name not in valued | switches:
                following = words[words.index(word) + 1]
                value = None if following.startswith("-") else next(rest)
            call.options.append(((valued | switches).get(name, name), value))
    return call


def _spellings(word: str, grammar: Grammar, valued: dict[str, str]) -> Iterator[tuple[str, str | None]]:
    """`-agF99` is three options."""
    if word.startswith("--") or grammar.one_dash:
        name, equals, value = word.lstrip("-").partition("=")
        yield name, value if equals else None
        return
    for place, letter in enumerate(word[1:], 2):
        yield letter, word[place:] or None if letter in valued else None
        if letter in valued:
            return


def number(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not float(text):
        raise UsageError(f"--from: {text} is not a positive number.")
    return float(text)


def complete(document: Document, call: Call, grammar: Grammar) -> Document:
    """Adds what is measured, and passes on the options that no key has taken."""
    if document.get("attach") or not call.program:
        document["attach"] = document.get("attach") or "system"
        if call.program[:1] == ["sleep"]:
            document["duration"] = call.program[-1]
        elif call.program:
            raise UsageError("--from: this both attaches and starts a program.", "Keep one, or end it with `sleep N`.")
        if not document.get("duration"):
            raise UsageError(
                "--from: nothing would end this collection.", "Give it a duration, or end it with `-- sleep N`."
            )
    else:
        document["command"] = call.program
    if not grammar.one_dash and (short := next((name for name, _ in call.options if len(name) == 1), None)):
        raise UsageError(f"--from: -{short} is not known.", "Write its long name.")
    further = [(name, value) for name, value in call.options if name not in grammar.implied.split()]
    dashes = "-" if grammar.one_dash else "--"
    document["profiler-args"] = [dashes + name + ("" if value is None else f"={value}") for name, value in further]
    return document
