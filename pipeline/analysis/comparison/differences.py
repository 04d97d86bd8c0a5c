"""What else differed between two cases: machine, environment, program, inputs and settings."""

import json
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from pipeline.analysis.comparison.model import Difference
from pipeline.analysis.comparison.sides import Runs
from pipeline.analysis.nodes import RANKS_BOUND, THREADS_BOUND, bindings_of, facts_of_runs
from pipeline.store.cases import ok
from pipeline.store.summary import MachineFacts, RunSummary
from pipeline.store.view import View

_DIGITS = 12
# `files` holds the controller's paths. Their contents are compared instead.
_NO_CAUSE = {"compare", "repeat", "files", "ssh"}


def differences(old: View, old_runs: Runs, new: View, new_runs: Runs) -> list[Difference]:
    if not (old_runs and new_runs):
        return []
    before, after = _circumstances(old, old_runs), _circumstances(new, new_runs)
    if "input" in before and "input" in after:
        # A file that only one side has was not named or not sampled on the other, which says nothing of its contents.
        shared = before["input"].keys() & after["input"].keys()
        for side in before, after:
            side["input"] = {name: side["input"][name] for name in shared}
    for name in RANKS_BOUND, THREADS_BOUND:
        # A short run is not looked at, and an older result has no bindings.
        if not all(name in side.get("machine", ()) for side in (before, after)):
            for side in before, after:
                side.get("machine", {}).pop(name, None)
    return [
        Difference(kind, name, before[kind].get(name), after[kind].get(name))
        for kind in before
        if kind in after
        for name in sorted(before[kind].keys() | after[kind].keys())
        if before[kind].get(name) != after[kind].get(name)
    ]


def _circumstances(view: View, runs: Runs) -> dict[Any, dict[str, str]]:
    """By kind. A kind that was not recorded is left out, since nothing is known to differ."""
    run, provenance = (ok(runs) or runs)[-1], view.summary.provenance
    known: dict[Any, dict[str, str]] = {}
    if settings := view.settings.get(run.identity):
        known["setting"] = _flat(settings.model_dump(mode="json", exclude=_NO_CAUSE))
    if run.inputs:
        known["program"], known["input"] = _digests(run)
    if provenance:
        known["file"] = {name: digest[:_DIGITS] for name, digest in provenance.files.items()}
        machine = provenance.machines.get(run.machine, MachineFacts())
        if machine.environment:
            known["environment"] = machine.environment
        if machine.packages:
            known["package"] = machine.packages
        if machine.facts:
            known["machine"] = facts_of_runs(machine.facts, provenance.nodes, ok(runs) or runs) | bindings_of(run)
    return known


def _digests(run: RunSummary) -> tuple[dict[str, str], dict[str, str]]:
    """Files go by their base names where those are distinct, since each result has its own work folder."""
    others = {path: digest[:_DIGITS] for path, digest in run.inputs.items()}
    program = others.pop(run.program or "", None)
    names = {path: PurePosixPath(path).name for path in others}
    uses = Counter(names.values())
    inputs = {name if uses[name] == 1 else path: others[path] for path, name in names.items()}
    return {"executable": program} if program else {}, inputs


def _flat(mapping: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in mapping.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return flat
