"""Small results to report on."""

from dataclasses import replace

from pipeline.experiment.case import Settings
from pipeline.profile.model import Function, Profile
from pipeline.reports.html.page import render
from pipeline.store.summary import RunSummary, Summary
from pipeline.store.view import View

SOLVER = {"main;solve;dot": 2, "main;solve": 1, "main;load;operator[]": 1}


def profile(stacks, unit="seconds", module="app"):
    """From weights by stack, each stack written as `caller;callee`."""
    made = Profile(unit)
    for stack, weight in stacks.items():
        made.add([Function(name, module) for name in stack.split(";")], weight, samples=1000)
    return made


def run(params, stacks=None, status="ok", **fields):
    summary = RunSummary(name="", params=params, repetition=1, status=status, machine="local", **fields)
    return summary, profile(stacks) if isinstance(stacks, dict) else stacks


def repeated(params, stacks, noise=0.01, **fields):
    """Five runs that scatter evenly around these weights, and take as long as their sum."""
    scaled = ({stack: weight * (1 + noise * step) for stack, weight in stacks.items()} for step in range(-2, 3))
    return [run(params, one, elapsed=sum(one.values()), **fields) for one in scaled]


def report(
    *runs,
    settings=lambda params: {},
    experiment="demo",
    experiment_yaml="command: app\n",
    outputs=None,
    code_of=View.code_of,
    **fields,
):
    """`outputs` has what the runs printed, by their names."""
    named = [summary.model_copy(update={"name": str(number)}) for number, (summary, _) in enumerate(runs)]
    summary = Summary(path="results/demo/001", status="ok", experiment=experiment, runs=named, **fields)
    by_case = {frozenset(one.params.items()): Settings.model_validate(settings(one.params)) for one in named}
    view = View(summary, lambda run: runs[int(run.name)][1], by_case, experiment_yaml, code_of=code_of)
    return render(replace(view, last_output=lambda run: (outputs or {}).get(run.name, "")))


def against(**baseline):
    return lambda params: {"compare": {"baseline": baseline}}
