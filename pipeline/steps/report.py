"""The step `report`: summary.json and report.html."""

from pipeline.steps.standing import summarize
from pipeline.store.record import Attempt
from pipeline.store.result import Result, write_file


def is_reported(result: Result) -> bool:
    return result.record.reported and result.summary_file.exists() and result.report_file.exists()


def report(result: Result) -> None:
    from pipeline.reports.html.page import render

    summary = summarize(result)
    page = render(
        summary, lambda run: result.profile(Attempt.of(run)), result.experiment_file.read_text(encoding="utf-8")
    )
    write_file(result.report_file, page.encode(errors="replace"))
    result.write_summary(summary)
    result.record.reported, result.record.finished = True, summary.status == "ok"
    result.save()
