"""Reads folded stacks, `caller;callee COUNT`, and so also py-spy's raw format."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from pipeline.formats.readers.frames import module_of, thread_labels
from pipeline.profile.model import KERNEL, Frame, Function, Labels, Profile

_COUNT = r"\d{1,30}(?:\.\d+)?(?:[eE][+-]?\d\d?)?"
_ROW = re.compile(rf"(?:(.*\S)\s+)?({_COUNT})")
_PLAIN_ROW = re.compile(rf"(?:[^\t;]*;[^\t]*[^\s;]|(?:\S+ )*\S*[^\s:])\s+{_COUNT}")
_TWO_COUNTS = re.compile(rf".*\s{_COUNT}\s+{_COUNT}")
# py-spy quotes a command line as it is. That may hold secrets, and any separator.
_PROCESSES = re.compile(
    r'^(?:process \d+:"(?s:.*?)"(?:;(?=process \d+:"|thread \(|[^;\n]+ \([^;\n]+\)[; ])|(?= \d+\s*$)))+', re.MULTILINE
)
_THREAD = re.compile(r"thread \((\w+)\)(?:: (.*))?")
_IN_FILE = re.compile(r"(.+?) \(((?:[^()]*\w[./\\]\w[^()]*?)|<[^()]+>|\[[^()]+\]|[^()]+(?=:\d))(?::(\d+))?\)")
_NO_STACK = Function("[no stack]", "")


def is_folded(text: str) -> bool:
    """Whether the first rows are mostly stacks. One that is damaged still gets this reader's message."""
    rows = [row for _, row in islice(_rows(text[: 1 << 20]), 50)]
    stacks = sum(bool(_PLAIN_ROW.fullmatch(row)) for row in rows)
    return bool(stacks) and (stacks == len(rows) or (2 * stacks >= len(rows) and ";" in "".join(rows)))


def parse_folded(text: str) -> Profile:
    rows = list(_rows(text))
    if len(rows) > 1 and all(_TWO_COUNTS.fullmatch(row) for _, row in rows):
        raise ValueError("each stack has two counts, as in a differential file. Import both originals, and `compare`.")
    profile, place_of = Profile("samples"), cache(_place)
    for number, row in rows:
        if not (parts := _ROW.fullmatch(row)):
            raise ValueError(
                f'line {number} does not end in a count: "{row[-60:]}". '
                "Write each line as `caller;callee 12`. If the file is cut, copy it again."
            )
        names, weight, thread = [name for name in (parts[1] or "").split(";") if name], float(parts[2]), Labels()
        if names and (named := _THREAD.fullmatch(names[0])):
            names, thread = names[1:], thread_labels(named[2], named[1])
        if weight:
            profile.add(list(map(place_of, names)) or [_NO_STACK], weight, thread)
    if all(weight.is_integer() for weight in profile.stacks().values()):
        profile.samples = int(profile.total)
    return profile


def _rows(text: str) -> Iterator[tuple[int, str]]:
    text = _PROCESSES.sub(lambda found: "\n" * found[0].count("\n"), re.sub(r"\r\n?", "\n", text))
    for number, line in enumerate(text.split("\n"), 1):
        if (row := line.strip()) and not row.startswith("#"):
            yield number, row


def _place(name: str) -> Frame:
    if found := _IN_FILE.fullmatch(name):
        return Frame(Function(found[1], module_of(found[2])), int(found[3] or 0), file=found[2])
    return Frame(Function(name.removesuffix("_[k]"), KERNEL if name.endswith("_[k]") else ""))
