"""Small results to report on."""

from pipeline.profile.model import Frame, Profile
from pipeline.reports.html.page import render
from pipeline.store.summary import RunSummary, Summary


def profile(stacks, unit="seconds", module="app"):
    """From weights by stack, each stack written as `caller;callee`."""
    made = Profile(unit)
    for stack, weight in stacks.items():
        made.add("main", tuple(Frame(name, module) for name in stack.split(";")), weight)
    return made


def run(params, stacks=None, status="ok", **fields):
    summary = RunSummary(name="", params=params, repetition=1, status=status, machine="local", **fields)
    return summary, profile(stacks) if isinstance(stacks, dict) else stacks


def report(*runs, experiment="demo", description="", experiment_yaml="command: app\n"):
    named = [summary.model_copy(update={"name": str(number)}) for number, (summary, _) in enumerate(runs)]
    summary = Summary(path="results/demo/001", status="ok", experiment=experiment, description=description, runs=named)
    return render(summary, lambda run: runs[int(run.name)][1], experiment_yaml)
