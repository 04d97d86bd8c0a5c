"""What stands before a profiler on its command line: variables, launchers, sudo, timeout and the like."""

import re
from itertools import takewhile

from pipeline.experiment.blanks import as_typed, blank
from pipeline.experiment.launchers import is_launcher, split_launch
from pipeline.profilers.options import (
    NO_PROGRAM,
    holds_options,
    is_named_like_options,
    is_variable,
    left_out,
    options_in,
)
from pipeline.profilers.profiler import Draft

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)

_NEEDLESS = {
    "sudo": "the profiler and the program run as you. `setup.sysctl` can permit what needs root",
    "time": "every run is timed",
    **dict.fromkeys(["nohup", "setsid"], "the job outlives the terminal"),
    "env": "`environment` only adds variables. Unset others in `init`",
}
_VALUED = {
    "ssh": "-i -p -l -o -J -F",
    "sudo": "-u -g -p",
    "time": "-o -f --output --format",
    "env": "-u",
    "timeout": "-s -k --signal --kill-after",
}
# These belong to the script, and not to the command.
_SYNTAX = {"if", "then", "else", "do", "!", "{", "exec", "eval", "command", "$$"}
# What these set up is inherited, so they do the same when they start the program alone.
_WRAPPERS = re.compile(
    r"taskset|numactl|(io)?nice|chrt|setarch|stdbuf|prlimit|likwid-pin|hwloc-bind|uv|poetry|pipenv|pixi|conda"
)
_OTHER_LAUNCHERS = {"aprun", "ibrun", "jsrun", "lrun"}


def take_prefixes(words: list[str], draft: Draft) -> None:
    """Puts each into the draft, which has the profiler's own keys already."""
    wrappers: list[str] = []
    while words:
        name = _name(words[0])
        if setting := ASSIGNMENT.fullmatch(words[0]):
            draft.keys.setdefault("environment", {})[setting[1]] = setting[2]
            count = 1
        elif name in _SYNTAX:
            count = 1
        elif name == "timeout":
            count = _count_options(words) + 1
            _take_timeout(words[:count], draft)
        elif name == "ssh" and (count := _count_options(words) + 1) <= len(words):
            draft.keys["machine"] = words[count - 1]
            if options := words[1 : count - 1]:
                draft.notes.append(left_out(options, "ssh's options belong in its config file"))
        elif name in ("uvx", "pipx") or words[:2] == ["uv", "tool"]:
            count = len(words)
            draft.notes.append(left_out(words, "it only provides the profiler"))
        elif name in _NEEDLESS:
            count = _count_options(words)
            if name != "env" or count > 1:
                draft.notes.append(left_out(words[:count], _NEEDLESS[name]))
        elif launches(words) and "command" in draft.keys and "mpi" not in draft.keys:
            count = len(words) - len(take_launcher(words, draft, is_prefix=True))
        else:
            count = 1 + len([*takewhile(lambda word: not _is_known(word), words[1:])])
            wrappers += _wrapper(words[:count], draft)
        words = words[count:]
    if wrappers:
        draft.keys["command"] = wrappers + draft.keys["command"]


def launches(words: list[str]) -> bool:
    """A variable counts if it is given a number of ranks, or is named like a launcher."""
    if words and is_variable(words[0]):
        is_named_so = re.search(r"mpi_?(run|exec)|\bsrun", words[0], re.IGNORECASE)
        return bool(is_named_so) or "-np" in words[1:2]
    return bool(words) and (is_launcher(words[0]) or _name(words[0]) in _OTHER_LAUNCHERS)


def take_launcher(words: list[str], draft: Draft, *, is_prefix: bool = False) -> list[str]:
    """Gives what the launcher starts. In a prefix, no variable can be the program."""
    launcher, ranks, args, rest = split_launch(words)
    while rest and (holds_options(rest[0], rest[1:]) or (is_prefix and is_variable(rest[0]))):
        args.append(options_in(rest[0]))
        _, count, more, rest = split_launch([launcher, *rest[1:]])
        ranks, args = count or ranks, args + more
    if is_variable(launcher):
        launcher = blank(f"the launcher in {as_typed(launcher)}, such as mpirun. Its options go under args")
    elif not is_launcher(launcher):
        draft.notes.append(f"perfplan knows mpirun, mpiexec and srun. Check that {launcher} takes its ranks as -n N.")
    if not ranks:
        ranks = blank(f"the number of ranks, which {_name(as_typed(words[0]))} took from the job")
    elif not ranks.isdigit():
        ranks = blank(f"the number of ranks, which was {as_typed(ranks)}")
    draft.keys["mpi"] = {"ranks": ranks, "launcher": launcher, "args": args}
    if not rest and not is_prefix:
        return [NO_PROGRAM]
    if ":" in rest:
        others = as_typed(*rest[rest.index(":") :])
        return [*rest[: rest.index(":")], blank(f"nothing, if one program will do. `mpi` can't also start `{others}`")]
    return rest


def _name(word: str) -> str:
    """make hides a command that begins with @."""
    return word.rpartition("/")[2].removeprefix("@")


def _is_known(word: str) -> bool:
    return _name(word) in (*_NEEDLESS, "timeout") or bool(_WRAPPERS.fullmatch(_name(word))) or launches([word])


def _count_options(words: list[str]) -> int:
    """How many words a command and its options are."""
    count, valued = 1, _VALUED.get(_name(words[0]), "").split()
    while count < len(words) and (words[count].startswith("-") or is_named_like_options(words[count])):
        count += 2 if words[count] in valued else 1
    return count


def _take_timeout(words: list[str], draft: Draft) -> None:
    """An interrupt is how a collection is ended on purpose."""
    is_planned = "attach" in draft.keys or re.search(r"INT\b|(-s|--signal)[ =]?2\b", " ".join(words[1:-1]))
    key = "duration" if is_planned and not draft.keys.get("duration") else "timeout"
    draft.keys[key] = words[-1]
    draft.notes.append(f"`{as_typed(*words)}` became `{key}`.")


def _wrapper(words: list[str], draft: Draft) -> list[str]:
    if "command" not in draft.keys:
        draft.notes.append(left_out(words, "it stood before the profiler, and `attach` starts no program"))
        return []
    if _WRAPPERS.fullmatch(_name(words[0])):
        draft.notes.append(f"`{as_typed(*words)}` now starts the program, and not the profiler.")
        return words
    return [blank(f"`{as_typed(*words)}` as items, if it should start the program, or remove this item")]
