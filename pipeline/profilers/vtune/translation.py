"""VTune's command line as an experiment file."""

from pipeline.errors import UsageError
from pipeline.profilers.options import Call, Grammar, complete, number, parse
from pipeline.profilers.profiler import Document

_VTUNE = Grammar(
    "c|collect collect-with k|knob r|result-dir d|duration data-limit target-system target-pid target-process"
    " search-dir source-search-dir app-working-dir resume-after finalization-mode strategy target-duration-type"
    " target-install-dir target-tmp-dir run-pass-thru cpu-mask mrte-mode user-data-dir call-stack-mode inline-mode",
    "q|quiet no-summary summary follow-child no-follow-child trace-mpi return-app-exitcode start-paused"
    " no-auto-finalize auto-finalize analyze-system allow-multiple-runs v|verbose",
    "result-dir quiet verbose no-summary summary follow-child trace-mpi return-app-exitcode no-auto-finalize"
    " auto-finalize finalization-mode user-data-dir format",
    one_dash=True,
)


def translate(words: list[str]) -> Document:
    call = parse(words, _VTUNE)
    return complete(_keys(call), call, _VTUNE)


def _keys(call: Call) -> Document:
    analysis = call.last("collect", "collect-with")
    if not analysis:
        raise UsageError("--from: this line collects nothing.", "Give one with -collect. `import` reads reports.")
    system, limit, duration = call.last("target-system") or "", call.last("data-limit"), call.last("duration")
    if delay := call.last("resume-after"):
        call.take("start-paused")
    if delay and duration and duration != "unlimited":
        duration = f"{number(duration) - number(delay):g}"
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
