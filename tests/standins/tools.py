"""Stand-ins for VTune, its drivers and MPSS, which do as their documentation says and refuse all else.

Called as `tools.py STATE NAME ARGUMENT...`. STATE is a folder whose files are the pretended system, and whose
`calls` lists what was called. They run the real program, and report made-up functions.

Where the sources leave doubt, the file `habits` chooses VTune's way, with any of these words:

    says-started, says-nothing   under -start-paused, in place of "Collection paused."
    ignores-resume               -command resume has no effect
    pauses-are-free              -duration does not count the paused time
    leaves-program               at the end of -duration, the program runs on
    fills-no-file                -report-output stays empty, and the report is printed
    counts-only                  the result has no functions, and its collector says so
    nests-tasks                  a task's samples include those of the tasks inside it
    bare-tables                  a report without rows still has its header
    lacks-NAME                   it has no option or grouping NAME; lacks-filter-NAME, no such filter

With REPLAY, a collection prints the messages of that log. Where those tell of no start, it exits with REPLAY_STATUS.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

STATE, NAME, *ARGUMENTS = sys.argv[1:]
STATE = Path(STATE)
PREFIX = "vtune" if NAME == "vtune" else "amplxe"


def state(name, default=""):
    return (STATE / name).read_text() if (STATE / name).exists() else default


def put(name, text=""):
    (STATE / name).write_text(text)


def say(text):
    print(f"{PREFIX}: {text}", file=sys.stderr, flush=True)


def fatal(text):
    say(text)
    sys.exit(1)


def habit(name):
    return name in state("habits").split()


def pause(point):
    """A test can hold a tool at a named point."""
    put(f"reached-{point}")
    while (STATE / f"hold-{point}").exists():
        time.sleep(0.05)


def needs_root():
    if "SUDO_USER" not in os.environ:
        sys.exit("Password:")


# VTune

FLAGS = {"finalize", "no-summary", "no-auto-finalize", "quiet", "follow-child", "return-app-exitcode", "start-paused"}
ALLOWED = {
    "collect": {
        *("knob", "result-dir", "duration", "data-limit", "target-system", "target-pid", "target-process", "strategy"),
        *("finalization-mode", "trace-mpi", *FLAGS - {"finalize"}),
    },
    "finalize": {"result-dir", "search-dir", "source-search-dir", "finalization-mode"},
    "report": {
        *("result-dir", "format", "csv-delimiter", "report-output", "group-by", "call-stack-mode", "filter"),
        "inline-mode",
    },
    "command": {"result-dir"},
}
NUMBER, SWITCH = r"[\d.]+", "true|false"
SAMPLED = {"sampling-interval": NUMBER, "enable-stack-collection": SWITCH}
ANALYSES_BEFORE_2019 = {
    "hotspots": {"sampling-interval": r"\d+", "enable-user-tasks": SWITCH},
    "advanced-hotspots": {"sampling-interval": NUMBER, "collection-detail": "hotspots-sampling|stack-sampling"},
    "general-exploration": {"enable-vpu-metrics": SWITCH, "enable-tlb-metrics": SWITCH},
    "runsa": {"event-config": ".+"},
}
ANALYSES_SINCE_2019 = {
    "hotspots": {"sampling-mode": "sw|hw", **SAMPLED},
    "threading": {"sampling-and-waits": "sw|hw", **SAMPLED},
    "uarch-exploration": {"sampling-interval": NUMBER, "pmu-collection-mode": "detailed|summary"},
    "performance-snapshot": {},
    "gpu-hotspots": {"gpu-profiling-mode": "characterization|source-analysis"},
    "memory-consumption": {},
    "memory-access": {"sampling-interval": NUMBER, "analyze-mem-objects": SWITCH},
    "runsa": {"event-config": ".+"},
}
USER_MODE = "hotspots", "threading", "memory-consumption"
# Each stack has its share of the time, the tasks that it lies in, and a piece of its source line.
STACKS = [("main multiply", 0.75, "", ""), ("main prepare", 0.25, "", "")]
PROGRAMS = {
    "contract": [
        ("main work(int)", 0.5, "", "sum += i"),
        ("main work(double)", 0.25, "", "sum -= i"),
        ("main solve(double) step(void)", 0.25, "solving", "sum += 2"),
    ],
    "tasks": [
        ("main read copy", 0.1, "", "copy"),
        ("main solve copy", 0.2, "outer", "copy"),
        ("main solve copy", 0.3, 'outer in,"ner', "copy"),
        ("main solve step(void)", 0.4, "outer", "step"),
    ],
}
INLINED = "step(void)"


def parse():
    words, options = iter(ARGUMENTS), {}
    for word in words:
        if word == "--":
            break
        name, equals, value = word.removeprefix("-").partition("=")
        options.setdefault(name, []).append(value if equals or name in {*FLAGS, "trace-mpi"} else next(words))
    if "collect-with" in options:
        options["collect"] = options.pop("collect-with")
    [action] = options.keys() & ALLOWED.keys()
    unknown = options.keys() - {action} - ALLOWED[action]
    if int(state("year")) < 2017:
        unknown |= options.keys() & {"finalization-mode"}
    named = [*options, *",".join(options.get("group-by", [])).split(",")]
    named += (f"filter-{one.partition('=')[0]}" for one in options.get("filter", []))
    unknown |= {name for name in named if habit(f"lacks-{name}")}
    if unknown:
        fatal(f"Fatal error: Unknown command line option {unknown.pop()}.")
    return action, options, list(words)


def vtune():
    year = state("year")
    if ARGUMENTS == ["--version"]:
        print(
            f"Intel(R) VTune(TM) {'Profiler' if NAME == 'vtune' else 'Amplifier XE'} {year} (build 1) Command Line Tool"
        )
        return
    action, options, program = parse()
    result = Path(options["result-dir"][0])
    if action == "collect":
        collect(options, program, result)
    elif action == "command":
        (result / options["command"][0]).touch()
    elif not result.is_dir():
        fatal("Error: 0x4000002c (Invalid result directory)")
    elif state("corrupt"):
        fatal("Error: Cannot load data file (Data file is corrupted).")
    elif action == "finalize":
        (result / "sqlite-db").mkdir(exist_ok=True)
        (result / "sqlite-db" / "dicer.db").write_text(" ".join(options.get("search-dir", [])))
    else:
        report(options, result)


def refuse_unknown(analysis, knobs, on_card):
    analyses = ANALYSES_SINCE_2019 if int(state("year")) >= 2019 else ANALYSES_BEFORE_2019
    if analysis not in analyses or (on_card and analysis not in ("advanced-hotspots", "general-exploration", "runsa")):
        fatal("Fatal error: Cannot find the analysis type.")
    for name, _, value in (knob.partition("=") for knob in knobs):
        if name not in analyses[analysis]:
            fatal(f"Fatal error: Cannot find knob {name}. For a list of available knobs, use -help collect {analysis}")
        if not re.fullmatch(analyses[analysis][name], value):
            fatal(f"Fatal error: Cannot find knob value {value}.")


def collect(options, program, result):
    target = options.get("target-system", ["host"])[0]
    hardware = options["collect"][0] not in USER_MODE or "sampling-mode=hw" in options.get("knob", [])
    refuse_unknown(options["collect"][0], options.get("knob", []), on_card=target != "host")
    if target == "host" and hardware and not state("loaded"):
        fatal("Error: Failed to connect to PMU reservation service (PAX).")
    if text := state("always-fails") or (program[:1] != ["awk"] and state("fails")):
        fatal(text)
    recorded = Path(os.environ["REPLAY"]).read_bytes() if "REPLAY" in os.environ else b""
    sys.stderr.buffer.writelines(re.findall(rb"(?:vtune|amplxe): [^\r\n]*[\r\n]?", recorded))
    print(file=sys.stderr, end="\n" * bool(recorded), flush=True)
    if recorded and not re.search(rb"Collection (started|stopped)|Executing actions", recorded):
        sys.exit(int(os.environ["REPLAY_STATUS"]))
    if "trace-mpi" in options:
        result = result.with_name(f"{result.name}.{os.uname().nodename}")
    result.mkdir(exist_ok="trace-mpi" in options)
    (result / f"{result.name}.{PREFIX}").write_text("<root/>")
    (result / "empty").mkdir(exist_ok=True)
    began, is_paused = time.time(), "start-paused" in options
    if not habit("says-nothing") and "quiet" not in options:
        say("Collection paused." if is_paused and not habit("says-started") else "Collection started.")
    if target != "host" and state("hangs"):
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.SIG_IGN)
        pause("hang")
        subprocess.run(["sh", "-c", "while :; do sleep 1; done", "amplxe-runss"])
    path = os.path.realpath(program[0] if program else f"/proc/{options.get('target-pid', ['self'])[0]}/exe")
    if target.startswith("mic-native"):
        program = ["ssh", f"mic{target.partition(':')[2]}", *program]
    limit = float(options.get("duration", ["inf"])[0])
    child, elapsed, paused, is_over = subprocess.Popen(program or ["sleep", "600"]), 0, 0, False
    while not is_over and elapsed - paused * habit("pauses-are-free") < limit:
        time.sleep(0.02)
        is_over, elapsed = child.poll() is not None or (result / "stop").exists(), time.time() - began
        if is_paused:
            paused, is_paused = elapsed, habit("ignores-resume") or not (result / "resume").exists()
            if not is_paused:
                put("resumed")
    status = 0 if child.poll() is None and habit("leaves-program") else child.kill() or child.wait() % 256
    counts = habit("counts-only") or options["collect"] == ["performance-snapshot"]
    data = {
        "elapsed": float(state("elapsed") or elapsed),
        "paused": paused,
        "path": path,
        "analysis": options["collect"][0],
        "counts": counts or "pmu-collection-mode=summary" in options.get("knob", []),
        "has_tasks": int(state("year")) >= 2019 or "enable-user-tasks=true" in options.get("knob", []),
    }
    (result / f"data.{os.environ.get('PMI_RANK', os.environ.get('OMPI_COMM_WORLD_RANK', 0))}").write_text(
        json.dumps(data)
    )
    if warning := state("warning"):
        say(warning)
    say("Collection stopped.")
    sys.exit(status if "return-app-exitcode" in options else 0)


def report(options, result):
    assert (options["format"], options["csv-delimiter"], os.environ["LC_ALL"]) == (["csv"], ["tab"], "C")
    filters = [one.partition("=")[::2] for one in options.get("filter", [])]
    processes = [value for name, value in filters if name == "process"]
    rank = processes[0].split()[-1].removesuffix(")") if processes else 0
    data = json.loads((result / f"data.{rank}").read_text())
    data["module"] = "bash" if processes and f"matrix (rank {rank})" not in processes else state("module", "matrix")
    if options.get("group-by") == ["process"]:
        names = (f"{name} (rank {one.suffix[1:]})" for name in ("matrix", "bash") for one in result.glob("data.*"))
        rows = [("Process", "CPU Time"), *((name, 1.0) for name in names)]
    else:
        rows = summary(data) if options["report"] == ["summary"] else table(options, dict(filters).get("task"), data)
    if len(rows) < 2 and not habit("bare-tables"):
        say("Error: 0x40000023 (User input error) Empty request output.")
        rows = []
    text = "".join("\t".join(map(cell, row)) + "\n" for row in rows)
    for file in options.get("report-output", []):
        Path(file).write_text("" if habit("fills-no-file") else text)
    if "report-output" not in options or habit("fills-no-file"):
        print(end=text)
    sys.exit(not rows)


def cell(value):
    text = str(round(value, 6) if isinstance(value, float) else value)
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text


def summary(data):
    rows = [("Hierarchy Level", "Metric Name", "Metric Value"), (0, "Elapsed Time", data["elapsed"])]
    rows += [
        (1, "CPU Time", data["elapsed"] - data["paused"]),
        (1, "Paused Time", data["paused"]),
        (1, "CPI Rate", 0.8),
    ]
    collector = f"Driverless Perf per-process {'counting' if data['counts'] else 'sampling'}"
    return [*rows, (0, "Collection and Platform Info", ""), (1, "Collector Type", collector)]


def table(options, task, data):
    program, module = Path(data["path"]), data["module"]
    program = program.with_name(program.name.partition("-")[0])
    if data["analysis"] == "memory-consumption":
        rows = [("Function", "Allocation/Deallocation Delta", "Allocation Size", "Module")]
        if program.name == "contract":
            return [*rows, ("hoard", 50000000, 50000000, module)]
        return [*rows, ("multiply", 0, 3000000, module), ("prepare", 1000000, 1000000, module)]
    source = next(program.parent.glob(f"**/{program.name}.c*"), None) if program.name in PROGRAMS else None
    module = program.name if source else module
    samples, seconds = [], (data["elapsed"] - data["paused"]) * (not state("idle") and not data["counts"])
    for stack, share, tasks, piece in PROGRAMS.get(program.name, STACKS) if seconds else ():
        frames = tuple(one for one in stack.split() if one != INLINED or options.get("inline-mode") != ["off"])
        tasks = tasks.split() * data["has_tasks"]
        if not task or task in (tasks if habit("nests-tasks") else tasks[-1:]):
            samples.append((frames, share * seconds, tasks, piece))

    def described(name):
        return module, name, source.name if source else "[Unknown]"

    details, sums = ("Module", "Function (Full)", "Source File"), {}
    [kind], [groups] = options["report"], options.get("group-by", ["function"])
    if kind == "top-down":
        for frames, own, *_ in samples:
            for depth in range(1, len(frames) + 1):
                sums[frames[:depth]] = sums.get(frames[:depth], 0.0) + own * (depth == len(frames))
        rows = [
            (" " * len(path) + path[-1].partition("(")[0], sums[path], *described(path[-1])) for path in sorted(sums)
        ]
        return [
            ("Function Stack", "CPU Time:Self", *details),
            *[("Total", 0.0, *["[Unknown]"] * 3)] * bool(rows),
            *rows,
        ]
    if groups == "task,thread":
        for _, own, tasks, _ in samples:
            sums |= {name: sums.get(name, 0) + own for name in tasks}
        rows = [(name, "main (TID: 7)", own, own, 2) for name, own in sums.items()]
        rows += [("[Outside any task]", "main (TID: 7)", 0.1, "", "")] * bool(samples)
        return [("Task Type", "Thread", "CPU Time", "Task Time", "Task Count"), *rows]
    if kind == "hotspots" and groups == "function":
        rows = [(frames[-1].partition("(")[0], own, *described(frames[-1])) for frames, own, *_ in samples]
        return [("Function", "CPU Time", *details), *rows]
    paths = {"Module Path": program, "Source File Path": source} if "source-file-path" in groups else {}
    rows = [("Function", *paths, "Source File", "Source Line", "CPU Time", *details)]
    for frames, own, _, piece in samples if source and kind == "hotspots" else ():
        line = next(number for number, text in enumerate(source.read_text().splitlines(), 1) if piece in text)
        rows.append((frames[-1].partition("(")[0], *paths.values(), source.name, line, own, *described(frames[-1])))
    return rows


# Drivers


def build_driver():
    needs_root()
    assert ARGUMENTS == ["-ni"]
    put("built", "yes")


def insmod_sep():
    if ARGUMENTS != ["-q"]:
        needs_root()
        assert ARGUMENTS[:2] == ["-r", "-g"]
        if not state("built"):
            sys.exit(235)
        put("loaded", "yes")
    for driver in "pax", "socperf3", "sep5":
        owned = 'loaded and owned by group "vtune" with file permissions "660"'
        print(f"{driver} driver is {owned if state('loaded') else 'not loaded'}.")
    print("vtsspp driver is not loaded.")
    sys.exit(214 if state("loaded") else 212)


def micboot_install():
    needs_root()
    pause("install")
    put("in-image", "yes")


def sep():
    assert ARGUMENTS == ["-version", "-mic"]
    if not state("no-card-driver"):
        print("mic 0 (host-mic0): SEP driver version 3.15.5")


# MPSS


def micctrl():
    if ARGUMENTS[0] == "--boot":
        needs_root()
        put(ARGUMENTS[1], "online")
    elif ARGUMENTS[0] == "--status":
        for card in sorted(STATE.glob("mic[0-9]")):
            mode = " (mode: linux image: /boot/bzImage)" * (card.read_text() == "online")
            print(f"{card.name}: {card.read_text()}{mode}")
    else:
        assert ARGUMENTS[0] == "--wait"


def service():
    needs_root()
    assert ARGUMENTS == ["mpss", "restart"]
    put("mic0", "booting")
    for entry in Path(state("card-root"), "tmp").glob("perfplan-[0-9]*"):
        shutil.rmtree(entry)
    pause("restart")
    if state("in-image") and not state("incurable"):
        put("hangs")
        put("no-card-driver")
    put("mic0", state("after-restart", "online"))


def sudo():
    assert ARGUMENTS[0] == "-n"
    if state("no-sudo"):
        sys.exit("sudo: a password is required")
    if ARGUMENTS[1] != "-l":
        os.execvpe(ARGUMENTS[1], ARGUMENTS[1:], os.environ | {"SUDO_USER": "someone"})


with (STATE / "calls").open("a") as calls:
    calls.write(" ".join([NAME, *ARGUMENTS]).replace("\n", " ") + "\n")
globals()[{"amplxe-cl": "vtune"}.get(NAME, NAME.removesuffix(".sh").replace("-", "_"))]()
