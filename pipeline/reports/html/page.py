"""`report.html`: one file that needs no network."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.reports.cases import ProfileOf, cases_of
from pipeline.reports.findings import grouped_findings
from pipeline.reports.html.data import page_data
from pipeline.reports.text import seconds
from pipeline.store.summary import Summary

FOLDER = Path(__file__).parent


def render(summary: Summary, profile_of: ProfileOf, experiment_yaml: str) -> str:
    environment = Environment(
        loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    cases = cases_of(summary, profile_of)
    return environment.get_template("page.html.jinja").render(
        summary=summary,
        findings=grouped_findings(summary),
        cases=cases,
        axes=list(dict.fromkeys(axis for case in cases for axis in case.params)),
        longest=max((case.elapsed.mean for case in cases if case.elapsed), default=0),
        data=page_data(cases),
        experiment_yaml=experiment_yaml,
        asset=asset,
        seconds=seconds,
    )


def asset(name: str) -> str:
    """One of our own files, as it is. Jinja's `include` would parse it."""
    return (FOLDER / name).read_text(encoding="utf-8")
