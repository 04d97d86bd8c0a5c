"""Stand-ins for VTune, its drivers and MPSS, which do as their documentation says and refuse all else.

Called as `tools.py STATE NAME ARGUMENT...`. STATE is a folder whose files are the pretended system, and whose
`calls` lists what was called. They run the real program, and report made-up functions.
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


def pause(point):
    """A test can hold a tool at a named point."""
    put(f"reached-{point}")
    while (STATE / f"hold-{point}").exists():
        time.sleep(0.05)


def needs_root():
    if "SUDO_USER" not in os.environ:
        sys.exit("Password:")


# VTune

FLAGS = {"finalize", "no-summary", "no-auto-finalize", "follow-child", "return-app-exitcode", "start-paused"}
ALLOWED = {
    "collect": {
        *("knob", "result-dir", "duration", "data-limit", "target-system", "target-pid", "target-process", "strategy"),
        *("finalization-mode", "trace-mpi", *FLAGS - {"finalize"}),
    },
    "finalize": {"result-dir", "search-dir", "source-search-dir", "finalization-mode"},
    "report": {"result-dir", "format", "csv-delimiter", "report-output", "group-by", "call-stack-mode", "filter"},
    "command": {"result-dir"},
}
NUMBER, SWITCH = r"[\d.]+", "true|false"
SAMPLED = {"sampling-interval": NUMBER, "enable-stack-collection": SWITCH}
ANALYSES_BEFORE_2019 = {
    "hotspots": {"sampling-interval": r"\d+"},
    "advanced-hotspots": {"sampling-interval": NUMBER, "collection-detail": "hotspots-sampling|stack-sampling"},
    "general-exploration": {"enable-vpu-metrics": SWITCH, "enable-tlb-metrics": SWITCH},
    "runsa": {"event-config": ".+"},
}
ANALYSES_SINCE_2019 = {
    "hotspots": {"sampling-mode": "sw|hw", **SAMPLED},
    "threading": {"sampling-and-waits": "sw|hw", **SAMPLED},
    "uarch-exploration": {"sampling-interval": NUMBER},
    "memory-consumption": {},
    "memory-access": {"sampling-interval": NUMBER, "analyze-mem-objects": SWITCH},
    "runsa": {"event-config": ".+"},
}
USER_MODE = "hotspots", "threading", "memory-consumption"
FUNCTIONS = {"multiply": 0.75, "prepare": 0.25}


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
    if "trace-mpi" in options:
        result = result.with_name(f"{result.name}.{os.uname().nodename}")
    result.mkdir(exist_ok="trace-mpi" in options)
    (result / f"{result.name}.{PREFIX}").write_text("<root/>")
    put("analysis", options["collect"][0])
    (result / "empty").mkdir(exist_ok=True)
    say("Collection started.")
    if target != "host" and state("hangs"):
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.SIG_IGN)
        pause("hang")
        subprocess.run(["sh", "-c", "while :; do sleep 1; done", "amplxe-runss"])
    if target.startswith("mic-native"):
        program = ["ssh", f"mic{target.partition(':')[2]}", *program]
    began, limit = time.time(), float(options.get("duration", ["inf"])[0])
    child = subprocess.Popen(program or ["sleep", "600"])
    while child.poll() is None and time.time() - began < limit and not (result / "stop").exists():
        time.sleep(0.01)
    child.kill()
    elapsed = float(state("elapsed") or time.time() - began)
    module = state("module") or "matrix"
    (result / f"data.{os.environ.get('PMI_RANK', 0)}").write_text(json.dumps({"elapsed": elapsed, "module": module}))
    if warning := state("warning"):
        say(warning)
    say("Collection stopped.")
    sys.exit(child.wait() % 256 if "return-app-exitcode" in options else 0)


def report(options, result):
    assert (options["format"], options["csv-delimiter"], os.environ["LC_ALL"]) == (["csv"], ["tab"], "C")
    rank = options.get("filter", ["0)"])[0].split()[-1].removesuffix(")")
    elapsed, module = json.loads((result / f"data.{rank}").read_text()).values()
    if "filter" in options and f"process=matrix (rank {rank})" not in options["filter"]:
        module = "bash"
    if options.get("group-by") == ["process"]:
        print("Process\tCPU Time")
        for name in "matrix", "bash":
            print(*(f"{name} (rank {data.suffix[1:]})\t1.0" for data in result.glob("data.*")), sep="\n")
        return
    times = {name: round(share * elapsed, 6) for name, share in FUNCTIONS.items() if not state("idle")}
    [kind] = options["report"]
    if kind == "summary":
        rows = [("Hierarchy Level", "Metric Name", "Metric Value"), (0, "Elapsed Time", elapsed), (1, "CPI Rate", 0.8)]
    elif state("analysis") == "memory-consumption":
        rows = [("Function", "Allocation/Deallocation Delta", "Allocation Size", "Module")]
        rows += [("multiply", 0, 3000000, module), ("prepare", 1000000, 1000000, module)]
    elif kind == "hotspots" and "group-by" not in options:
        rows = [("Function", "CPU Time", "Module"), *((name, own, module) for name, own in times.items())]
    elif kind == "top-down" and times:
        rows = [("Function Stack", "CPU Time:Self", "Module"), ("Total", 0.0, "[Unknown]"), (" main", 0.0, module)]
        rows += [(f"  {name}", own, module) for name, own in times.items()]
    else:
        say("Error: 0x40000023 (User input error) Empty request output.")
        rows = []
    Path(options["report-output"][0]).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    sys.exit(not rows)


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
