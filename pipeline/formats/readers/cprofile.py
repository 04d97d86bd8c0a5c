"""Reads the statistics of Python's cProfile. They know a function's callers but no stack, so the profile is flat."""

import math
import re
import struct
from collections import Counter
from io import BytesIO
from typing import Any

from pipeline.formats.readers.frames import Place, frames_of
from pipeline.profile.model import CUMULATIVE, Profile

_BUILT_IN = "[built-in]"
_KEPT = 0x80
"""This bit of a type's code says that the value may be referred to again."""


def is_cprofile(data: bytes) -> bool:
    """It starts with a dictionary whose first key is a tuple of three."""
    return bool(re.match(rb"[{\xfb][)\xa9]\x03", data))


def parse_cprofile(data: bytes) -> Profile:
    rows = _Unmarshaller(data).read()
    namesakes = Counter((file, name) for file, _, name in rows)
    places = {
        (file, line, name): Place(
            f"{name}:{line}" if namesakes[file, name] > 1 else str(name), _BUILT_IN if file == "~" else str(file)
        )
        for file, line, name in rows
    }
    frames, profile = frames_of(places.values()), Profile()
    for key, (primitive_calls, calls, own, cumulative, _) in rows.items():
        if not all(map(math.isfinite, (own, cumulative, calls, primitive_calls))):
            raise ValueError(f"{key[2]} has no finite time")
        frame = frames[places[key]]
        profile.add([frame], max(own, 0))
        figures = {"calls": calls, "primitive calls": primitive_calls, CUMULATIVE: cumulative}
        known = profile.function_metrics.get(frame.function, {})
        profile.function_metrics[frame.function] = {name: known.get(name, 0) + figures[name] for name in figures}
    return profile


class _Unmarshaller:
    """Python's `marshal` is not safe on a stranger's file. This knows only the types that cProfile writes."""

    def __init__(self, data: bytes) -> None:
        self._stream = BytesIO(data)
        self._kept: list[Any] = []

    def read(self, depth: int = 0) -> Any:
        if depth > 5:
            raise ValueError("its values are nested too deeply")
        code, place = self._number("B"), len(self._kept)
        if code & _KEPT:
            self._kept.append(None)
        value = self._value(chr(code & ~_KEPT), depth + 1)
        if code & _KEPT:
            self._kept[place] = value
        return value

    def _value(self, kind: str, depth: int) -> Any:
        match kind:
            case "0":
                return None
            case "i" | "g":
                return self._number("<i" if kind == "i" else "<d")
            case "l":
                return sum(self._number("<H") << 15 * digit for digit in range(min(self._number("<I"), 8)))
            case "z" | "Z" | "a" | "A" | "u" | "t":
                return self._stream.read(self._number("B" if kind in "zZ" else "<I")).decode(errors="replace")
            case ")" if (length := self._number("B")) <= 5:
                return tuple(self.read(depth) for _ in range(length))
            case "{":
                return {self._key(key): self.read(depth) for key in iter(lambda: self.read(depth), None)}
            case "r":
                return self._kept[self._number("<I")]
        raise ValueError("it holds a value that cProfile does not write")

    @staticmethod
    def _key(key: Any) -> Any:
        if tuple(map(type, key)) != (str, int, str):
            raise ValueError("a function lacks its file, line or name")
        return key

    def _number(self, layout: str) -> Any:
        if len(data := self._stream.read(size := struct.calcsize(layout))) < size:
            raise ValueError("it ends early")
        return struct.unpack(layout, data)[0]
