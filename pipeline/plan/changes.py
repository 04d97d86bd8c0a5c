"""How two plans differ, in the words of the experiment file."""

from collections.abc import Iterable

from pipeline.experiment.case import WORKING_TREE
from pipeline.store.record import COPY, NOT_MEASURED, PlannedCase


def describe_changes(old_cases: Iterable[PlannedCase], new_cases: Iterable[PlannedCase]) -> list[str]:
    """The keys and files that differ. Cases are matched by their values, so the order of axes doesn't count."""
    old, new = ({case.identity: case for case in cases} for cases in (old_cases, new_cases))
    changes = {} if old.keys() == new.keys() else {"matrix": None}
    for identity in old.keys() & new.keys():
        before, after = old[identity], new[identity]
        if before.key != after.key or before.run_count > after.settings.rounds[-1]:
            changes.update(dict.fromkeys(_differences(before, after)))
    return sorted(changes)


def _differences(before: PlannedCase, after: PlannedCase) -> Iterable[str]:
    old, new = (case.settings.model_dump(exclude=NOT_MEASURED) | {"files": case.contents} for case in (before, after))
    if before.contents.get(COPY) != after.contents.get(COPY) and old["revision"] == new["revision"]:
        yield from _revision_differences(before, after)
    for key in new:
        if isinstance(new[key], dict) and isinstance(old[key], dict):
            names = (name for name in old[key] | new[key] if old[key].get(name) != new[key].get(name))
            yield from (f"the file {name}" if key == "files" else f"{key}.{name}" for name in names if name != COPY)
        elif old[key] != new[key]:
            yield key


def _revision_differences(before: PlannedCase, after: PlannedCase) -> list[str]:
    old, new = before.checkout, after.checkout
    assert old
    assert new
    if old.commit != new.commit:
        return [f"the revision {after.settings.revision} ({old.commit[:12]}, now {new.commit[:12]})"]
    edited = [f"the file {name}" for name in old.edits | new.edits if old.edits.get(name) != new.edits.get(name)]
    return edited or ["the working tree" if new.commit == WORKING_TREE else "the files of `keep`"]
