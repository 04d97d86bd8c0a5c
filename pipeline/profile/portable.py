"""A profile as a file: gzipped JSON, with the model's tables as they are."""

import gzip
import json
import re
from typing import Any

from pipeline.profile.model import RUNNING, WAITS, Frame, Function, Interval, Labels, Line, Profile, Sample, Site

_PLAIN_FIELDS = "unit", "samples", "slot_seconds", "elapsed", "cpu_time", "metrics", "format_1"
_THREAD = re.compile(r"(?:rank (\d+): )?(.*?)(?: \((0|[1-9]\d*)\))?", re.DOTALL)


def pack(profile: Profile) -> bytes:
    functions: dict[Function, int] = {}
    labels: dict[Labels, int] = {}

    def index(function: Function) -> int:
        return functions.setdefault(function, len(functions))

    document = {
        "format": 2,
        **{name: getattr(profile, name) for name in _PLAIN_FIELDS},
        "frames": [[index(function), *rest] for function, *rest in profile.frames],
        "stacks": list(profile.call_stacks),
        "values": {
            kind: [
                [one.stack, labels.setdefault(one.labels, len(labels)), one.slot, weight]
                for one, weight in rows.items()
            ]
            for kind, rows in profile.values.items()
        },
        "lines": [[index(function), *rest, weight] for (function, *rest), weight in profile.loose_lines.items()],
        "instructions": [
            [symbol, offset, [[index(one), *rest] for one, *rest in frames], labels.setdefault(at, len(labels)), weight]
            for (symbol, offset, frames, at), weight in profile.instructions.items()
        ],
        "function_metrics": [[index(function), metrics] for function, metrics in profile.function_metrics.items()],
        "started": profile.started,
        "intervals": profile.intervals,
        "labels": list(labels),
        "functions": list(functions),
    }
    return gzip.compress(json.dumps(document, separators=(",", ":")).encode(), compresslevel=3, mtime=0)


def unpack(data: bytes) -> Profile:
    document = json.loads(gzip.decompress(data))
    if "format" not in document:
        return _from_format_1(document)
    functions = [Function(*function) for function in document["functions"]]
    labels = [Labels(*one)._replace(region=tuple(one[4])) for one in document["labels"]]
    return Profile(
        **{name: document[name] for name in _PLAIN_FIELDS},
        started=document.get("started", 0),
        intervals=[Interval(*one) for one in document.get("intervals", ())],
        frames={Frame(functions[function], *rest): at for at, (function, *rest) in enumerate(document["frames"])},
        call_stacks={tuple(stack): at for at, stack in enumerate(document["stacks"])},
        values={
            kind: {Sample(stack, labels[label], slot): weight for stack, label, slot, weight in rows}
            for kind, rows in document["values"].items()
        },
        instructions={
            Site(symbol, offset, tuple(Frame(functions[one], *rest) for one, *rest in frames), labels[at]): weight
            for symbol, offset, frames, at, weight in document.get("instructions", ())
        },
        **_beside_the_stacks(document, functions),
    )


def _beside_the_stacks(document: dict[str, Any], functions: list[Function]) -> dict[str, Any]:
    return {
        "loose_lines": {Line(functions[at], file, number): weight for at, file, number, weight in document["lines"]},
        "function_metrics": {functions[at]: metrics for at, metrics in document["function_metrics"]},
    }


def _from_format_1(document: dict[str, Any]) -> Profile:
    """It had names and modules alone, threads as text, and the kind of a wait as the stack's last frame."""
    functions = [Function(*frame) for frame in document["frames"]]
    profile = Profile(
        document["unit"],
        document["samples"],
        metrics=document["metrics"],
        format_1=True,
        **_beside_the_stacks(document, functions),
    )
    kinds = {function: kind for kind, function in WAITS.items()}
    for thread, stacks in document["threads"].items():
        parts = _THREAD.fullmatch(thread)
        assert parts
        labels = Labels(parts[2], int(parts[3]) if parts[3] else None, rank=int(parts[1]) if parts[1] else None)
        for weight, indices in stacks:
            stack = [functions[at] for at in indices]
            kind = kinds.get(stack[-1], RUNNING)
            profile.add(stack if kind == RUNNING else stack[:-1], weight, labels, kind=kind)
    return profile
