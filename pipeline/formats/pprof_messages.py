"""pprof's protocol buffer. Only the fields that we read or write are declared."""

from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessages

# A field is its number and its type, with `[]` for a list. Text is given by its index in `string_table`.
_MESSAGES = {
    "ValueType": {"type": (1, "int64"), "unit": (2, "int64")},
    "Label": {"key": (1, "int64"), "text": (2, "int64"), "number": (3, "int64"), "unit": (4, "int64")},
    "Sample": {"location_id": (1, "uint64[]"), "value": (2, "int64[]"), "label": (3, "Label[]")},
    "Mapping": {
        "id": (1, "uint64"),
        "filename": (5, "int64"),
        "has_functions": (7, "bool"),
        "has_filenames": (8, "bool"),
        "has_line_numbers": (9, "bool"),
        "has_inline_frames": (10, "bool"),
    },
    "Line": {"function_id": (1, "uint64"), "line": (2, "int64")},
    "Location": {"id": (1, "uint64"), "mapping_id": (2, "uint64"), "line": (4, "Line[]")},
    "Function": {
        "id": (1, "uint64"),
        "name": (2, "int64"),
        "system_name": (3, "int64"),
        "filename": (4, "int64"),
        "start_line": (5, "int64"),
    },
    "Profile": {
        "sample_type": (1, "ValueType[]"),
        "sample": (2, "Sample[]"),
        "mapping": (3, "Mapping[]"),
        "location": (4, "Location[]"),
        "function": (5, "Function[]"),
        "string_table": (6, "bytes[]"),
        "default_sample_type": (14, "int64"),
    },
}


def _field(name: str, number: int, kind: str) -> dict[str, Any]:
    item, label = kind.removesuffix("[]"), "LABEL_REPEATED" if kind.endswith("[]") else "LABEL_OPTIONAL"
    typed = {"type": "TYPE_MESSAGE", "type_name": item} if item in _MESSAGES else {"type": f"TYPE_{item.upper()}"}
    return {"name": name, "number": number, "label": label, **typed}


def _classes() -> list[Any]:
    file = FileDescriptorProto(name="profile.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        file.message_type.add(name=name, field=[_field(key, *fields[key]) for key in fields])
    return list(map(GetMessages([file]).__getitem__, _MESSAGES))


ValueType, Label, Sample, Mapping, Line, Location, Function, Profile = _classes()
