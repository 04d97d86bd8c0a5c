"""The step `report`: summary.json and report.html."""

from pipeline.store.result import Result, write_file
from pipeline.work.status import summarize


def is_reported(result: Result) -> bool:
    return result.record.reported and result.summary_file.exists() and result.report_file.exists()


def report(result: Result) -> None:
    from pipeline.reports.html.page import render
    from pipeline.store.view import view_of

    summary = summarize(result)
    write_file(result.report_file, render(view_of(result, summary)).encode(errors="replace"))
    result.write_summary(summary)
    result.record.reported, result.record.finished = True, summary.status == "ok"
    result.save()
