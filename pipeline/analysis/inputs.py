"""Which files a result's runs read, as opposed to wrote, and whether they are still the same."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Protocol

from pipeline.store.record import Attempt, InputFile


class Traces(Protocol):
    """What an attempt noted, here or still on the machine."""

    program: str | None
    inputs: dict[str, InputFile]


def true_inputs(attempts: Mapping[Attempt, Traces]) -> dict[Attempt, dict[str, InputFile]]:
    """The inputs of one machine's attempts."""
    writes = Counter(path for record in attempts.values() for path, file in record.inputs.items() if file.written)
    touched: dict[tuple[int, str], list[bool]] = defaultdict(list)
    for attempt, record in attempts.items():
        for path, file in record.inputs.items():
            was_edited = path == record.program or (file.declared and writes[path] == 1)
            touched[attempt.run.case, path].append(file.prepared or (file.written and not was_edited))
    # One change in many runs is an edit that happened to fall into a run.
    outputs = {path for (_, path), times in touched.items() if 2 * sum(times) > len(times)}
    return {
        attempt: {path: file for path, file in record.inputs.items() if path not in outputs}
        for attempt, record in attempts.items()
    }


def changed_paths(inputs: Mapping[str, InputFile], now: Mapping[str, tuple[str, str]]) -> list[str]:
    """`now` has the signature and digest of each path that exists."""
    return [
        path
        for path, file in inputs.items()
        if path not in now or (now[path][0] != file.signature and now[path][1] != file.digest)
    ]
