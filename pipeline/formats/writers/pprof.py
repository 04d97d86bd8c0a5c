"""pprof's gzipped protocol buffer. Only the fields that we fill are declared."""

import gzip
from dataclasses import dataclass
from typing import Annotated

from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

from pipeline.formats.writers.stacks import distinct_names, whole_weights
from pipeline.store.cases import CaseRuns

# Text is given by its index in the profile's `string_table`.


@dataclass
class ValueType(BaseMessage):
    type: Annotated[int, Field(1)]
    unit: Annotated[int, Field(2)]


@dataclass
class Label(BaseMessage):
    key: Annotated[int, Field(1)]
    text: Annotated[int, Field(2)]


@dataclass
class Sample(BaseMessage):
    location_id: Annotated[list[int], Field(1)]
    value: Annotated[list[int], Field(2)]
    label: Annotated[list[Label], Field(3)]


@dataclass
class Mapping(BaseMessage):
    id: Annotated[int, Field(1)]
    filename: Annotated[int, Field(5)]
    has_functions: Annotated[bool, Field(7)]


@dataclass
class Line(BaseMessage):
    function_id: Annotated[int, Field(1)]


@dataclass
class Location(BaseMessage):
    id: Annotated[int, Field(1)]
    mapping_id: Annotated[int, Field(2)]
    line: Annotated[list[Line], Field(4)]


@dataclass
class Function(BaseMessage):
    id: Annotated[int, Field(1)]
    name: Annotated[int, Field(2)]
    filename: Annotated[int, Field(4)]


@dataclass
class Profile(BaseMessage):
    sample_type: Annotated[list[ValueType], Field(1)]
    sample: Annotated[list[Sample], Field(2)]
    mapping: Annotated[list[Mapping], Field(3)]
    location: Annotated[list[Location], Field(4)]
    function: Annotated[list[Function], Field(5)]
    string_table: Annotated[list[str], Field(6)]


def write(title: str, cases: list[CaseRuns]) -> bytes:
    strings = {"": 0}

    def index(text: str) -> int:
        return strings.setdefault(text.encode(errors="replace").decode(), len(strings))

    names, unit = distinct_names(cases), cases[0].profile.unit
    ids = {frame: number for number, frame in enumerate(names, 1)}
    samples = []
    for case in cases:
        labels = [Label(index(axis), index(value)) for axis, value in case.params.items()]
        for stack, weight in whole_weights(case.profile, 10**9):
            samples.append(Sample([ids[frame] for frame in reversed(stack)], [weight], labels))
    kind = {"seconds": ("time", "nanoseconds"), "bytes": ("space", "bytes")}.get(unit, (unit, "count"))
    profile = Profile(
        sample_type=[ValueType(*map(index, kind))],
        sample=samples,
        # With its functions known, pprof looks for no binary.
        mapping=[Mapping(1, index(title), has_functions=True)],
        location=[Location(number, 1, [Line(number)]) for number in ids.values()],
        function=[Function(ids[frame], index(name), index(frame.module)) for frame, name in names.items()],
        string_table=list(strings),
    )
    return gzip.compress(bytes(profile), mtime=0)
