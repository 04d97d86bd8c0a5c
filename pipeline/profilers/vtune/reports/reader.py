"""Reads a VTune report of any version, CSV or text, alone or within a log."""

import re
from collections.abc import Iterator

from pipeline.formats.text import decode
from pipeline.profilers.vtune.reports.cells import report_lines
from pipeline.profilers.vtune.reports.functions import read_table
from pipeline.profilers.vtune.reports.headers import restored
from pipeline.profilers.vtune.reports.outlines import outline_at
from pipeline.profilers.vtune.reports.report import Report, combine
from pipeline.profilers.vtune.reports.summary import read_summary
from pipeline.profilers.vtune.reports.tables import table_at

__all__ = ["Report", "combine", "read_report"]

_EXPORT = "export one with vtune -report top-down -r RESULT -format csv >FILE"
_UNKNOWN = "this is not a VTune report, nor of another known format; if speedscope opens it, import what that exports"
_COMPLAINT = re.compile(r"^(?:amplxe|vtune): ((?:Fatal error|Error|Warning: Skipped generation)[^\r\n]*)", re.MULTILINE)
_OTHER_FILES = {
    r"\A\s*\Z": "the file is empty",
    r"\Awar:.*\s*\Z": "the report is cut: it ends before its header",
    r"% CPU Time:Total.*CPU Time:Children": "a gprof-cc report has no whole stacks",
    r"\A\s*<": "this is XML or HTML, such as a result's marker file, not a CSV or text report",
    r"(?m)^(?:amplxe|vtune): ": "this is a log of VTune without a report",
    r"(?m)\A(?:Function|Hierarchy Level|Elapsed Time:).*\s*\Z": "the report is cut: it ends in its first line",
}


def read_report(data: bytes) -> Report:
    """The report in a file. Raises ValueError, with the cause and what to do, where there is none to trust."""
    text = decode(data)
    reports: list[Report] = []
    for line, report in _reports(restored(report_lines(text))):
        if report in reports:
            continue
        if any(_shape(report) == _shape(earlier) for earlier in reports):
            reports[0].notes.append(
                f"The file holds another {report.kind} report at line {line}. Only what comes before it was read; "
                "split the file to read the rest."
            )
            break
        reports.append(report)
    if not reports:
        raise ValueError(_why_no_report(text))
    return reports[0] if len(reports) == 1 else combine(reports)


def _shape(report: Report) -> tuple[str, bool, bool]:
    return report.kind, report.by_function, bool(report.profile.lines)


def _reports(lines: list[str]) -> Iterator[tuple[int, Report]]:
    """Each report with the number of its first line."""
    start = 0
    while start < len(lines):
        end = start + 1
        if outline := outline_at(lines, start):
            entries, end = outline
            yield start + 1, read_summary(entries)
        elif found := table_at(lines, start):
            table, end = found
            if not any(table.rows):
                raise ValueError("the report is empty or cut: it has a header and no rows; export it again")
            yield start + 1, read_table(table)
        start = end


def _why_no_report(text: str) -> str:
    if complaint := _COMPLAINT.search(text):
        return f'this is a log without a report, in which VTune says "{complaint[1].strip()}"; {_EXPORT}'
    return next((f"{why}; {_EXPORT}" for sign, why in _OTHER_FILES.items() if re.search(sign, text)), _UNKNOWN)
