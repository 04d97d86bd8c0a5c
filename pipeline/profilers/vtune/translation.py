"""VTune's command line as an experiment file."""

import re

from pipeline.experiment.blanks import as_typed, blank
from pipeline.profilers.options import NO_PROGRAM, Call, Grammar, complete, completed, left_out, number, parse
from pipeline.profilers.profiler import Draft
from pipeline.profilers.vtune.catalogue import CATALOGUE

_VTUNE = Grammar(
    "c|collect collect-with k|knob r|result-dir d|duration data-limit target-system target-pid target-process"
    " search-dir source-search-dir app-working-dir resume-after finalization-mode strategy target-duration-type"
    " target-install-dir target-tmp-dir run-pass-thru cpu-mask mrte-mode user-data-dir call-stack-mode inline-mode"
    " loop-mode ring-buffer custom-collector option-file log-to R|report report-output format csv-delimiter group-by"
    " kvm-guest-kallsyms kvm-guest-modules",
    "q|quiet no-summary summary follow-child no-follow-child trace-mpi no-trace-mpi return-app-exitcode start-paused"
    " no-auto-finalize auto-finalize analyze-system allow-multiple-runs v|verbose discard-raw-data analyze-kvm-guest"
    " no-discard-raw-data",
    "result-dir quiet verbose no-summary summary follow-child trace-mpi no-trace-mpi return-app-exitcode"
    " no-auto-finalize auto-finalize finalization-mode user-data-dir report report-output format csv-delimiter group-by"
    " no-discard-raw-data",
    one_dash=True,
)


def translate(words: list[str]) -> Draft | None:
    call = parse(words, _VTUNE)
    analysis = call.last("collect", "collect-with")
    if not analysis and call.unread and call.program and not call.has("report"):
        analysis = blank("the analysis type, such as hotspots")
    if not analysis or not re.match(r"[A-Za-z][\w-]*$|.*[$<]", analysis):
        return None
    if analysis not in CATALOGUE and (whole := completed(analysis, CATALOGUE)):
        call.notes.append(f"The analysis {analysis} is taken as short for {whole}.")
        analysis = whole
    call.leave_out("discard-raw-data", "perfplan finalizes the result later, and needs the raw data for that")
    call.leave_out("no-follow-child", "perfplan always follows the program's children")
    if (limit := call.last("data-limit")) == "0":
        call.notes.append("perfplan always has a data limit, so 1000GB stands for `-data-limit 0`.")
    folders = [re.sub(r"^\w+(:\w*)?=", "", folder) for folder in call.take("search-dir", "source-search-dir")]
    keys = {
        **_place(call.last("target-system") or ""),
        "profiler": "vtune",
        "analysis": analysis,
        "knobs": (knobs := _knobs(call)),
        "attach": call.last("target-pid", "target-process"),
        "workdir": call.last("app-working-dir"),
        **_times(call),
        "data-limit": limit and ("1000GB" if limit == "0" else f"{limit}MB"),
        "symbols": list(dict.fromkeys(folders)),
    }
    # Sampling in user mode can't cover the whole system.
    is_user_mode = analysis in CATALOGUE and CATALOGUE[analysis].collector == "user-mode"
    if is_user_mode and "hw" not in knobs.values() and not call.program and not keys["attach"]:
        call.program = [NO_PROGRAM]
    return complete(keys, call)


def _place(system: str) -> dict[str, str]:
    if system.startswith("mic"):
        return {"target": system if ":" in system else f"{system}:0"}
    if system.startswith("ssh:"):
        return {"machine": system.removeprefix("ssh:")}
    return {"machine": blank(f"local, or the SSH name of {as_typed(system)}")} if system else {}


def _knobs(call: Call) -> dict[str, str]:
    knobs: dict[str, str] = {}
    for knob in call.take("knob"):
        name, equals, value = knob.partition("=")
        if not equals or not re.fullmatch(r"[\w.-]+", name):
            call.unread.append(f"-knob={blank(f'the name=value that {as_typed(knob)} stands for')}")
            continue
        if knobs.get(name, value) != value:
            call.notes.append(left_out(["-knob", f"{name}={knobs[name]}"], "the line sets that knob again"))
        knobs[name] = value
    return knobs


def _times(call: Call) -> dict[str, str | None]:
    """VTune's duration includes the delay, and ours follows it. Old versions took the delay in milliseconds."""
    delay, duration = call.last("resume-after"), call.last("duration")
    duration = None if duration == "unlimited" else duration
    wait, end = number(delay), number(duration)
    if not delay or wait == 0:
        call.notes += ["Left out `-resume-after 0`: the collection starts at once."] * bool(delay)
        return {"duration": duration}
    call.take("start-paused")
    if wait and end and wait / 1000 < end <= wait and wait >= min(1000, 100 * end):
        call.notes.append(f"`-resume-after {delay}` exceeds the duration, so it is in VTune 2015's milliseconds.")
        delay, wait = f"{delay}ms", wait / 1000
    elif wait and (wait >= 1000 or (end and wait >= end)):
        delay, wait = blank(f"{delay}s, or {delay}ms if the line was for a VTune as old as 2015"), None
    if wait and end:
        return {"delay": delay, "duration": f"{end - wait:g}"}
    rest = duration and blank(f"how long to collect after the delay. VTune's {as_typed(duration)} s included it")
    return {"delay": delay, "duration": rest}
