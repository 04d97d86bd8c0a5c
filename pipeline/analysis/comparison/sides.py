"""The two sides of a comparison: the runs of one case each."""

from pipeline.store.cases import ok
from pipeline.store.summary import RunSummary

Runs = list[RunSummary]


def share_measurements(old_runs: Runs, new_runs: Runs) -> bool:
    """Whether `--reuse` has put one measurement on both sides."""
    old, new = ({(run.started, run.elapsed): run for run in ok(runs) if run.started} for runs in (old_runs, new_runs))
    return any(old[key].reused_from or new[key].reused_from or old[key] == new[key] for key in old.keys() & new.keys())


def profilers_of(runs: Runs) -> str:
    return " and ".join(sorted({run.profiler or "none" for run in ok(runs)}))


def as_pairs(old_runs: Runs, new_runs: Runs) -> tuple[Runs, Runs] | None:
    """Runs of one result with one repetition's number were measured together. One side may have gone on for longer."""
    runs = old_runs + new_runs
    if len({(run.machine, run.reused_from) for run in runs}) > 1 or len(ok(runs)) < len(runs):
        return None
    shared = {run.repetition for run in old_runs} & {run.repetition for run in new_runs}
    old, new = ([run for run in side if run.repetition in shared] for side in (old_runs, new_runs))
    return (old, new) if len(shared) > 1 else None
