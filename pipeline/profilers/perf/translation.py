"""perf's command line as an experiment file."""

import re

from pipeline.errors import UsageError
from pipeline.profilers.options import Call, Grammar, complete, number, parse
from pipeline.profilers.profiler import Document

_IMPLIED = "output quiet verbose no-buildid-cache no-buildid no-bpf-event user-callchains compression-level"
_IMPLIED += " field-separator"
_PERF = Grammar(
    "e|event F|freq c|count call-graph o|output p|pid t|tid D|delay m|mmap-pages C|cpu max-size r|realtime"
    " k|clockid j|branch-filter u|uid G|cgroup x|field-separator",
    "g a|all-cpus q|quiet v|verbose N|no-buildid-cache B|no-buildid no-bpf-event user-callchains all-user"
    " z|compression-level s|stat d|data T|timestamp P|period switch-events b|branch-any i|no-inherit",
    _IMPLIED,
)
_PERF_STAT = Grammar(
    "e|event r|repeat o|output p|pid D|delay C|cpu x|field-separator", "a|all-cpus d|detailed v|verbose", _IMPLIED
)


def translate(words: list[str]) -> Document | None:
    if words[:1] not in (["record"], ["stat"]):
        return None
    counts = words[0] == "stat"
    call = parse(words[1:], grammar := _PERF_STAT if counts else _PERF)
    return complete(_keys(call, counts=counts), call, grammar)


def _keys(call: Call, *, counts: bool) -> Document:
    if call.take("tid") or call.take("uid"):
        raise UsageError("--from: perfplan attaches to whole processes.", "Give -p and a pid.")
    knobs = {"event": ",".join(call.take("event"))}
    if not counts:
        graph, size = ([*(call.last("call-graph") or "").split(","), ""])[:2]
        knobs["call-graph"] = graph or ("fp" if call.take("g") else "none")
        call.take("g")
        call.options += [("call-graph", f"{graph},{size}")] if size else []
        if frequency := call.last("freq"):
            knobs["sampling-interval"] = f"{1000 / number(frequency):.6g}"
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
