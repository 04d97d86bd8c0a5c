"""Findings, gathered so that one that many runs share is told once."""

from collections import defaultdict

from pipeline.store.summary import RunSummary, Summary

RunsByMessage = dict[str, list[RunSummary]]


def grouped_findings(summary: Summary) -> dict[tuple[str, str], RunsByMessage]:
    """By code and fix. Messages hold a run's own figures, so one group can have many."""
    groups: dict[tuple[str, str], RunsByMessage] = defaultdict(lambda: defaultdict(list))
    for run in summary.runs:
        for finding in run.findings:
            groups[finding.code, finding.fix][finding.message].append(run)
    return groups
