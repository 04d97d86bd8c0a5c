"""All that perfplan relies on VTune for. `selftest` holds an installed one to it, and our tests the stand-in."""

import re
import secrets
from collections.abc import Iterator
from math import isclose
from pathlib import Path
from typing import Any

from pipeline.profile.model import Profile
from pipeline.profilers.selftest import Measure, Seen, Verdict
from pipeline.store.facts import read_log

_SECONDS, _LONGEST = 2, 30
# ITT's library comes with VTune, in one of two places.
_BUILD = """\
vtune=$(command -v vtune || command -v amplxe-cl || echo /opt/intel/oneapi/vtune/latest/bin64/vtune)
vtune=$(readlink -f "$vtune" || true)
set --
for sdk in "${vtune%/*/*}/sdk" "${vtune%/*/*}"; do
    [ ! -f "$sdk/lib64/libittnotify.a" ] || set -- -DHAS_ITT -I"$sdk/include" "$sdk/lib64/libittnotify.a" -ldl -pthread
done
${CXX:-c++} -O1 -g -o contract contract.cpp "$@" -lrt
"""
_START = """\
cp contract {0}
./{0} 300 >{0}.log 2>&1 &
while [ "$(cat "/proc/$!/comm" || echo {0})" != {0} ]; do sleep 1; done
"""
_VERSION = re.compile(r"\b(20\d\d)(\.\d+)*")
_TITLE = re.compile(r"[A-Z][\w :()%-]{1,80}")


def verdicts(measure: Measure) -> Iterator[Verdict]:
    def run(command: str | None = f"./contract {_SECONDS}", **keys: Any) -> Seen:
        program = {"files": [str(Path(__file__).with_name("contract.cpp"))], "build": _BUILD, "timeout": 300}
        program |= {"control-run": False} | ({"command": command} if command else {})
        seen = measure(program | keys)
        seen.shared = _describe(seen)
        return seen

    yield Verdict("A collection succeeds and is finalized later", _is_ok(first := run()), first)
    if not _is_ok(first):
        return
    is_old = (found := _VERSION.search(first.version)) and int(found[1]) < 2019
    yield from _of_the_profile(first)
    yield from _of_tasks(run(knobs={"enable-user-tasks": True}) if is_old else first)

    seen = run("./contract 0.2 7")
    yield Verdict("The program's exit status comes through", seen.run.exit_code == 7, seen)
    seen = run("./contract 100", duration=2)
    is_cut = seen.run.cut and (seen.run.elapsed or 0) < _LONGEST
    yield Verdict("-duration ends the program", _is_ok(seen) and is_cut, seen)
    seen = run("./contract 100", delay=1, duration=3)
    was_paused = seen.profile.metrics.get("Paused Time", 0) > 0.3
    yield Verdict("-command resume ends -start-paused", _is_ok(seen) and was_paused, seen)
    for what, keys in ("knob", {"knobs": {"quantum-depth": 3}}), ("analysis", {"analysis": "quantum-flux"}):
        seen = run(**keys)
        yield Verdict(f"An unknown {what} is refused in known words", "VTune has no" in seen.error, seen)
    name = f"contract-{secrets.token_hex(3)}"
    seen = run(None, before=_START.format(name), attach=name, duration=1)
    yield Verdict("-target-pid attaches to a process", _is_ok(seen) and "work(int)" in _totals(seen.profile), seen)

    seen = run("./contract 1", mpi={"ranks": 2})
    ranks = [rank.rank for rank in seen.run.ranks if rank.functions]
    yield _if_possible("Each MPI rank has its own profile", ranks == [0, 1], seen)
    seen = run("./contract 0.2", analysis="memory-consumption")
    yield _if_possible("Allocations are in bytes, by function", _near(_totals(seen.profile).get("hoard"), 5e7), seen)
    seen = run(analysis="advanced-hotspots") if is_old else run(knobs={"sampling-mode": "hw"})
    yield _if_possible("Hardware sampling names functions", "work(int)" in _totals(seen.profile), seen)
    seen = run("./contract 0.5", analysis="uarch-exploration", knobs={"pmu-collection-mode": "summary"})
    yield _if_possible("A result that only counts has figures", "CPI Rate" in seen.run.profiler_metrics, seen)


def _of_the_profile(seen: Seen) -> Iterator[Verdict]:
    profile, totals = seen.profile, _totals(seen.profile)
    hottest = max(profile.lines, key=profile.lines.__getitem__, default=None)
    text = seen.code.texts.get(hottest.file, {}).get(hottest.number, "") if hottest else ""
    marked = {(one.function.name, one.inlined) for one in profile.frames if one.function.name in ("solve", "step")}
    claims = {
        "The summary has the elapsed time": _SECONDS - 0.1 < (seen.run.elapsed or 0) < _LONGEST,
        "The functions add up to the CPU time": _near(profile.total, profile.metrics.get("CPU Time", 0)),
        "Functions have their callers": _near(totals.get("main"), profile.total),
        "Full names tell overloads apart": totals.get("work(int)", 0) > totals.get("work(double)", 0) > 0,
        "-inline-mode off tells which frames are inlined": marked == {("solve", False), ("step", True)},
        "Source lines belong to their functions": bool(hottest and hottest.function.name == "work(int)"),
        "Source files have their paths": "The hottest line" in text,
        "The result directory has its marker": bool(seen.folder and any(seen.folder.glob("raw/vtune/vtune.*"))),
    }
    return (Verdict(claim, holds, seen) for claim, holds in claims.items())


def _of_tasks(seen: Seen) -> Iterator[Verdict]:
    has_itt = not seen.folder or "without ITT" not in read_log(seen.folder, "stdout")
    timed = [(one.name, one.count) for one in seen.run.regions if _near(one.elapsed, seen.profile.total / 4)]
    inside = _totals(seen.profile.within("solving"))
    claims = {
        "ITT's tasks have a count and a time": timed == [("solving", 2)],
        "-filter gives a task's own stacks": "solve" in inside and "work(int)" not in inside,
    }
    return (Verdict(claim, holds if has_itt else None, seen) for claim, holds in claims.items())


def _if_possible(claim: str, holds: bool, seen: Seen) -> Verdict:
    """An obstacle, such as a missing driver, leaves the run pending."""
    is_obstructed = seen.run.status == "pending" or any(one.code == "launcher-failed" for one in seen.run.findings)
    return Verdict(claim, None if is_obstructed else _is_ok(seen) and holds, seen)


def _is_ok(seen: Seen) -> bool:
    return seen.run.status == "ok"


def _near(value: float | None, expected: float) -> bool:
    return bool(expected) and isclose(value or 0, expected, rel_tol=0.5)


def _totals(profile: Profile) -> dict[str, float]:
    return {one.name: one.total for one in profile.functions()}


def _describe(seen: Seen) -> dict[str, Any]:
    """VTune's version, and the titles of each report's columns."""
    version, build = _VERSION.search(seen.version), re.search(r"\(build \d+\)", seen.version)
    columns = {}
    for file in sorted(seen.folder.glob("raw/exported/*/*.csv")) if seen.folder else ():
        header = next((line for line in file.read_text(errors="replace").splitlines() if "\t" in line), "")
        is_header = header.startswith(("Function", "Source", "Task", "Hierarchy Level", "Module", "Thread"))
        columns[file.stem] = [title for title in header.split("\t") if is_header and _TITLE.fullmatch(title)]
    return {"version": " ".join(found[0] for found in (version, build) if found), "columns": columns}
