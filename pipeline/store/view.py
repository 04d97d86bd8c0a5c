"""A result as reports see it: plain data, and its profiles on demand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pipeline.experiment.case import Identity, Settings
from pipeline.profile.model import Profile
from pipeline.profile.source import Code
from pipeline.store.summary import RunSummary, Summary


@dataclass(frozen=True)
class View:
    summary: Summary
    profile_of: Callable[[RunSummary], Profile | None] = lambda run: None
    settings: dict[Identity, Settings] = field(default_factory=dict)
    """The settings of each case, by its params."""
    experiment_yaml: str = ""
    last_output: Callable[[RunSummary], str] = lambda run: ""
    """The end of the program's errors, or else of its output. Secrets are masked."""
    gate_failure: str = ""
    """Why it failed the gate against earlier results."""
    code_of: Callable[[Iterable[RunSummary]], Code] = lambda runs: Code()
    """The captured text of these runs, for `profile.source.annotate`."""
