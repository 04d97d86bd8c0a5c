"""The step `report`: summary.json and report.html."""

from dataclasses import replace

from pipeline.experiment.loader import moved_yaml
from pipeline.store.result import Result, write_file
from pipeline.work.status import view_of


def is_reported(result: Result) -> bool:
    return result.record.reported and result.summary_file.exists() and result.report_file.exists()


def report(result: Result, *, is_final: bool = True) -> None:
    """One that is not final leaves the result open, so that the same command finishes it and starts no other."""
    from pipeline.reports.html.page import render

    view, here = view_of(result), result.path.resolve()
    if view.experiment_yaml:
        # A reader saves it beside the original, where its command finds the program.
        home = here / (result.record.way_to_folder or result.record.folder)
        view = replace(view, experiment_yaml=moved_yaml(view.experiment_yaml, here, home))
    write_file(result.report_file, render(view).encode(errors="replace"))
    result.write_summary(view.summary)
    is_ok = view.summary.status == "ok"
    result.record.reported, result.record.finished = is_final or not is_ok, is_final and is_ok
    result.save()
