"""perf's command line as an experiment file."""

import re
from typing import Any

from pipeline.experiment.blanks import BLANK, as_typed, blank
from pipeline.profilers.options import Call, Grammar, complete, interval, parse
from pipeline.profilers.profiler import Draft

_VALUED = "e|event o|output p|pid t|tid D|delay C|cpu G|cgroup filter control"
_SWITCHES = "a|all-cpus v|verbose i|no-inherit all-user all-kernel"
_RECORD = Grammar(
    f"{_VALUED} F|freq c|count call-graph m|mmap-pages max-size r|realtime k|clockid j|branch-filter u|uid affinity"
    " mmap-flush num-thread-synthesize proc-map-timeout switch-max-files switch-output-event synth vmlinux",
    f"{_SWITCHES} g q|quiet N|no-buildid-cache B|no-buildid no-bpf-event user-callchains kernel-callchains s|stat"
    " z|compression-level T|timestamp P|period switch-events b|branch-any I|intr-regs n|no-samples R|raw-samples aio"
    " S|snapshot W|weight all-cgroups buildid-all buildid-mmap code-page-size data-page-size exclude-perf group kcore"
    " namespaces off-cpu overwrite per-thread phys-data running-time sample-cpu strict-freq switch-output threads"
    " tail-synthesize timestamp-boundary timestamp-filename transaction user-regs f|force d|data",
    "output quiet verbose no-buildid-cache no-buildid no-bpf-event user-callchains compression-level clockid control"
    " switch-output switch-max-files switch-output-event timestamp-filename threads overwrite force",
    optional="ISz",
)
_STAT = Grammar(
    f"{_VALUED} r|repeat x|field-separator I|interval-print interval-count M|metrics log-fd pre post timeout td-level"
    " cputype for-each-cgroup",
    f"{_SWITCHES} d|detailed A|no-aggr B|big-num no-big-num g|group j|json-output n|null S|sync T|transaction append"
    " interval-clear metric-only per-core per-die per-node per-socket per-thread quiet scale smi-cost summary table"
    " topdown",
    "output verbose quiet field-separator big-num no-big-num json-output append log-fd table summary control",
)
_BREAKDOWNS = "interval-print interval-count interval-clear no-aggr per-core per-die per-node per-socket per-thread"


def translate(words: list[str]) -> Draft | None:
    if words[:1] not in (["record"], ["stat"]):
        return None
    call = parse(words[1:], _STAT if words[0] == "stat" else _RECORD)
    keys = {"profiler": "perf"} | (_counting(call) if words[0] == "stat" else _sampling(call))
    if (delay := call.last("delay")) == "-1":
        call.notes.append("Left out `--delay -1`: to measure a part of the run, mark it as a region.")
    return complete(keys | {"attach": _attach(call), "delay": delay not in (None, "-1") and f"{delay}ms"}, call)


def _attach(call: Call) -> str | None:
    if part := call.last("tid", "uid"):
        return call.last("pid") or blank(f"the process to watch. The line chose a thread or user, {as_typed(part)}")
    if call.has("pid"):
        call.leave_out("all-cpus cpu", "the process is measured, wherever it runs")
    elif call.program and call.program[0].rpartition("/")[2] != "sleep":
        call.leave_out("all-cpus cpu", "the program is measured alone. For all processes, write `attach: system`")
    elif call.take("all-cpus") or call.has("cpu"):
        return "system"
    return call.last("pid")


def _counting(call: Call) -> dict[str, Any]:
    call.leave_out(f"{_BREAKDOWNS} metric-only", "perfplan keeps each event's count for the whole run")
    timeout = call.last("timeout")
    return {
        "analysis": "counters",
        "knobs": {"event": ",".join(call.take("event")) or None},
        "repeat": call.last("repeat"),
        "before": [as_typed(line) for line in call.take("pre")],
        "after": [as_typed(line) for line in call.take("post")],
        "duration": timeout and f"{timeout}ms",
    }


def _sampling(call: Call) -> dict[str, Any]:
    call.leave_out("count", "perfplan samples at a frequency, which the knob sampling-interval sets")
    graph, has_g, limit = call.last("call-graph") or "", call.take("g"), call.last("max-size")
    method, _, size = (graph, "", "") if BLANK.search(graph) else graph.partition(",")
    call.unread += [f"--call-graph={graph}"] * bool(size)
    event, matrix = ",".join(call.take("event")), {}
    events = list(dict.fromkeys(re.findall(r"(?:/[^/]*/|[^,])+", event)))
    if not events:
        call.notes.append("Without -e, perf samples cycles. The experiment samples the CPU clock, which gives seconds.")
    elif len(events) > 1 and ("{" in event or BLANK.search(event)):
        event = blank(f"one event of {as_typed(event)}")
    elif len(events) > 1:
        call.notes.append("A run samples one event, so each event is a case of its own.")
        event, matrix = "${{ event }}", {"event": events}
    knobs = {"event": event or None, "call-graph": method or ("fp" if has_g else "none")}
    return {
        "knobs": knobs | {"sampling-interval": interval(call.last("freq"))},
        "matrix": matrix,
        "data-limit": limit and re.sub("(?i)([KMG])$", lambda unit: f"{unit[1].upper()}iB", limit),
    }
