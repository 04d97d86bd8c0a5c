"""Where a result comes from, as lists of names and values."""

from pipeline.analysis.nodes import bindings_of
from pipeline.experiment.case import label_of
from pipeline.reports.text import name_some
from pipeline.store.summary import Summary

_EDITS = {True: ", with uncommitted changes", False: "", None: ", perhaps with uncommitted changes"}


def provenance_lists(summary: Summary) -> dict[str, dict[str, str]]:
    """By heading. What was not recorded is left out."""
    started = [run.started for run in summary.runs if run.started]
    result = {
        "measured": " to ".join(dict.fromkeys(f"{end(started):%Y-%m-%d %H:%M %Z}" for end in (min, max) if started)),
        "clock": "; ".join(dict.fromkeys(run.clock for run in summary.runs if run.clock)),
        "jobs": name_some(list(dict.fromkeys(run.job for run in summary.runs if run.job)), 20),
        "runs reused from": ", ".join(dict.fromkeys(run.reused_from for run in summary.runs if run.reused_from)),
    }
    lists = {"Result": result}
    for run in {label_of(run.params): run for run in summary.runs if run.placement}.values():
        case = f" of {label_of(run.params)}" if run.params else ""
        lists.setdefault("Placement", {}).update({name + case: text for name, text in bindings_of(run).items()})
    if provenance := summary.provenance:
        origin = provenance.origin
        result |= {
            "commit": origin.commit + _EDITS[origin.dirty] if origin.commit else "",
            "--set": "\n".join(provenance.overrides),
            "controller": f"perfplan {origin.perfplan}, Python {origin.python}, {origin.system}",
        }
        lists["Files (SHA-256)"] = provenance.files
        for name, machine in provenance.machines.items():
            lists |= {f"Machine {name}": machine.facts, f"Environment on {name}": _values(machine.environment)}
    filled = {title: {name: value for name, value in items.items() if value} for title, items in lists.items()}
    return {title: items for title, items in filled.items() if items}


def _values(environment: dict[str, str]) -> dict[str, str]:
    """Most variables are recorded by name alone, and would bury the few that affect performance."""
    known = {name: value for name, value in sorted(environment.items()) if value != "(set)"}
    others = len(environment) - len(known)
    return known | ({"others": f"{others} more, whose values are not recorded"} if others else {})
