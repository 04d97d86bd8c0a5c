"""pprof's protocol buffer. Only the fields that we read or write are declared."""

from dataclasses import dataclass, field
from typing import Annotated

from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

# Text is given by its index in the profile's `string_table`.


@dataclass
class ValueType(BaseMessage):
    type: Annotated[int, Field(1)] = 0
    unit: Annotated[int, Field(2)] = 0


@dataclass
class Label(BaseMessage):
    key: Annotated[int, Field(1)] = 0
    text: Annotated[int | None, Field(2)] = None
    number: Annotated[int | None, Field(3)] = None
    unit: Annotated[int | None, Field(4)] = None


@dataclass
class Sample(BaseMessage):
    location_id: Annotated[list[int], Field(1)] = field(default_factory=list)
    value: Annotated[list[int], Field(2)] = field(default_factory=list)
    label: Annotated[list[Label], Field(3)] = field(default_factory=list)


@dataclass
class Mapping(BaseMessage):
    id: Annotated[int, Field(1)] = 0
    filename: Annotated[int, Field(5)] = 0
    has_functions: Annotated[bool, Field(7)] = True
    """With its functions known, pprof looks for no binary."""
    has_filenames: Annotated[bool, Field(8)] = True
    has_line_numbers: Annotated[bool, Field(9)] = True
    has_inline_frames: Annotated[bool, Field(10)] = True


@dataclass
class Line(BaseMessage):
    function_id: Annotated[int, Field(1)] = 0
    line: Annotated[int, Field(2)] = 0


@dataclass
class Location(BaseMessage):
    id: Annotated[int, Field(1)] = 0
    mapping_id: Annotated[int, Field(2)] = 0
    line: Annotated[list[Line], Field(4)] = field(default_factory=list)


@dataclass
class Function(BaseMessage):
    id: Annotated[int, Field(1)] = 0
    name: Annotated[int, Field(2)] = 0
    filename: Annotated[int, Field(4)] = 0
    system_name: Annotated[int, Field(3)] = 0
    start_line: Annotated[int, Field(5)] = 0


@dataclass
class Profile(BaseMessage):
    sample_type: Annotated[list[ValueType], Field(1)] = field(default_factory=list)
    sample: Annotated[list[Sample], Field(2)] = field(default_factory=list)
    mapping: Annotated[list[Mapping], Field(3)] = field(default_factory=list)
    location: Annotated[list[Location], Field(4)] = field(default_factory=list)
    function: Annotated[list[Function], Field(5)] = field(default_factory=list)
    string_table: Annotated[list[str], Field(6)] = field(default_factory=list)
    default_sample_type: Annotated[int, Field(14)] = 0
