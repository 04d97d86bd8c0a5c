"""`report.html`: one file that needs no network."""

import re
from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from pipeline import shell
from pipeline.reports.html.answer import alarms, answer
from pipeline.reports.html.changes import baseline_comparison
from pipeline.reports.html.data import page_data
from pipeline.reports.html.problems import problems
from pipeline.reports.html.provenance import provenance_lists
from pipeline.reports.html.shown import shown_for
from pipeline.store.cases import cases_of
from pipeline.store.view import View

FOLDER = Path(__file__).parent

_STYLES = ["vendor/uPlot.min.css", "page.css"]
_LIBRARIES = ["d3-modules.min", "d3-flamegraph.umd.min", "uPlot.iife.min"]
_LICENCES = ["d3-flamegraph", "d3-modules", "uPlot"]


@cache
def template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["prose"] = _prose
    return environment.get_template("page.html.jinja")


def render(view: View) -> str:
    summary = view.summary
    cases = cases_of(summary, view.profile_of)
    shown = [shown_for(case, view.profile_of) for case in cases]
    comparison = baseline_comparison(view)
    sentences, first = answer(cases, shown, comparison)
    found = list(problems(view))
    failures = [problem for problem in found if problem.is_failure]
    gate_failure = (comparison.gate_failure if comparison else "") or view.gate_failure
    copy_name = f"{summary.experiment}-again.yaml"
    return template().render(
        summary=summary,
        machines=", ".join(dict.fromkeys(run.machine for run in summary.runs)),
        profilers=", ".join(dict.fromkeys(run.profiler for run in summary.runs if run.profiler)),
        answer=" ".join([*alarms(gate_failure, failures), *sentences]),
        gate_failure=gate_failure,
        failures=failures,
        findings=[problem for problem in found if not problem.is_failure],
        comparison=comparison,
        provenance=provenance_lists(summary),
        experiment_yaml=view.experiment_yaml,
        copy_name=copy_name,
        command=shell.join(["perfplan", "run", copy_name]),
        data=page_data(view, cases, shown, comparison.cases if comparison else []) | {"first": first},
        styles="\n".join(map(_asset, _STYLES)),
        libraries=[_asset(f"vendor/{name}.js") for name in _LIBRARIES],
        modules={f"page/{file.name}": _module_url(file) for file in sorted(FOLDER.glob("js/*.js"))},
        licences="\n".join(f"== {name} ==\n\n{_asset(f'vendor/{name}.LICENSE')}" for name in _LICENCES),
    )


def _prose(text: str) -> Markup:
    """Messages mark code with backticks."""
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def _module_url(file: Path) -> str:
    """A page opened from a file can't import other files. `sourceURL` names the module in stack traces."""
    source = f"{file.read_text(encoding='utf-8')}//# sourceURL=page/{file.name}"
    return f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"


def _asset(name: str) -> str:
    """One of our own files, as it is. Jinja's `include` would parse it."""
    return (FOLDER / name).read_text(encoding="utf-8")
