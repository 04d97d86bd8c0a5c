"""pprof's gzipped protocol buffer."""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeVar

from pipeline.formats.pprof_messages import Function, Label, Line, Location, Mapping, Profile, Sample, ValueType
from pipeline.formats.writers.stacks import distinct_names, whole_weights
from pipeline.profile.model import MEMORY, NOT_SAMPLED, WAITS, Frame, Labels
from pipeline.store.cases import CaseRuns

Frames = tuple[Frame, ...]
_Entry = TypeVar("_Entry")
# With these known, pprof looks for no binary.
_RESOLVED = dict.fromkeys(["has_functions", "has_filenames", "has_line_numbers", "has_inline_frames"], True)


def write(title: str, cases: list[CaseRuns]) -> bytes:
    strings = {b"": 0}

    def index(text: str) -> int:
        return strings.setdefault(text.encode(errors="replace"), len(strings))

    names, unit = distinct_names(cases), cases[0].profile.unit
    places: dict[Frames, int] = {}
    kinds = [kind for kind in MEMORY if any(kind in case.profile.values for case in cases)]
    samples = []
    for case in cases:
        columns = [
            dict(whole_weights(_sorted_stacks(case, counted), unit, 10**9))
            for counted in [[kind] for kind in kinds] or [list(case.profile.values)]
        ]
        for stack, where, slot in dict.fromkeys(chain(*columns)):
            weights = [column.get((stack, where, slot), 0) for column in columns]
            labels = [Label(key=index(key), text=index(text)) for key, text in _tags(case, where)]
            if case.profile.slot_seconds:
                time = round(slot * case.profile.slot_seconds * 1e6)
                labels.append(Label(key=index(_key(case, "time")), number=time, unit=index("microseconds")))
            ids = [_id(places, place) for place in _places(stack)]
            samples.append(Sample(location_id=ids, value=weights, label=labels))

    # pprof takes the first mapping for the program, and shows its name as the title.
    modules = {title: 1}
    functions: dict[tuple[str, str], int] = {}

    def line(frame: Frame) -> Any:
        file = frame.file or frame.function.file or frame.function.module
        return Line(function_id=_id(functions, (names[frame.function], file)), line=frame.line)

    locations = [
        Location(id=number, mapping_id=_id(modules, place[-1].function.module or title), line=list(map(line, place)))
        for place, number in places.items()
    ]
    kind = {"seconds": ("time", "nanoseconds"), "bytes": ("space", "bytes")}.get(unit, (unit, "count"))
    types = [ValueType(type=index(what), unit=index(of)) for what, of in [(name, unit) for name in kinds] or [kind]]
    profile = Profile(
        sample_type=types,
        sample=samples,
        mapping=[Mapping(id=number, filename=index(module), **_RESOLVED) for module, number in modules.items()],
        location=locations,
        function=[
            Function(id=number, name=index(name), filename=index(file)) for (name, file), number in functions.items()
        ],
        string_table=list(strings),
        default_sample_type=types[0].type,
    )
    return gzip.compress(profile.SerializeToString(), mtime=0)


def _id(table: dict[_Entry, int], entry: _Entry) -> int:
    return table.setdefault(entry, len(table) + 1)


def _tags(case: CaseRuns, labels: Labels) -> Iterator[tuple[str, str]]:
    yield from case.params.items()
    if labels.thread not in (Labels().thread, NOT_SAMPLED.name):
        yield _key(case, "thread"), str(labels._replace(rank=None))
    if labels.rank is not None:
        yield _key(case, "rank"), str(labels.rank)
    yield from ((_key(case, "region"), name) for name in labels.region)


def _key(case: CaseRuns, name: str) -> str:
    """An axis keeps its name."""
    return f"sample.{name}" if name in case.params else name


def _sorted_stacks(case: CaseRuns, kinds: list[str]) -> list[tuple[tuple[Frames, Labels, int], float]]:
    """The stacks with their lines, in the order of their functions."""
    frames, stacks = list(case.profile.frames), list(case.profile.call_stacks)
    weights: dict[tuple[Frames, Labels, int], float] = defaultdict(float)
    for kind in kinds:
        end = [Frame(WAITS[kind])] if kind in WAITS else []
        for sample, weight in case.profile.values.get(kind, {}).items():
            weights[(*map(frames.__getitem__, stacks[sample.stack]), *end), sample.labels, sample.slot] += weight
    return sorted(weights.items(), key=lambda row: [frame.function for frame in row[0][0]])


def _places(stack: Frames) -> Iterator[Frames]:
    """Each real frame after those that were inlined into it. All of it is innermost first, as pprof has it."""
    end = len(stack)
    for start in reversed(range(end)):
        if not start or not stack[start].inlined:
            yield stack[start:end][::-1]
            end = start
