"""py-spy's command line as an experiment file."""

from pipeline.profilers.options import NO_PROGRAM, Grammar, complete, interval, number, parse
from pipeline.profilers.profiler import Draft

_PY_SPY = Grammar(
    "p|pid o|output f|format d|duration r|rate delay",
    "s|subprocesses n|native F|function nolineno t|threads g|gil i|idle nonblocking full-filenames",
    "output format subprocesses function threads full-filenames delay",
)
_HIGHEST_RATE = 1000


def translate(words: list[str]) -> Draft | None:
    if words[:1] not in (["record"], ["top"]):
        return None
    call = parse(words[1:], _PY_SPY)
    if not call.program and not call.has("pid"):
        call.program = [NO_PROGRAM]
    if call.has("idle"):
        call.leave_out("nonblocking", "`threading` stops the program, to see what its threads wait for")
    rate, duration = call.last("rate"), call.last("duration")
    if (number(rate) or 0) > _HIGHEST_RATE:
        call.notes.append(f"The rate {rate} is lowered to {_HIGHEST_RATE}, the highest that perfplan takes.")
        rate = str(_HIGHEST_RATE)
    keys = {
        "profiler": "py-spy",
        "analysis": "threading" if call.take("idle") else None,
        "knobs": {"native": "true" if call.take("native") else None, "sampling-interval": interval(rate)},
        "attach": call.last("pid"),
        "duration": None if duration == "unlimited" else duration,
    }
    return complete(keys, call)
