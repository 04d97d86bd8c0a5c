"""speedscope's own format, with a profile for each case. It has one thread after another, each in the order of time."""

import json

from pipeline import __version__
from pipeline.formats.writers.stacks import by_thread_and_slot
from pipeline.profile.model import Function
from pipeline.store.cases import CaseRuns


def write(title: str, cases: list[CaseRuns]) -> bytes:
    frames = sorted({frame for case in cases for frame in case.profile.all_functions()})
    indices = {frame: index for index, frame in enumerate(frames)}
    profiles = []
    for case in cases:
        slots = (slot for thread in by_thread_and_slot(case.profile).values() for slot in thread.values())
        stacks, unit = [row for slot in slots for row in sorted(slot.items())], case.profile.unit
        profiles.append(
            {
                "type": "sampled",
                "name": case.label or title,
                "unit": unit if unit in ("seconds", "bytes") else "none",
                "startValue": 0,
                "endValue": case.profile.total,
                "samples": [[indices[frame] for frame in stack] for stack, _ in stacks],
                "weights": [weight for _, weight in stacks],
                # speedscope ignores this, and `import` restores the case from it.
                "perfplan": {"params": case.params, "unit": unit},
            }
        )
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": f"perfplan@{__version__}",
        "name": title,
        "shared": {"frames": list(map(_frame, frames))},
        "profiles": profiles,
    }
    return json.dumps(document, separators=(",", ":")).encode()


def _frame(function: Function) -> dict[str, object]:
    """speedscope ignores the last key, and `import` restores the function from it."""
    details = {"module": function.module, "file": function.file, "signature": function.signature}
    return {"name": function.name, "file": function.file or function.module, "perfplan": details}
