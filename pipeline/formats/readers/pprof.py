"""Reads pprof's protocol buffer, as Go, gperftools' pprof and many others write it."""

import posixpath
from collections import Counter
from typing import Any

from google.protobuf.message import DecodeError

from pipeline.formats import pprof_messages as messages
from pipeline.profile.model import UNKNOWN, Frame, Function, Profile
from pipeline.profile.naming import from_symbol

_PER_SECOND = {"nanoseconds": 1e9, "microseconds": 1e6, "milliseconds": 1e3, "seconds": 1}


def decode_pprof(data: bytes) -> Any:
    """None for another format. This one has no signature, but its table of strings starts with the empty one."""
    try:
        message = messages.Profile.FromString(data)
    except DecodeError:
        return None
    return message if message.sample_type and message.string_table[:1] == [b""] else None


def parse_pprof(message: Any) -> tuple[Profile, tuple[str, ...]]:
    """The profile of the sample type that pprof itself shows first, and a note if there are others."""
    strings = {at: text.decode(errors="backslashreplace") for at, text in enumerate(message.string_table)}
    kinds = [strings[kind.type] for kind in message.sample_type]
    index = kinds.index(strings[message.default_sample_type]) if message.default_sample_type else len(kinds) - 1
    unit = strings[message.sample_type[index].unit]
    profile = Profile("seconds" if unit in _PER_SECOND else "bytes" if unit == "bytes" else kinds[index])
    counts = kinds.index("samples") if "samples" in kinds else None
    places, weights = _places(message, strings), Counter[tuple[int, ...]]()
    for sample in message.sample:
        values = sample.value[:]
        if values[index]:
            weights[tuple(sample.location_id[:])] += values[index]
            profile.samples += 0 if counts is None else values[counts]
    for ids, weight in weights.items():
        stack = [frame for place in ids for frame in places[place]][::-1]
        profile.add(stack or [Function(UNKNOWN, UNKNOWN)], weight / _PER_SECOND.get(unit, 1))
    others = [kind for kind in kinds if kind not in (kinds[index], "samples")]
    return profile, (f"this is its {kinds[index]}, without its {', '.join(others)}",) * bool(others)


def _places(message: Any, strings: dict[int, str]) -> dict[int, list[Frame]]:
    """Each location's frames, the innermost first."""
    modules = {mapping.id: posixpath.basename(strings[mapping.filename]) for mapping in message.mapping}
    functions = {function.id: function for function in message.function}
    homes: dict[tuple[str, str, int], str] = {}

    def frame(line: Any, module: str, inlined: bool) -> Frame:
        function = functions[line.function_id]
        name, file = strings[function.name] or strings[function.system_name] or UNKNOWN, strings[function.filename]
        # Many writers give the file of each line. As in pprof, that makes no other function; another first line does.
        home = homes.setdefault((name, module, function.start_line), file)
        found = from_symbol(name, module, home) if name.startswith(("_Z", "_R")) else Function(name, module, home)
        return Frame(found, line.line, inlined, "" if file == home else file)

    places = {}
    for location in message.location:
        module, lines = modules.get(location.mapping_id, ""), location.line
        frames = [frame(line, module, inlined=depth < len(lines)) for depth, line in enumerate(lines, 1)]
        places[location.id] = frames or [Frame(Function(UNKNOWN, module or UNKNOWN))]
    return places
