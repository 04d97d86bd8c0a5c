"""Reads a profiler's own command line, for `init --from`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pipeline.experiment.blanks import BLANK, as_typed, blank
from pipeline.experiment.launchers import is_launcher
from pipeline.profilers.profiler import Draft

NO_PROGRAM = blank("the program and its arguments, each as an item")


class Grammar(NamedTuple):
    """Which options take a value. The names of one option are joined by a bar, the longest last."""

    valued: str
    switches: str
    implied: str
    """The options that perfplan gives or replaces itself."""
    one_dash: bool = False
    optional: str = ""
    """The letters that may have a value, joined to them."""


class Option(NamedTuple):
    name: str
    value: str | None
    typed: str


class Call:
    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.options: list[Option] = []
        self.unread: list[str] = []
        """Blanks for the options that can't be made out."""
        self.program: list[str] = []
        self.notes: list[str] = []

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def take(self, *names: str) -> list[str]:
        return [option.value or "" for option in self._remove(names)]

    def last(self, *names: str) -> str | None:
        if not (options := self._remove(names)):
            return None
        if earlier := [option.typed for option in options if option.value != options[-1].value]:
            self.notes.append(left_out(earlier, "a later option overrides it"))
        return options[-1].value

    def leave_out(self, names: str, why: str) -> None:
        if options := self._remove(names.split()):
            self.notes.append(left_out([option.typed for option in options], why))

    def _remove(self, names: Iterable[str]) -> list[Option]:
        removed = [option for option in self.options if option.name in names]
        self.options = [option for option in self.options if option not in removed]
        return removed


def left_out(words: list[str], why: str) -> str:
    return f"Left out `{as_typed(*words)}`: {why}."


def is_variable(word: str) -> bool:
    """Whether the shell decides the whole word."""
    return bool(re.fullmatch(r"\$\{\w+\}", word) or BLANK.fullmatch(word))


def is_named_like_options(word: str) -> bool:
    return is_variable(word) and bool(re.search("opt|args|flag|knob|param|event", word, re.IGNORECASE))


def holds_options(word: str, following: list[str]) -> bool:
    """Whether a variable stands for options, and not for the program. A yes becomes a blank, so a guess is checked."""
    if not is_variable(word) or not following:
        return False
    starts_program = is_launcher(following[0]) or re.fullmatch(r"python[\d.]*|java|numactl|taskset", following[0])
    return is_named_like_options(word) or bool(starts_program) or "--" in following


def options_in(word: str) -> str:
    return blank(f"the options in {as_typed(word)}, each as an item, or remove this item")


def parse(words: list[str], grammar: Grammar) -> Call:
    valued, switches = (
        {alias: option.split("|")[-1] for option in names.split() for alias in option.split("|")}
        for names in (grammar.valued, grammar.switches)
    )
    known, call, rest = valued | switches, Call(grammar), list(words)
    while rest and (word := rest.pop(0)) != "--":
        if not word.startswith("-"):
            # The program may have an --output too, but hardly a --result-dir.
            telling = re.match(r"--?(\w+(?:-\w+)+|knob|collect)(=|$)", "".join(rest[:1]))
            if not holds_options(word, rest) and not (is_variable(word) and telling and telling[1] in known):
                call.notes += [f"`{as_typed(word)}` is taken as the program."] * (is_variable(word) and bool(rest))
                rest.insert(0, word)
                break
            call.unread.append(options_in(word))
            continue
        for spelt, value in _spellings(word, grammar, valued):
            name = known.get(spelt) or (len(spelt) > 2 and completed(spelt, known.values())) or spelt
            typed = word if grammar.one_dash or word[1] == "-" else f"-{spelt}{value or ''}"
            if value is None and (name in valued or (name not in known and _is_value(rest))):
                typed = " ".join([typed, *rest[:1]])
                value = rest.pop(0) if rest else blank(f"the value that {word} lacks")
            is_clear = value is not None or name.startswith("no-") or "".join(rest[:1]).startswith("-")
            if name in known or (is_clear and len(name) > 1):
                call.options.append(Option(name, value, typed))
            else:
                call.unread.append(blank(f"{as_typed(typed)}. If it takes a value, move that here from the command"))
    call.program = rest or [NO_PROGRAM] * (words[-1:] == ["--"])
    return call


def completed(start: str, names: Iterable[str]) -> str | None:
    """The tools take any beginning that only one name has."""
    matches = {name for name in names if name.startswith(start)}
    return matches.pop() if len(matches) == 1 else None


def _is_value(rest: list[str]) -> bool:
    """Whether the word after an unknown option can't be the program."""
    return bool(rest) and not rest[0].startswith("-") and ("--" in rest or number(rest[0]) is not None)


def _spellings(word: str, grammar: Grammar, valued: dict[str, str]) -> Iterator[tuple[str, str | None]]:
    """`-agF99` is three options."""
    if word.startswith("--") or grammar.one_dash:
        name, equals, value = word.lstrip("-").partition("=")
        yield name, value if equals else None
        return
    for place, letter in enumerate(word[1:], 2):
        takes_rest = letter in valued or letter in grammar.optional
        yield letter, word[place:].removeprefix("=") or None if takes_rest else None
        if takes_rest:
            return


def number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"[0-9]*\.?[0-9]+", text) else None


def interval(rate: str | None) -> str | None:
    """The milliseconds between samples, for so many samples a second."""
    if per_second := number(rate):
        return f"{1000 / per_second:.6g}"
    return rate and blank(f"the milliseconds between samples, which is 1000 / {as_typed(rate)}")


def complete(keys: dict[str, Any], call: Call) -> Draft:
    """Adds what is measured, and passes on the options that no key has taken."""
    if not keys.get("attach") and not call.program:
        call.notes.append("The line names no program, so all processes are measured. For one, write `command` instead.")
        keys["attach"] = "system"
    if attach := keys.get("attach"):
        keys["attach"] = _one_process(attach)
        if len(call.program) == 2 and call.program[0].rpartition("/")[2] == "sleep" and not keys.get("duration"):
            keys["duration"] = call.program[1]
        elif call.program:
            call.notes.append(left_out(call.program, "`attach` starts no program, and ends after `duration`"))
    else:
        keys["command"] = call.program
    call.leave_out(call.grammar.implied, "perfplan sees to that itself")
    dashes = "-" if call.grammar.one_dash else "--"
    further = (dashes + name + ("" if value is None else f"={value}") for name, value, _ in call.options)
    keys["profiler-args"] = [*further, *call.unread]
    return Draft({key: value for key, value in keys.items() if value}, call.notes)


def _one_process(attach: str) -> str:
    if named := re.fullmatch(r"(?:\$\(|`)(?:pidof|pgrep)(?: -[sx])? +([\w.][\w.-]*) *[)`]", as_typed(attach)):
        return named[1]
    return blank(f"one of the processes {attach}") if re.fullmatch(r"\d+(,\d+)+", attach) else attach
