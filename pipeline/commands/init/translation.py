"""A profiler's command line as an experiment file. What is unknown becomes a blank, and what differs gets a note."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline import shell
from pipeline.commands.init.prefixes import ASSIGNMENT, launches, take_launcher, take_prefixes
from pipeline.commands.init.statements import Statement, split_statements
from pipeline.errors import UsageError
from pipeline.experiment.blanks import BLANK, as_typed, blank, unknown
from pipeline.experiment.launchers import name_after
from pipeline.experiment.secrets import mask
from pipeline.profilers.options import is_named_like_options, is_variable, left_out, options_in
from pipeline.profilers.profiler import Draft
from pipeline.profilers.registry import PROFILERS

_TOOLS = {name: profiler for profiler in PROFILERS.values() for name in profiler.executables}
_SET_UP = {"export", "unset", "source", ".", "module", "ml", "spack", "conda", "ulimit", "umask"}
_EXPAND_VARIABLES = {"command", "profiler-args", "environment", "stdin", "workdir", "symbols", "launcher", "args"}
_SHELL_LINES = {"init", "before", "after"}
_NO_PART = "it is no part of the profiler's command"
_ALWAYS_SET = {"HOME", "USER", "PATH", "PWD"}


def translate(script: str) -> tuple[str, Draft]:
    """A name for the experiment, and its file."""
    statements = _unwrapped(split_statements(script))
    index, place, draft = _find_profiler(statements)
    statement, keys = statements[index], draft.keys
    if launches(keys.get("command", [])):
        keys["command"] = take_launcher(keys["command"], draft)
    target = keys.get("command") or [keys["attach"]]
    name = name_after([re.sub("[${}]", "", BLANK.sub("", word)) for word in target])
    if command := keys.get("command"):
        command[1:] = [options_in(word) if is_named_like_options(word) else word for word in command[1:]]
    _take_surroundings(statements[:index], statement, statements[index + 1 :], draft)
    _take_tool(statement.words[place], draft)
    take_prefixes(statement.words[:place], draft)
    if "attach" in keys and "duration" not in keys:
        keys["duration"] = blank("how long to collect, such as 30s")
    used: list[str] = []
    keys = _finished(keys, "", used)
    defined = {*_ALWAYS_SET, *keys.get("environment", ()), *re.findall(r"(\w+)=", " ".join(keys.get("init", ())))}
    if needed := [f"${name}" for name in dict.fromkeys(used) if name not in defined]:
        draft.notes.append(
            f"Set {', '.join(needed)} in `init`, unless the machine does. A variable is always one word here,"
            " so write out any that holds several."
        )
    return name, Draft(keys, list(map(_printable, draft.notes)))


def _unwrapped(statements: list[Statement]) -> list[Statement]:
    """Takes a profiler out of the quotes of `sh -c` or `ssh`, or out of an assignment."""
    for index, outer in enumerate(statements):
        if not (quoted := _quoted_script(outer.words)):
            continue
        prefix, script, arguments = quoted
        inner = split_statements(script) if any(tool in script.lower() for tool in _TOOLS) else []
        if own := next((one for one in inner if _collects(one)), None):
            own.words[:0] = prefix
            own.redirects += outer.redirects
            inner += [Statement(typed=[as_typed(*arguments)])] * bool(arguments)
            return [*statements[:index], *inner, *statements[index + 1 :]]
    return statements


def _quoted_script(words: list[str]) -> tuple[list[str], str, list[str]] | None:
    """The words before it, the script, and the words behind it."""
    for place in range(len(words) - 2):
        if _tool(words[place]):
            return None
        if re.fullmatch(r"(.*/)?(ba|da|z)?sh -\w*c", " ".join(words[place : place + 2])):
            return words[:place], shell.unescape(words[place + 2]), words[place + 3 :]
    if "ssh" in words[:-2] and " " in words[-1]:
        return words[:-1], shell.unescape(words[-1]), []
    if words and words[:-1] in ([], ["export"], ["local"], ["alias"]) and (setting := ASSIGNMENT.fullmatch(words[-1])):
        return [], re.sub(r"^(?:\$\(|`)(.*)[)`]$", r"\1", as_typed(setting[2])), []
    return None


def _collects(statement: Statement) -> bool:
    return any(_TOOLS[tool].translate(statement.words[place + 1 :]) for _, _, place, tool in _candidates([statement]))


def _tool(word: str) -> str | None:
    """Distributions may add the version to its name."""
    name = re.sub(r"[_-][\d.]+$", "", word.rpartition("/")[2].removeprefix("@"))
    return name if name in _TOOLS else None


def _find_profiler(statements: list[Statement]) -> tuple[int, int, Draft]:
    """The statement, the profiler's place among its words, and what the words behind that say."""
    for index, statement in enumerate(statements):
        if found := _from_gtool(statement):
            return index, *found
    for _, index, place, tool in sorted(_candidates(statements)):
        if draft := _TOOLS[tool].translate(statements[index].words[place + 1 :]):
            return index, place, draft
    fix = f"Give a line that records or counts with {', '.join(_TOOLS)}. For a finished profile, there is `import`."
    raise UsageError("--from: this starts no collection that perfplan can make.", fix)


def _candidates(statements: list[Statement]) -> Iterator[tuple[int, int, int, str]]:
    """Each word that may be a profiler, behind how doubtful that is. A variable may hold any of them."""
    for index, statement in enumerate(statements):
        for place, word in enumerate(statement.words):
            following = "".join(statement.words[place + 1 : place + 2])
            if tool := _tool(word):
                yield 0, index, place, tool
            for tool in _TOOLS if is_variable(word) else ():
                if re.sub(r"[\W_]|cl$", "", tool) in re.sub(r"[\W_]", "", word.lower()):
                    yield 1, index, place, tool
                elif re.match(r"[a-z]|--?c", following):
                    yield 2, index, place, tool


def _from_gtool(statement: Statement) -> tuple[int, Draft] | None:
    """Intel MPI takes the profiler and its ranks as `-gtool "TOOL:RANKS"`. The words are put into the usual order."""
    words = [part for word in statement.words for part in re.split(r"(?<=^-gtool)=|(?<=^--gtool)=", word)]
    place = next((place for place, word in enumerate(words[:-1]) if word in ("-gtool", "--gtool")), None)
    start = next((start for start in range(place or 0) if launches(words[start:])), None)
    if place is None or start is None:
        return None
    text, *further = shell.unescape(words[place + 1]).split(";")
    parts = re.fullmatch(r"(.*):\s*(all|[\d,-]+|\$\{\w+\}|<<.*>>)([=@].*)?", text, re.DOTALL)
    line, ranks, mode = parts.groups() if parts else (text, "all", None)
    tool = [word for inner in split_statements(line) for word in inner.words]
    launch = Draft({}, [])
    program = take_launcher(words[start:place] + words[place + 2 :], launch)
    _, inner_place, draft = _find_profiler([Statement([*tool, "--", *program])])
    if inner_place >= len(tool):
        return None
    draft.keys["mpi"] = launch.keys["mpi"] | {"profile": ranks}
    draft.notes.extend(launch.notes)
    if rest := [*filter(None, [mode, *further])]:
        draft.notes.append(left_out(rest, "each chosen rank gets the one profiler"))
    statement.words = words[:start] + tool
    return start + inner_place, draft


def _take_tool(word: str, draft: Draft) -> None:
    folder = re.sub(r"^~", "${HOME}", word.rpartition("/")[0])
    # The system's folders are on the PATH already, and at its start they would hide the user's own programs.
    is_own = folder.startswith(("/", "$")) and not re.fullmatch("(/usr(/local)?)?/s?bin", folder)
    if is_own and not is_variable(word) and not BLANK.search(folder):
        draft.keys.setdefault("init", []).append(f'export PATH={shell.expand(folder)}:"$PATH"')
        draft.notes.append(f"`init` puts the folder of `{as_typed(word)}` on the PATH, where perfplan looks for it.")
    elif word.removeprefix("@") not in _TOOLS:
        why = f"perfplan starts the {draft.keys['profiler']} that is on the PATH, which `init` can change"
        draft.notes.append(left_out([word], why))


def _take_surroundings(earlier: list[Statement], own: Statement, later: list[Statement], draft: Draft) -> None:
    """Only set-up is taken from other statements. Any other might build, measure or delete."""
    keys, others = draft.keys, []
    if earlier and earlier[-1].end.startswith("|") and earlier[-1].end != "||":
        feeder = earlier.pop()
        is_file = len(feeder.words) == 2 and feeder.words[0] == "cat" and not (earlier and earlier[-1].end == "|")
        keys["stdin"] = feeder.words[1] if is_file else blank(f"a file with the output of `{feeder}`")
    folders = []
    for statement in earlier:
        words = statement.words
        if len(words) == 2 and words[0] == "cd":
            folders.append(words[1])
        elif words and (words[0] in _SET_UP or all(map(ASSIGNMENT.fullmatch, words))):
            keys.setdefault("init", []).append(str(statement))
        else:
            others.append(statement)
    for folder in reversed(folders):
        inner = keys.get("workdir", "")
        keys["workdir"] = inner if inner.startswith(("/", "~", "$")) else f"{folder}/{inner}" if inner else folder
    outputs = []
    for operator, file in own.redirects:
        if "<" not in operator:
            outputs.append(operator + file)
        elif operator in ("<", "0<"):
            keys["stdin"] = file
        else:
            keys["stdin"] = blank(f"a file with the text of {operator}{as_typed(file)}")
    if own.end in ("|", "|&") and later:
        outputs += [own.end, shell.escape(str(later.pop(0)))]
    if outputs:
        draft.notes.append(left_out(outputs, "each run's output is kept, and `logs` shows it"))
    if own.end == "&":
        draft.notes.append(left_out(["&"], "perfplan waits for the program"))
    for statement in others + later:
        why = "the job's resources go under `slurm`" if str(statement).startswith("#SBATCH") else _NO_PART
        draft.notes.append(left_out([shell.escape(str(statement))], why))


def _finished(value: Any, key: str, used: list[str], *, expands: bool = False) -> Any:
    """Without what is empty, and with a blank for each variable that the key would not expand."""
    expands = expands or key in _EXPAND_VARIABLES
    if isinstance(value, dict):
        entries = {name: _finished(inner, name, used, expands=expands) for name, inner in value.items()}
        return {name: inner for name, inner in entries.items() if inner or inner == ""}
    if isinstance(value, list):
        return value if key in _SHELL_LINES and not expands else [_finished(one, key, used) for one in value]

    def finish(found: re.Match[str]) -> str:
        if not (name := found["name"]):
            return found[0]
        used.extend([name] * expands)
        return unknown(f"${name}") if not expands else found[0] if found["joined"] else f"${name}"

    return value and re.sub(rf"{BLANK.pattern}|\$\$|\$\{{(?P<name>\w+)\}}(?=(?P<joined>\w)?)", finish, value)


def _printable(note: str) -> str:
    """A note is one line of a comment, which nothing else checks for secrets."""
    return mask("".join(letter if letter.isprintable() else " " for letter in note))
