"""A result as reports see it: plain data, and its profiles on demand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from pipeline.experiment.case import Identity, Settings
from pipeline.profile.model import Profile
from pipeline.profile.source import Code
from pipeline.store.facts import read_log
from pipeline.store.record import Attempt
from pipeline.store.result import Result
from pipeline.store.summary import RunSummary, Summary
from pipeline.store.texts import Texts

_OUTPUT_BYTES = 16_000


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


def view_of(result: Result, summary: Summary) -> View:
    read, texts = lru_cache(maxsize=256)(result.profile), Texts(result)

    def last_output(run: RunSummary) -> str:
        folder = result.folder(Attempt.of(run))
        return read_log(folder, "stderr", _OUTPUT_BYTES).strip() or read_log(folder, "stdout", _OUTPUT_BYTES)

    return View(
        summary,
        lambda run: read(Attempt.of(run)) if run.step == "fetch" else None,
        {case.identity: case.settings for case in result.record.cases},
        result.experiment_file.read_text(encoding="utf-8"),
        last_output,
        result.record.gate_failure,
        lambda runs: texts.code_of(Attempt.of(run) for run in runs if run.step == "fetch"),
    )
