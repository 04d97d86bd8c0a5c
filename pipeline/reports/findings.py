"""Findings, gathered so that a cause that many runs share is told once."""

import re
from typing import NamedTuple

from pipeline.profile.findings import Finding
from pipeline.store.summary import RunSummary, Summary

# A list of shares varies in its order and its length. An exit status is no figure: it tells causes apart.
_FIGURES = re.compile(r"(\d+% in [^,]+(, |\.$))+|(?<!status )(?<![\w.])(0x[\da-f]+|\d+([.,]\d+)*)")


class Cause(NamedTuple):
    finding: Finding
    """As the first of the runs has it."""
    runs: list[RunSummary]


def causes(summary: Summary) -> list[Cause]:
    """Findings that differ only in their figures have one cause. Those that spoil a run come first."""
    found: dict[object, Cause] = {}
    for run in summary.runs:
        for finding in run.findings:
            key = finding.code, finding.effect, _FIGURES.sub("#", finding.message)
            runs = found.setdefault(key, Cause(finding, [])).runs
            if not runs or runs[-1] is not run:
                runs.append(run)
    return sorted(found.values(), key=lambda cause: cause.finding.effect == "ok")
