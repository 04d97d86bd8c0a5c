"""Reads folded stacks, `caller;callee COUNT`, and so also py-spy's raw format."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from pipeline.formats.readers.frames import Place, Row, build_profile, thread_labels
from pipeline.profile.model import KERNEL, Labels, Profile

_COUNT = r"\d{1,30}(?:\.\d+)?(?:[eE][+-]?\d\d?)?"
_ROW = re.compile(rf"(?:(.*\S)\s+)?({_COUNT})")
_PLAIN_ROW = re.compile(rf"(?:[^\t;]*;[^\t]*[^\s;]|(?:\S+ )*\S*[^\s:])\s+{_COUNT}")
_TWO_COUNTS = re.compile(rf".*\s{_COUNT}\s+{_COUNT}")
# py-spy quotes a command line as it is. That may hold secrets, and any separator.
_PROCESSES = re.compile(
    r'^(?:process \d+:"(?s:(?!\nprocess \d+:").)*?"'
    r'(?:;(?=process \d+:"|thread \(|[^;\n]+ \([^;\n]+\)[; ])|(?= \d+\s*$)))+',
    re.MULTILINE,
)
_PROCESS = re.compile(r'(?:^|";)process (\d+):"')
_THREAD = re.compile(r"thread \((\w+)\)(?:: (.*))?")
_IN_FILE = re.compile(
    r"(.+?) \(((?=[^()]*\w[./\\]\w)[^()]+?|<[^()]+>|\[[^()]+\]|\?|/.*?|[^()]+(?=:\d))(?::(\d{1,18}))?\)"
)


def is_folded(text: str) -> bool:
    """Whether the first rows are mostly stacks. One that is damaged still gets this reader's message."""
    rows = [row for _, _, row in islice(_rows(text[: 1 << 20]), 50)]
    stacks = sum(bool(_PLAIN_ROW.fullmatch(row)) for row in rows)
    return bool(stacks) and (stacks == len(rows) or (2 * stacks >= len(rows) and ";" in "".join(rows)))


def parse_folded(text: str) -> Profile:
    rows = read_rows(text)
    profile = build_profile(rows, "samples")
    if all(row.weight.is_integer() for row in rows):
        profile.samples = int(profile.total)
    return profile


def read_rows(text: str) -> list[Row]:
    lines = list(_rows(text))
    if len(lines) > 1 and all(_TWO_COUNTS.fullmatch(line) for _, _, line in lines):
        raise ValueError("each stack has two counts, as in a differential file. Import both originals, and `compare`.")
    rows, place_of = [], cache(_place)
    for number, process, line in lines:
        if not (parts := _ROW.fullmatch(line)):
            raise ValueError(
                f'line {number} does not end in a count: "{line[-60:]}". '
                "Write each line as `caller;callee 12`. If the file is cut, copy it again."
            )
        names, labels = [name for name in (parts[1] or "").split(";") if name], Labels(process=process)
        if names and (thread := read_thread(names[0], process)):
            names, labels = names[1:], thread
        if weight := float(parts[2]):
            rows.append(Row(tuple(map(place_of, names)), labels, weight))
    return rows


def read_thread(frame: str, process: int | None) -> Labels | None:
    """For the frame that py-spy puts at the root of a thread's stacks."""
    named = _THREAD.fullmatch(frame)
    return thread_labels(named[2], named[1], process) if named else None


def _rows(text: str) -> Iterator[tuple[int, int | None, str]]:
    """Each row's line number, its process, and the rest of it."""
    text = _PROCESSES.sub(_only_process_id, re.sub(r"\r\n?", "\n", text))
    for number, line in enumerate(text.split("\n"), 1):
        marked = re.match(r"\0(\d+)\0", line)
        if (row := line[marked.end() if marked else 0 :].strip()) and not row.startswith("#"):
            yield number, int(marked[1]) if marked else None, row


def _only_process_id(processes: re.Match[str]) -> str:
    """The sampled process comes after its ancestors."""
    return "\n" * processes[0].count("\n") + f"\0{_PROCESS.findall(processes[0])[-1]}\0"


def _place(name: str) -> Place:
    if name.endswith(")") and (found := _IN_FILE.fullmatch(name)):
        return Place(found[1], found[2], int(found[3] or 0))
    return Place(name.removesuffix("_[k]"), KERNEL if name.endswith("_[k]") else "")
