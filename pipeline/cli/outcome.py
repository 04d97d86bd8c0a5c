"""How the tasks end: their closing text, JSON document and exit status."""

from pathlib import Path

from pipeline.cli.console import Console
from pipeline.commands.logs import read_output
from pipeline.engine.active import ActiveResult
from pipeline.engine.selector import ResultSelector
from pipeline.reports import terminal
from pipeline.store.facts import PROGRAM_LOGS
from pipeline.store.summary import RunSummary, Summary


def show_summary(active: ActiveResult, console: Console) -> Summary:
    summary = active.summary()
    console.documents.append(summary.model_dump(mode="json"))
    return summary


def show_troubles(active: ActiveResult, console: Console) -> int:
    console.end_progress()
    return tell_troubles(active, console, show_summary(active, console))


def tell_troubles(active: ActiveResult, console: Console, summary: Summary, *, with_output: bool = True) -> int:
    for paragraph in terminal.troubles(summary, lambda run: _last_output(active, run) if with_output else ""):
        console.note(f"\n{paragraph}")
    return 1 if summary.status == "failed" else 0


def show_check(selector: ResultSelector, bundle: Path | None, console: Console) -> int:
    machines = {}
    for name, inspection in selector.inspections.items():
        profilers = sorted({found.profiler for found in inspection.cases.values() if found.profiler})
        machines[name] = {"profilers": profilers, "facts": inspection.machine.facts, "notes": list(inspection.notes)}
        console.note(f"{name}: no obstacle; profiler {', '.join(profilers) or 'to be chosen after staging'}")
    errors = list(map(str, selector.session.errors))
    console.documents.append({"status": "failed" if errors else "ok", "machines": machines, "errors": errors})
    if bundle:
        console.note(f"Wrote {bundle}")
        console.documents[-1]["bundle"] = str(bundle)
    return 0


def show_status(active: ActiveResult, console: Console) -> int:
    summary = show_summary(active, console)
    jobs = {
        name: work.runner.describe(work.state) for name, work in active.machines.items() if work.state.job != "idle"
    }
    console.note(terminal.status_table(summary))
    console.note("; ".join([f"\n{summary.path}: {summary.status}", *(f"job on {name}: {jobs[name]}" for name in jobs)]))
    console.documents[-1]["jobs"] = jobs
    return 0


def _last_output(active: ActiveResult, run: RunSummary) -> str:
    tails = (read_output(active, run, log, -2000).decode(errors="replace").splitlines() for log in PROGRAM_LOGS)
    return "\n".join(line for lines in tails for line in lines[-10:])
