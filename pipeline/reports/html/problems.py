"""Findings as the page tells them: each cause once, named by its cases, and a failure with its last output."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.experiment.case import label_of
from pipeline.profile.findings import Finding
from pipeline.reports.findings import causes
from pipeline.reports.text import name_some, printable
from pipeline.store.summary import RunSummary
from pipeline.store.view import View

# The other failures quote what matters in their own message.
_TOLD_BY_OUTPUT = "program-failed", "program-crashed", "timeout", "launcher-failed", "out-of-memory"
_MOST_LINES = 20
_LONGEST_LINE = 400
_MOST_CASES_NAMED = 3
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


class Problem(NamedTuple):
    finding: Finding
    cases: str
    runs: str
    last_lines: str

    @property
    def is_failure(self) -> bool:
        return self.finding.effect in ("failed", "invalid")


def problems(view: View) -> Iterator[Problem]:
    """Programs end with one exit status for many reasons, so output that differs in more than figures tells apart."""
    all_cases = len({label_of(run.params) for run in view.summary.runs})
    for finding, runs in causes(view.summary):
        alike: dict[str, list[tuple[RunSummary, str]]] = defaultdict(list)
        for run in runs:
            lines = _last_lines(view.last_output(run)) if finding.code in _TOLD_BY_OUTPUT else ""
            alike[re.sub(r"0x[\da-f]+|\d+", "#", "".join(lines.splitlines()[-3:]))].append((run, lines))
        for (first, lines), *others in alike.values():
            group = [first, *(run for run, _ in others)]
            also = f"; also {name_some([run.name for run in group[1:]])}" if others else ""
            own = next((one for one in first.findings if one.code == finding.code), finding)
            told = finding if first is runs[0] else own
            yield Problem(told, _cases(group, all_cases), f"run {first.name}{also}", lines)


def _cases(runs: list[RunSummary], all_cases: int) -> str:
    labels = list(dict.fromkeys(label_of(run.params) for run in runs if run.params))
    if len(labels) <= _MOST_CASES_NAMED:
        return "; ".join(labels)
    more = len(labels) - _MOST_CASES_NAMED
    return "Every case" if len(labels) == all_cases else f"{'; '.join(labels[:_MOST_CASES_NAMED])} and {more} more"


def _last_lines(output: str) -> str:
    lines = _COLOUR.sub("", output).rstrip().splitlines()[-_MOST_LINES:]
    return "\n".join(printable(line[:_LONGEST_LINE], keep="\t") for line in lines)
