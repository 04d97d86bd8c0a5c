"""Reads pprof's protocol buffer, as Go, gperftools' pprof and many others write it."""

import posixpath

from pipeline.formats import pprof_messages as messages
from pipeline.profile.model import UNKNOWN, Frame, Function, Profile
from pipeline.profile.naming import from_symbol

_PER_SECOND = {"nanoseconds": 1e9, "microseconds": 1e6, "milliseconds": 1e3, "seconds": 1}


def decode_pprof(data: bytes) -> messages.Profile | None:
    """The format has no signature. But its table of strings starts with the empty one."""
    if b"\x32\x00" not in data:
        return None
    try:
        message = messages.Profile.loads(data)
    except (ValueError, EOFError, OverflowError, MemoryError):
        return None
    return message if message.sample_type and message.string_table[:1] == [""] else None


def parse_pprof(message: messages.Profile) -> tuple[Profile, tuple[str, ...]]:
    """The profile of the sample type that pprof itself shows first, and a note if there are others."""
    strings = dict(enumerate(message.string_table))
    kinds = [strings[kind.type] for kind in message.sample_type]
    index = kinds.index(strings[message.default_sample_type]) if message.default_sample_type else len(kinds) - 1
    unit = strings[message.sample_type[index].unit]
    profile = Profile("seconds" if unit in _PER_SECOND else "bytes" if unit == "bytes" else kinds[index])
    counts = kinds.index("samples") if "samples" in kinds else None
    places = _places(message, strings)
    for sample in message.sample:
        if weight := sample.value[index]:
            stack = [frame for place in sample.location_id for frame in places[place]][::-1]
            samples = 0 if counts is None else sample.value[counts]
            profile.add(stack or [Function(UNKNOWN, UNKNOWN)], weight / _PER_SECOND.get(unit, 1), samples=samples)
    others = [kind for kind in kinds if kind not in (kinds[index], "samples")]
    return profile, (f"this is its {kinds[index]}, without its {', '.join(others)}",) * bool(others)


def _places(message: messages.Profile, strings: dict[int, str]) -> dict[int, list[Frame]]:
    """Each location's frames, the innermost first."""
    modules = {mapping.id: posixpath.basename(strings[mapping.filename]) for mapping in message.mapping}
    functions = {function.id: function for function in message.function}
    homes: dict[tuple[str, str, int], str] = {}

    def frame(line: messages.Line, module: str, inlined: bool) -> Frame:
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
