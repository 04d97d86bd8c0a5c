"""A result as reports see it: plain data, and its profiles on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from pipeline.experiment.case import Identity, Settings
from pipeline.profile.model import Profile
from pipeline.store.record import Attempt
from pipeline.store.result import Result
from pipeline.store.summary import RunSummary, Summary


@dataclass(frozen=True)
class View:
    summary: Summary
    profile_of: Callable[[RunSummary], Profile | None] = lambda run: None
    settings: dict[Identity, Settings] = field(default_factory=dict)
    """The settings of each case, by its params."""
    experiment_yaml: str = ""


def view_of(result: Result, summary: Summary) -> View:
    read = lru_cache(maxsize=256)(result.profile)
    return View(
        summary,
        lambda run: read(Attempt.of(run)) if run.step == "fetch" else None,
        {case.identity: case.settings for case in result.record.cases},
        result.experiment_file.read_text(encoding="utf-8"),
    )
