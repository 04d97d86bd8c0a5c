"""Small results to compare."""

from itertools import count

from pipeline.profile.model import Function, Profile
from pipeline.store.summary import RunSummary, Summary
from pipeline.store.view import View

STEADY = [1.0, 1.01, 0.99, 1.005, 0.995]

_names = count()


def runs(times=STEADY, factor=1, params=None, stacks=None, module="app", **fields):
    """Each with a profile if `stacks` gives one. Its weights, in samples of 1 ms, vary as the times do."""
    made = []
    for repetition, time in enumerate(times, 1):
        known = {"status": "ok", "profiler": "perf", "elapsed": time * factor, "params": params or {}} | fields
        run = RunSummary(name=str(next(_names)), repetition=repetition, machine="local", **known)
        made.append((run, stacks and profile({stack: weight * time for stack, weight in stacks.items()}, module)))
    return made


def profile(stacks, module="app"):
    made = Profile()
    for stack, weight in stacks.items():
        made.add([Function(name, module) for name in stack.split(";")], weight, samples=round(1000 * weight))
    return made


def view(*cases, path="results/demo/001"):
    pairs = [pair for case in cases for pair in case]
    profiles = {run.name: found for run, found in pairs}
    summary = Summary(path=path, status="ok", experiment="demo", runs=[run for run, _ in pairs])
    return View(summary, lambda run: profiles[run.name])
