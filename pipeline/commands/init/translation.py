"""A profiler's command line as an experiment file."""

import re
import shlex

from pipeline.errors import UsageError
from pipeline.experiment.launchers import is_launcher, split_launch
from pipeline.profilers.profiler import Document
from pipeline.profilers.registry import PROFILERS

_TOOLS = {name: profiler for profiler in PROFILERS.values() for name in profiler.executables}


def translate(line: str) -> Document:
    words, document = _split(line)
    while words and (words[0] in ("sudo", "env", "time") or re.match(r"\w+=", words[0])):
        name, equals, value = words.pop(0).partition("=")
        if equals:
            document.setdefault("environment", {})[name] = value
    if "-gtool" in words[:-1]:
        words = _without_gtool(words, document)
    words = _take_launcher(words, document)
    # A tool that pins the profiler to cores pins its program too, so it moves into the command.
    start = next((place for place, word in enumerate(words) if word.rpartition("/")[2] in _TOOLS), 0)
    pinning = words[:start] if words[:1] in (["taskset"], ["numactl"], ["nice"], ["chrt"]) else []
    document = _translate_tool(words[len(pinning) :]) | document
    if "command" in document:
        document["command"] = pinning + _take_launcher(document["command"], document)
    return {key: value for key, value in document.items() if value not in (None, [], {})}


def _split(line: str) -> tuple[list[str], Document]:
    """The words, in which only a `$` that the shell would expand is still live, and the input file."""
    pieces = re.split(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)""", line.replace("\\\n", " "))
    if stray := re.search(r"[|&;>*?`]|\$\(", "".join(pieces[::2])):
        raise UsageError(f"--from: {stray[0]} is for a shell.", "Give the one command alone, with its files named.")
    for place, piece in enumerate(pieces):
        if place % 2 == 0:
            pieces[place] = piece.replace("<", " \0 ")
        else:
            pieces[place] = piece.replace("$", "$$") if piece[0] == "'" else piece.replace("\\$", "$$")
    try:
        words = shlex.split("".join(pieces))
    except ValueError as error:
        raise UsageError(f"--from: {error}.") from error
    if "\0" not in words[:-1]:
        return words, {}
    place = words.index("\0")
    return words[:place] + words[place + 2 :], {"stdin": words[place + 1]}


def _without_gtool(words: list[str], document: Document) -> list[str]:
    place = words.index("-gtool")
    tool, _, ranks = words[place + 1].rpartition(":")
    launch = split_launch(words[:place] + words[place + 2 :])
    document["mpi"] = {"profile": re.split("[=@]", ranks)[0]}
    count = ["-n", launch.ranks] if launch.ranks else []
    return [launch.launcher, *count, *launch.args, *shlex.split(tool), "--", *launch.program]


def _take_launcher(words: list[str], document: Document) -> list[str]:
    if not words or not is_launcher(words[0]):
        return words
    launcher, ranks, args, program = split_launch(words)
    if not ranks:
        raise UsageError(f"--from: {launcher} is given no number of ranks.", "Add -n N.")
    keys: Document = {"ranks": ranks, "launcher": launcher, "args": args}
    document["mpi"] = {key: value for key, value in keys.items() if value} | document.get("mpi", {})
    return program


def _translate_tool(words: list[str]) -> Document:
    profiler = _TOOLS.get(words[0].rpartition("/")[2]) if words else None
    if not profiler or not (document := profiler.translate(words[1:])):
        raise UsageError("--from: this starts no profiler.", f"Give a line that records with {', '.join(_TOOLS)}.")
    return document
