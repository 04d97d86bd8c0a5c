"""Reads what export.sh and symbols.sh have written: a profile for each event of a recording."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pipeline.grouping import add_up
from pipeline.profile.findings import Finding
from pipeline.profile.model import KERNEL, RUNNING, UNKNOWN, WAITS, Frame, Function, Labels, Profile, Sample, Site
from pipeline.profile.naming import join_inlined, unify
from pipeline.profilers.perf.counters import CLOCKS, event_name
from pipeline.profilers.perf.generated import read_maps, without_places
from pipeline.profilers.perf.nameless import advise_on_names
from pipeline.profilers.perf.symbols import Address, Symbols
from pipeline.profilers.profiler import Reading
from pipeline.protocol import Answer
from pipeline.store.facts import choices_of, projects_of, read_log
from pipeline.store.marks import Marks, read_marks

_BEFORE_MAIN = re.compile(r"_start|__libc_start_main(_impl)?|(__GI_)?_*clone3?")
_TOWARDS_MAIN = "__libc_start_", "start_thread"
_IN_LIBC = re.compile(r"lib[cm][-.].*")
_MOST_LOST = 0.01
_NO_STACK = Frame(Function(UNKNOWN, UNKNOWN))


@dataclass
class _Lane:
    """The part of a recording that one `fold_samples` has added up. Its ids are its own."""

    frames: dict[str, Address] = field(default_factory=dict)
    stacks: dict[str, list[str]] = field(default_factory=dict)
    rows: list[list[str]] = field(default_factory=list)


def read_events(folder: Path) -> dict[str, Reading]:
    """By event. Raises ValueError where perf has failed, and gives an event without a name where none has samples."""
    said = Answer.parse((folder / "raw/samples.txt").read_text("utf-8", "replace"))
    repaired = Answer.parse(read_log(folder, "raw/repaired"))
    if not repaired.lines and (finding := _needs_repair(said)):
        return {"": Reading(None, [finding], needs_repair=True)}
    if not said.all("status") or set(said.all("status")) != {"0"}:
        raise ValueError("perf could not read its own data")
    # By now a map in /tmp may be another process's. Only an import, or a process that lives on, has no better.
    owns_maps = bool(Answer.parse(read_log(folder, "facts")).all("maps-kept"))
    maps = read_maps(folder / "raw") or ({} if owns_maps else None)
    symbols, lanes = Symbols(read_log(folder, "raw/symbols.txt"), projects_of(folder), maps), _lanes(said)
    advice = advise_on_names(symbols, choices_of(folder).get("runtime", ""), is_attached=not owns_maps)
    symbols.learn(address for lane in lanes for address in lane.frames.values())
    marks = read_marks(read_log(folder, "regions"))
    if marks.window and not said.last("started"):
        raise ValueError("this perf does not tell how its clock relates to that of the marks")
    profiles = _profiles(lanes, symbols, float(said.all("recording")[0]), said.last("started"), marks)
    readings = {}
    for event, profile in profiles.items():
        profile.samples = int(repaired.last("samples") or profile.samples)
        findings = [*_lost_samples(said, profile.samples), *map(_rewritten, symbols.rewritten)]
        is_misread = not repaired.lines and _is_lost_in_libc(profile)
        readings[event] = Reading(profile, findings, needs_repair=is_misread, why_nameless=advice)
    return readings or {"": Reading(Profile())}


def _needs_repair(said: Answer) -> Finding | None:
    """The finding stays only if the repair fails."""
    if said.all("too-large"):
        message = "The recording is too large for perf to read at once, and could not be cut into pieces."
    elif any("Couldn't decompress" in warning for warning in said.all("warning")):
        message = "perf can't unpack what it compressed. Its data is damaged, or the program changed before a repair."
    else:
        return None
    return Finding("unreadable", message, "Run it again, and leave the program in place until it is fetched.")


def _lanes(said: Answer) -> list[_Lane]:
    lanes: list[_Lane] = []
    for key, value in said.lines:
        if key == "sample":
            lanes[-1].rows.append(value.split(" ", 6))
        elif key == "stack":
            number, *frames = value.split()
            lanes[-1].stacks[number] = frames
        elif key == "frame":
            number, offset, symbol, *_, within, path = value.split("\t")
            lanes[-1].frames[number] = Address(path, offset, symbol, within)
        elif key == "recording":
            lanes.append(_Lane())
    return lanes


def _profiles(
    lanes: list[_Lane], symbols: Symbols, slot_seconds: float, started: str | None, marks: Marks
) -> dict[str, Profile]:
    profiles: dict[str, Profile] = defaultdict(lambda: Profile(slot_seconds=slot_seconds, started=float(started or 0)))
    first_slot = 0 if started else min((int(row[2]) for lane in lanes for row in lane.rows), default=0)
    events = {text: plain_event(text) for text in {row[4] for lane in lanes for row in lane.rows}}
    clock = next((event for event in events.values() if event in CLOCKS), "cpu-clock")
    leaves: dict[str, dict[tuple[Address, Labels], float]] = defaultdict(lambda: defaultdict(float))
    for lane in lanes:
        stacks: dict[tuple[str, str], int] = {}
        frames: dict[str, dict[tuple[str, bool], list[int]]] = defaultdict(dict)
        for count, weight, when, stack, text, ids, name in lane.rows:
            kind, event = (text, clock) if text in WAITS else (RUNNING, events[text])
            profile = profiles[event]
            if (index := stacks.get((text, stack))) is None:
                found = _stack(lane, stack, symbols, profile, frames[event], is_wait=kind != RUNNING)
                index = stacks[text, stack] = profile.stack_index(found)
            scale = 1e9 if event in CLOCKS else 1
            slot, _, regions = when.partition(",")
            labels = _labels(ids, name, marks.path(regions))
            profile.add_value(Sample(index, labels, int(slot) - first_slot), int(weight) / scale, kind)
            profile.samples += int(count)
            if kind == RUNNING and symbols.captured and lane.stacks.get(stack):
                leaves[event][lane.frames[lane.stacks[stack][0]], labels] += int(weight) / scale
    for event, profile in profiles.items():
        profile.unit = "seconds" if event in CLOCKS else event
        profile.instructions = _hot_sites(leaves[event], symbols)
        profile.coarsen()
        functions = profile.all_functions()
        joined = join_inlined(functions) | symbols.lambdas() | without_places(functions)
        [profiles[event]] = unify([profile.renamed(joined) if joined else profile])
    return dict(sorted(profiles.items()))


def _hot_sites(leaves: dict[tuple[Address, Labels], float], symbols: Symbols) -> dict[Site, float]:
    """Those of the symbols that hot.sh may have disassembled."""
    holders = {one: one.holder for one, _ in leaves if one.within and one.path in symbols.captured}
    weights = add_up((holders.get(address), weight) for (address, _), weight in leaves.items())
    least = sum(weights.values()) / 101
    frames = {one: tuple(symbols.frames(one, is_caller=False)) for one in holders if weights[holders[one]] >= least}
    return {
        Site(holders[address], int(address.within, 16), frames[address], labels): weight
        for (address, labels), weight in leaves.items()
        if address in frames
    }


def _stack(
    lane: _Lane,
    number: str,
    symbols: Symbols,
    profile: Profile,
    known: dict[tuple[str, bool], list[int]],
    *,
    is_wait: bool,
) -> tuple[int, ...]:
    """Callers first. A wait is told by the place where the thread left its own code."""
    ids = lane.stacks.get(number, [])[::-1]
    if is_wait:
        ids = [one for one in ids if not lane.frames[one].is_in_kernel]
    # Unwinding marks its failure with a last frame of all ones. It reaches libc's first frames only now and then,
    # which would split a flame graph in two.
    while len(ids) > 1 and (
        (root := lane.frames[ids[0]]).offset == "f" * 16
        or (
            _BEFORE_MAIN.fullmatch(root.symbol.partition("@")[0])
            and lane.frames[ids[1]].symbol.startswith(_TOWARDS_MAIN)
        )
    ):
        del ids[0]
    indices: list[int] = []
    for place, one in enumerate(ids, 1):
        if (key := (one, place < len(ids))) not in known:
            known[key] = list(map(profile.frame_index, symbols.frames(lane.frames[one], is_caller=key[1])))
        indices += known[key]
    return tuple(indices) if indices or is_wait else (profile.frame_index(_NO_STACK),)


def plain_event(text: str) -> str:
    event = re.sub(r"^(\w+-clock)/.*", r"\1", event_name(text))
    return "context-switches" if event == "cs" else event


@cache
def _labels(ids: str, name: str, region: tuple[str, ...]) -> Labels:
    process, thread = map(int, ids.split("/"))
    return Labels(name.strip(), thread, process, region=region)


def _lost_samples(said: Answer, samples: int) -> list[Finding]:
    """A loss is recorded only with the next sample on its core. If none came, perf's closing warning tells of it."""
    closing = re.findall(r"Processed (\d+) samples and lost ([\d.]+)%", "\n".join(said.all("warning")))
    lost = max(sum(map(int, said.all("lost"))), sum(int(int(seen) * float(share) / 100) for seen, share in closing))
    return lost_samples(lost, samples)


def lost_samples(lost: int, samples: int) -> list[Finding]:
    if lost <= _MOST_LOST * (lost + samples):
        return []
    message = f"perf lost {lost} of {lost + samples} samples."
    return [Finding("lost-samples", message, "Sample less often, or use call-graph: fp.")]


def _rewritten(path: str) -> Finding:
    message = f"{path} was written after the run began, and has no build id to tell its versions apart."
    return Finding("binary-changed", message, "Link it with -Wl,--build-id, or give each version a name of its own.")


def _is_lost_in_libc(profile: Profile) -> bool:
    """Whether one sample in a hundred has no frame but libc's and the kernel's, though others have callers."""
    stacks, lost = profile.running_stacks(), 0.0
    for stack, weight in stacks.items():
        modules = {function.module for function in stack} - {KERNEL, "[vdso]"}
        lost += weight * (bool(modules) and all(map(_IN_LIBC.fullmatch, modules)))
    share = lost / (sum(stacks.values()) or 1)
    return share >= 0.01 and share * profile.samples >= 3
