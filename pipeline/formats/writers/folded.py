"""Folded stacks, as flamegraph.pl reads them: `caller;callee COUNT`."""

import re

from pipeline.formats.writers.stacks import distinct_names, whole_weights
from pipeline.store.cases import CaseRuns

# The format has no escapes, so its separators are written as in a URL.
_SEPARATORS = re.compile(r"[;\x00-\x1f\x7f-\x9f\u2028\u2029]|^[# ]| (?=[\d.]*$)")


def write(title: str, cases: list[CaseRuns]) -> bytes:
    names = {frame: _one_frame(name) for frame, name in distinct_names(cases).items()}
    lines = []
    for case in cases:
        root = f"{_one_frame(case.label)};" if len(cases) > 1 else ""
        for stack, weight in whole_weights(sorted(case.profile.stacks().items()), case.profile.unit, 10**6):
            lines.append(f"{root}{';'.join(map(names.__getitem__, stack))} {weight}\n")
    return "".join(lines).encode(errors="replace")


def _one_frame(name: str) -> str:
    return _SEPARATORS.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)
