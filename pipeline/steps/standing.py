"""Where a result's runs stand, from what is fetched and what the machines tell."""

from collections.abc import Mapping

from pipeline.jobs.job import JobState
from pipeline.profile.findings import Finding
from pipeline.steps.inputs import changed_paths, last_seen, true_inputs
from pipeline.steps.judging.noise import scattered
from pipeline.store.record import Attempt, AttemptRecord, Run, runs_of
from pipeline.store.result import Result
from pipeline.store.summary import MachineFacts, Provenance, RunSummary, Summary


def summarize(result: Result, states: Mapping[str, JobState] | None = None) -> Summary:
    record, runs = result.record, summarize_runs(result, states or {})
    _note_scatter(runs)
    picked = [summary for run, summary in runs.items() if run.case in record.picked]
    under_way = any(summary.status == "running" for summary in picked)
    failed = any(summary.status in ("failed", "invalid") for summary in picked)
    finished = all(summary.status == "ok" and summary.step == "fetch" for summary in picked)
    return Summary(
        path=str(result),
        status="ok" if finished else "failed" if failed and not under_way else "unfinished",
        experiment=record.experiment,
        description=record.description,
        provenance=Provenance(
            created=record.created,
            origin=record.origin,
            overrides=record.overrides,
            machines={
                name: MachineFacts(facts=one.facts, environment=one.environment)
                for name, one in record.machines.items()
            },
            files={name: digest for case in record.cases for name, digest in case.contents.items()},
        ),
        runs=[runs[run] for run in sorted(runs)],
    )


def summarize_runs(result: Result, states: Mapping[str, JobState]) -> dict[Run, RunSummary]:
    def blank(attempt: Attempt) -> RunSummary:
        return result.case(attempt.run.case).blank_summary(attempt, result.record.profilers.get(attempt.run.case))

    latest = result.latest_attempts()
    runs = {
        run: result.attempts[latest[run]].summary if run in latest else blank(Attempt(run, 0))
        for run in runs_of(result.record.cases)
    }
    for machine in result.record.machines:
        inputs = true_inputs(measured_on(result, machine))
        newest = last_seen(inputs.values())
        for attempt, files in inputs.items():
            if runs[attempt.run].status == "ok" and (paths := changed_paths(files, newest)):
                runs[attempt.run] = _outdated(runs[attempt.run], paths)
    for state in states.values():
        for attempt, (verdict, sealed) in sorted(state.attempts.items()):
            if attempt.number > (runs[attempt.run].attempt or 0):
                summary = runs[attempt.run] = blank(attempt)
                if verdict != "unfinished":
                    summary.status = "ok" if verdict == "ok" else "failed"
                    summary.step = "resolve" if sealed else "collect"
                elif state.alive and attempt in state.current:
                    summary.status = "running"
    return runs


def measured_on(result: Result, machine: str) -> dict[Attempt, AttemptRecord]:
    """Each run's latest fetched attempt, in the order they were measured."""
    records = {
        attempt: record
        for attempt in result.latest_attempts().values()
        if (record := result.attempts[attempt]).summary.machine == machine and record.summary.started
    }
    return dict(sorted(records.items(), key=lambda item: str(item[1].summary.started)))


def _note_scatter(runs: dict[Run, RunSummary]) -> None:
    timed: dict[int, dict[Run, float]] = {}
    for run, summary in runs.items():
        if summary.status == "ok" and summary.elapsed is not None and not summary.cut:
            timed.setdefault(run.case, {})[run] = summary.elapsed
    for times in timed.values():
        if finding := scattered(list(times.values())):
            runs |= {run: runs[run].model_copy(update={"findings": [*runs[run].findings, finding]}) for run in times}


def _outdated(summary: RunSummary, paths: list[str]) -> RunSummary:
    message = f"{', '.join(paths)} changed after this run, before later runs of the result."
    finding = Finding("input-changed", message, "Measure again, and leave the file alone meanwhile.")
    return summary.model_copy(update={"status": "invalid", "findings": [finding, *summary.findings]})
