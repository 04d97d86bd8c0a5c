"""A profiler's command line as an experiment file."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pipeline.errors import UsageError
from pipeline.experiment.launchers import is_launcher, split_launch

Document = dict[str, Any]


@dataclass(frozen=True)
class _Grammar:
    """Which options take a value. The names of one option are joined by a bar, the longest last."""

    valued: str
    switches: str
    one_dash: bool = False


_VTUNE = _Grammar(
    "c|collect collect-with k|knob r|result-dir d|duration data-limit target-system target-pid target-process"
    " search-dir source-search-dir app-working-dir resume-after finalization-mode strategy target-duration-type"
    " target-install-dir target-tmp-dir run-pass-thru cpu-mask mrte-mode user-data-dir call-stack-mode inline-mode",
    "q|quiet no-summary summary follow-child no-follow-child trace-mpi return-app-exitcode start-paused"
    " no-auto-finalize auto-finalize analyze-system allow-multiple-runs v|verbose",
    one_dash=True,
)
_PERF = _Grammar(
    "e|event F|freq c|count call-graph o|output p|pid t|tid D|delay m|mmap-pages C|cpu max-size r|realtime"
    " k|clockid j|branch-filter u|uid G|cgroup x|field-separator",
    "g a|all-cpus q|quiet v|verbose N|no-buildid-cache B|no-buildid no-bpf-event user-callchains all-user"
    " z|compression-level s|stat d|data T|timestamp P|period switch-events b|branch-any i|no-inherit",
)
_PERF_STAT = _Grammar(
    "e|event r|repeat o|output p|pid D|delay C|cpu x|field-separator", "a|all-cpus d|detailed v|verbose"
)
_PY_SPY = _Grammar(
    "p|pid o|output f|format d|duration r|rate",
    "s|subprocesses n|native F|function nolineno t|threads g|gil i|idle nonblocking full-filenames",
)
_TOOLS = "vtune", "amplxe-cl", "perf", "py-spy"
# perfplan does these itself.
_OURS = {
    *("result-dir", "output", "format", "quiet", "verbose", "no-summary", "summary", "follow-child", "trace-mpi"),
    *("return-app-exitcode", "no-auto-finalize", "auto-finalize", "finalization-mode", "user-data-dir"),
    *("no-buildid-cache", "no-buildid", "no-bpf-event", "user-callchains", "compression-level", "field-separator"),
    *("subprocesses", "function", "threads", "full-filenames"),
}


@dataclass
class _Call:
    options: list[tuple[str, str | None]] = field(default_factory=list)
    program: list[str] = field(default_factory=list)

    def take(self, name: str) -> list[str]:
        values = [value or "" for option, value in self.options if option == name]
        self.options = [pair for pair in self.options if pair[0] != name]
        return values

    def last(self, *names: str) -> str | None:
        return next(reversed([value for name in names for value in self.take(name)]), None)


def translate(line: str) -> Document:
    words, document = _split(line)
    while words and (words[0] in ("sudo", "env", "time") or re.match(r"\w+=", words[0])):
        name, equals, value = words.pop(0).partition("=")
        if equals:
            document.setdefault("environment", {})[name] = value
    if "-gtool" in words[:-1]:
        words = _without_gtool(words, document)
    words = _take_launcher(words, document)
    # What pins the profiler pins its program.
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
    document["mpi"] = {
        "ranks": ranks,
        "launcher": launcher,
        **({"args": args} if args else {}),
        **document.get("mpi", {}),
    }
    return program


def _translate_tool(words: list[str]) -> Document:
    tool = [words[0].rpartition("/")[2], *words[1:2]] if words else [""]
    if tool[0] in ("vtune", "amplxe-cl"):
        call, dashes = _parse(words[1:], _VTUNE), "-"
        document = _vtune(call)
    elif tool in (["perf", "record"], ["perf", "stat"]):
        call, dashes = _parse(words[2:], _PERF if tool[1] == "record" else _PERF_STAT), "--"
        document = _perf(call, counts=tool[1] == "stat")
    elif tool == ["py-spy", "record"]:
        call, dashes = _parse(words[2:], _PY_SPY), "--"
        document = _py_spy(call)
    else:
        raise UsageError(
            "--from: this starts no profiler.", "Give a line of vtune, amplxe-cl, perf record or py-spy record."
        )

    if document.get("attach") or not call.program:
        document["attach"] = document.get("attach") or "system"
        if call.program[:1] == ["sleep"]:
            document["duration"] = call.program[-1]
        elif call.program:
            raise UsageError("--from: this both attaches and starts a program.", "Keep one, or end it with `sleep N`.")
        if not document.get("duration"):
            raise UsageError("--from: nothing would end this collection.", "Give it a duration, or perf `-- sleep N`.")
    else:
        document["command"] = call.program
    if dashes == "--" and (short := next((name for name, _ in call.options if len(name) == 1), None)):
        raise UsageError(f"--from: -{short} is not known.", "Write its long name.")
    further = [(name, value) for name, value in call.options if name not in _OURS]
    document["profiler-args"] = [dashes + name + ("" if value is None else f"={value}") for name, value in further]
    return document


def _parse(words: list[str], grammar: _Grammar) -> _Call:
    valued, switches = (
        {alias: option.split("|")[-1] for option in names.split() for alias in option.split("|")}
        for names in (grammar.valued, grammar.switches)
    )
    call, rest = _Call(), iter(words)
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


def _spellings(word: str, grammar: _Grammar, valued: dict[str, str]) -> Iterator[tuple[str, str | None]]:
    """`-agF99` is three options."""
    if word.startswith("--") or grammar.one_dash:
        name, equals, value = word.lstrip("-").partition("=")
        yield name, value if equals else None
        return
    for place, letter in enumerate(word[1:], 2):
        yield letter, word[place:] or None if letter in valued else None
        if letter in valued:
            return


def _vtune(call: _Call) -> Document:
    analysis = call.last("collect", "collect-with")
    if not analysis:
        raise UsageError("--from: this line collects nothing.", "Give one with -collect. `import` reads reports.")
    system, limit, duration = call.last("target-system") or "", call.last("data-limit"), call.last("duration")
    if delay := call.last("resume-after"):
        call.take("start-paused")
    if delay and duration and duration != "unlimited":
        duration = f"{_number(duration) - _number(delay):g}"
    folders = [folder.rpartition("=")[2] for name in ("search-dir", "source-search-dir") for folder in call.take(name)]
    return {
        "machine": system.removeprefix("ssh:") if system.startswith("ssh:") else None,
        "target": (system if ":" in system else f"{system}:0") if system.startswith("mic") else None,
        "profiler": "vtune",
        "analysis": analysis,
        "knobs": dict(knob.partition("=")[::2] for knob in call.take("knob")),
        "attach": call.last("target-pid", "target-process"),
        "workdir": call.last("app-working-dir"),
        "delay": delay,
        "duration": None if duration == "unlimited" else duration,
        "data-limit": limit and ("1000GB" if limit == "0" else f"{limit}MB"),
        "symbols": list(dict.fromkeys(folders)),
    }


def _perf(call: _Call, *, counts: bool) -> Document:
    if call.take("tid") or call.take("uid"):
        raise UsageError("--from: perfplan attaches to whole processes.", "Give -p and a pid.")
    knobs = {"event": ",".join(call.take("event"))}
    if not counts:
        graph, size = ([*(call.last("call-graph") or "").split(","), ""])[:2]
        knobs["call-graph"] = graph or ("fp" if call.take("g") else "none")
        call.take("g")
        call.options += [("call-graph", f"{graph},{size}")] if size else []
        if frequency := call.last("freq"):
            knobs["sampling-interval"] = f"{1000 / _number(frequency):.6g}"
        if call.take("count") or "," in knobs["event"]:
            raise UsageError(
                "--from: perfplan samples one event, at a frequency.", "Give one -e, and -F in place of -c."
            )
    delay, limit = call.last("delay"), call.last("max-size")
    return {
        "profiler": "perf",
        "analysis": "counters" if counts else None,
        "knobs": {name: value for name, value in knobs.items() if value},
        "repeat": call.last("repeat"),
        "attach": "system" if call.take("all-cpus") else call.last("pid"),
        "delay": delay and f"{delay}ms",
        "data-limit": limit and re.sub("([KMG])$", r"\1iB", limit.upper()),
    }


def _py_spy(call: _Call) -> Document:
    knobs = {"native": "true"} if call.take("native") else {}
    if rate := call.last("rate"):
        knobs["sampling-interval"] = f"{1000 / _number(rate):.6g}"
    duration = call.last("duration")
    return {
        "profiler": "py-spy",
        "knobs": knobs,
        "attach": call.last("pid"),
        "duration": None if duration == "unlimited" else duration,
    }


def _number(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not float(text):
        raise UsageError(f"--from: {text} is not a positive number.")
    return float(text)
