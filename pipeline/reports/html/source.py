"""The hot functions' code as the page's data. Cases with the same text share it."""

import json
from collections import defaultdict
from itertools import chain, count

from pipeline.profile.model import FunctionCost
from pipeline.profile.source import Annotated, Code, annotate
from pipeline.reports.html.shown import Shown
from pipeline.reports.html.stacks import Frames, short

_MOST_FUNCTIONS = 100
_MOST_INSTRUCTIONS = 300
_LONGEST_LINE = 240
_LEAST_BYTES = 200


class Texts:
    """Each listing's text is stored once, as JSON that the page parses when it is shown."""

    def __init__(self) -> None:
        self.indices: defaultdict[str, int] = defaultdict(count().__next__)


def source_data(shown: Shown, code: Code, frames: Frames, texts: Texts, room: int) -> dict[int, object]:
    """The hottest by self and by total in turn, as far as they fit."""
    hot, found = _hot_functions(shown)[: room // _LEAST_BYTES], {}
    for one in annotate(shown.profile, code, (cost.function for cost in hot), hot) if hot else ():
        listed = [_json([(line.number, clipped(line.text)) for line in each.lines]) for each in one.listings]
        listings = [
            {
                "file": each.file,
                "note": each.note,
                "weights": [(line.number, short(line.self), short(line.total)) for line in each.lines if line.total],
            }
            for each in one.listings
        ]
        instructions = _instructions(one)
        needed = len(_json([listings, instructions])) + sum(len(text) for text in listed if text not in texts.indices)
        if needed <= room:
            room -= needed
            with_texts = [each | {"text": texts.indices[text]} for each, text in zip(listings, listed, strict=True)]
            found[frames.use(one.function)] = {"listings": with_texts, "instructions": instructions}
    return dict(found)


def clipped(text: str | None) -> str | None:
    """Generated and minified code can have lines of any length."""
    return text if text is None or len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"


def _hot_functions(shown: Shown) -> list[FunctionCost]:
    profile = shown.profile
    known = {frame.function for frame in profile.frames if frame.line} | {one.function for one in profile.loose_lines}
    known |= {frame.function for site in profile.instructions for frame in site.frames}
    by_self = [one for one in shown.functions if one.function in known]
    in_turn = chain(*zip(by_self, sorted(by_self, key=lambda one: -one.total), strict=True))
    return list(dict.fromkeys(in_turn))[:_MOST_FUNCTIONS]


def _instructions(function: Annotated) -> list[list[tuple[str, str | None, float, int]]]:
    """Of too many, the hottest and their neighbours stay. A line is given only if it is in the first listing."""
    weights = sorted((one.self for stretch in function.instructions for one in stretch), reverse=True)
    least = weights[_MOST_INSTRUCTIONS // 5] if weights[_MOST_INSTRUCTIONS:] else -1
    file = function.listings[0].file if function.listings else ""
    stretches: list[list[tuple[str, str | None, float, int]]] = []
    for stretch in function.instructions:
        kept = {at + step for at, one in enumerate(stretch) if one.self > least for step in range(-2, 3)}
        for at, one in enumerate(stretch):
            if at in kept:
                stretches += [] if at and at - 1 in kept else [[]]
                stretches[-1].append((one.address, clipped(one.text), short(one.self), one.line * (one.file == file)))
    return stretches


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
