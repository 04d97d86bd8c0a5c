"""py-spy's command line as an experiment file."""

from pipeline.profilers.options import Call, Grammar, complete, number, parse
from pipeline.profilers.profiler import Document

_PY_SPY = Grammar(
    "p|pid o|output f|format d|duration r|rate",
    "s|subprocesses n|native F|function nolineno t|threads g|gil i|idle nonblocking full-filenames",
    "output format subprocesses function threads full-filenames",
)


def translate(words: list[str]) -> Document | None:
    if words[:1] != ["record"]:
        return None
    call = parse(words[1:], _PY_SPY)
    return complete(_keys(call), call, _PY_SPY)


def _keys(call: Call) -> Document:
    knobs = {"native": "true"} if call.take("native") else {}
    if rate := call.last("rate"):
        knobs["sampling-interval"] = f"{1000 / number(rate):.6g}"
    duration = call.last("duration")
    return {
        "profiler": "py-spy",
        "analysis": "threading" if call.take("idle") else None,
        "knobs": knobs,
        "attach": call.last("pid"),
        "duration": None if duration == "unlimited" else duration,
    }
