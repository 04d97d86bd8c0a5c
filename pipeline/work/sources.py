"""Takes what jobs/sh/job/sources.sh has captured, and keeps the part that may be shared."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from pipeline.experiment.secrets import mask_code
from pipeline.profile.model import Function, Profile, top_functions
from pipeline.profile.naming import relative_to_project
from pipeline.profile.source import Rows, extent, neighbours
from pipeline.protocol import Answer
from pipeline.store.facts import projects_of, read_log
from pipeline.store.result import CAPTURE
from pipeline.store.texts import Texts, is_version

_MOST_FUNCTIONS, _LEAST_SHARE = 50, 0.005
_MOST_ROWS, _LONGEST_ROW = 4000, 240


@dataclass
class _Text:
    kind: str
    version: str
    name: str
    rows: dict[int, str] = field(default_factory=dict)


def keep_texts(store: Texts, folder: Path, profile: Profile, earlier: dict[str, str]) -> dict[str, str]:
    """Gives the version of each text. Where a run is resolved again, the `earlier` ones came closer to it."""
    captured = _read(folder)
    files = _by_file(captured, profile, projects_of(folder))
    symbols = {one.name.rpartition("/")[0]: one for one in captured if one.kind == "code" and one.rows}
    wanted: dict[str, set[int]] = defaultdict(set)
    for function, file, numbers in _hot_lines(profile):
        if file in files and sum(map(len, wanted.values())) < _MOST_ROWS:
            wanted[file].update(sorted(extent(function, files[file].rows, numbers))[: _MOST_ROWS // 4])
    for file, numbers in wanted.items():
        store.add(files[file].version, _masked(files[file].rows, numbers))

    sampled: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for site, weight in profile.instructions.items():
        sampled[site.symbol][site.offset] += weight
    for name, text in symbols.items():
        hottest = set(sorted(sampled[name], key=sampled[name].__getitem__)[-200:])
        stretches = neighbours(text.rows, hottest)
        store.add(text.version, {offset: text.rows[offset][:_LONGEST_ROW] for one in stretches for offset in one})

    versions = {file: files[file].version for file in wanted} | {name: one.version for name, one in symbols.items()}
    versions |= {name: version for name, version in earlier.items() if is_version(version)}
    profile.instructions = {site: weight for site, weight in profile.instructions.items() if site.symbol in versions}
    return versions


def _read(folder: Path) -> list[_Text]:
    texts, number = [], 0
    for key, value in Answer.parse(read_log(folder, CAPTURE)).lines:
        if key == "text":
            kind, version, name = value.split(" ", 2)
            texts.append(_Text(kind, version, name))
        elif key == "at":
            number = int(value)
        elif key == "|":
            texts[-1].rows[number] = value.rstrip().removeprefix("\ufeff")
            number += 1
    return texts


def _by_file(captured: list[_Text], profile: Profile, projects: list[str]) -> dict[str, _Text]:
    """The profile names a file from its project on, or else by enough of the end of its path."""
    names = {frame.file or frame.function.file for frame in profile.frames} | {
        line.file for line in profile.loose_lines
    }
    files: dict[str, _Text] = {}
    for text in (one for one in captured if one.kind == "file"):
        parts = (path := posixpath.normpath(text.name)).split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        if name := next((one for one in (relative_to_project(path, projects), *tails) if one in names), None):
            if files.setdefault(name, text).version == text.version:
                files[name].rows |= text.rows
            else:
                # A header may be older than one binary and newer than another.
                files[name] = _Text("file", "changed" if text.name == files[name].name else "ambiguous", text.name)
    return files


def _hot_lines(profile: Profile) -> Iterator[tuple[Function, str, set[int]]]:
    """The sampled lines of each hot function in each file, the hottest function first."""
    lines: dict[Function, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for function, number, _, file in profile.frames:
        if number:
            lines[function][file or function.file].add(number)
    for function, file, number in profile.loose_lines:
        lines[function][file].add(number)
    hot: list[Function] = []
    for part in list(map(profile.of_kind, profile.memory_kinds)) or [profile]:
        least = _LEAST_SHARE * sum(part.running_stacks().values())
        costs = [cost for cost in part.functions() if cost.function in lines and cost.total >= least]
        hot += (cost.function for cost in top_functions(costs, _MOST_FUNCTIONS))
    for function in dict.fromkeys(hot):
        for file, numbers in lines[function].items():
            yield function, file, numbers


def _masked(rows: Rows, wanted: Collection[int]) -> dict[int, str]:
    """Lines that follow one another are masked together, since a key has several."""
    masked: dict[int, str] = {}
    for _, group in groupby(enumerate(sorted(wanted)), lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in group]
        masked |= zip(numbers, mask_code("\n".join(map(rows.__getitem__, numbers))).split("\n"), strict=True)
    return {number: row[:_LONGEST_ROW] for number, row in masked.items()}
