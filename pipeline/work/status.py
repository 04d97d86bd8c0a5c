"""Where a result's runs stand, from what is fetched and what the machines tell."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from pipeline.analysis.inputs import changed_paths, true_inputs
from pipeline.analysis.judging.noise import scattered
from pipeline.analysis.nodes import facts_of_runs, other_processors
from pipeline.grouping import group_by
from pipeline.jobs.job import JobState
from pipeline.profile.findings import Finding
from pipeline.reports.text import name_some
from pipeline.store.facts import read_log
from pipeline.store.record import COPY, Attempt, AttemptRecord, Run, runs_of
from pipeline.store.result import Result
from pipeline.store.summary import MachineFacts, Provenance, RunSummary, Summary
from pipeline.store.texts import Texts
from pipeline.store.view import View

_OUTPUT_BYTES = 16_000
_PROGRAMS_FAULTS = "program-failed", "program-crashed", "unexpected-output", "timeout", "time-limit", "out-of-memory"


def summarize(result: Result, states: Mapping[str, JobState] | None = None) -> Summary:
    record, runs = result.record, summarize_runs(result, states or {})
    _note_scatter(runs)
    _note_failed_attempts(result, runs)
    _note_same_programs(result, runs)
    picked = [summary for run, summary in runs.items() if run.case in record.picked]
    under_way = any(summary.status == "running" for summary in picked)
    failed = any(summary.status in ("failed", "invalid") for summary in picked)
    finished = all(summary.status == "ok" and summary.step == "fetch" for summary in picked)
    nodes = {name: facts for one in result.attempts.copy().values() for name, facts in one.nodes.items()}
    return Summary(
        path=str(result),
        status="ok" if finished else "failed" if failed and not under_way else "unfinished",
        experiment=record.experiment,
        description=record.description,
        provenance=Provenance(
            created=record.created,
            origin=record.origin,
            overrides=record.overrides,
            assumed_unchanged=record.assumed_unchanged,
            machines={
                name: MachineFacts(
                    facts=facts_of_runs(one.facts, nodes, [run for run in runs.values() if run.machine == name]),
                    environment=one.environment,
                    packages=one.packages,
                )
                for name, one in record.machines.items()
            },
            nodes=nodes,
            files={name: digest for case in record.cases for name, digest in case.contents.items() if name != COPY},
        ),
        runs=[runs[run] for run in sorted(runs)],
    )


def view_of(result: Result, summary: Summary | None = None) -> View:
    read, texts = lru_cache(maxsize=256)(result.profile), Texts(result)

    def last_output(run: RunSummary) -> str:
        folder = result.folder(Attempt.of(run))
        return read_log(folder, "stderr", _OUTPUT_BYTES).strip() or read_log(folder, "stdout", _OUTPUT_BYTES)

    return View(
        summary or summarize(result),
        lambda run: read(Attempt.of(run)) if run.step == "fetch" else None,
        {case.identity: case.settings for case in result.record.cases},
        result.experiment_file.read_text("utf-8-sig", "replace"),
        last_output,
        result.record.gate_failure,
        lambda runs: texts.code_of(Attempt.of(run) for run in runs if run.step == "fetch"),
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
        for attempt, paths in outdated(result, machine).items():
            if attempt.run in runs and runs[attempt.run].status == "ok":
                runs[attempt.run] = _outdated(runs[attempt.run], paths)
    for attempt, finding in other_processors({one: result.attempts[one] for one in latest.values()}, result.case):
        if (run := runs.get(attempt.run)) and run.status == "ok":
            runs[attempt.run] = run.model_copy(update={"status": "invalid", "findings": [finding, *run.findings]})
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


def outdated(result: Result, machine: str) -> dict[Attempt, list[str]]:
    """The attempts after which a file changed that later ones may have read, each with those files."""
    records = measured_on(result, machine)
    inputs, overruled = true_inputs(records), set(result.record.assumed_unchanged)
    newest = {path: (file.signature, file.digest) for files in inputs.values() for path, file in files.items()}
    found = {attempt: sorted(set(changed_paths(files, newest)) - overruled) for attempt, files in inputs.items()}
    starts = {
        attempt: record.summary.started.timestamp() for attempt, record in records.items() if record.summary.started
    }
    last = max(starts, key=starts.__getitem__, default=None)
    # The last run may read a file long after its start. Whichever version it has read, it has only one.
    end = max(starts.pop(last), records[last].ended) if last else 0
    for path, time in result.record.machines[machine].watch.edits().items():
        for attempt in (attempt for attempt, start in starts.items() if start < time < end):
            found[attempt] += [path] * (path not in found[attempt])
    return {attempt: paths for attempt, paths in found.items() if paths}


def measured_on(result: Result, machine: str) -> dict[Attempt, AttemptRecord]:
    """Each run's latest fetched attempt, in the order they were measured."""
    records = {
        attempt: record
        for attempt in result.latest_attempts().values()
        if (record := result.attempts[attempt]).summary.machine == machine and record.summary.started
    }
    return dict(sorted(records.items(), key=lambda item: str(item[1].summary.started)))


def _note_scatter(runs: dict[Run, RunSummary]) -> None:
    timed = (run for run, one in runs.items() if one.status == "ok" and one.elapsed is not None and not one.cut)
    for alike in group_by(timed, lambda run: run.case).values():
        if finding := scattered([runs[run].elapsed or 0 for run in alike]):
            _add_finding(runs, alike, finding)


def _add_finding(runs: dict[Run, RunSummary], some: Iterable[Run], finding: Finding) -> None:
    """To copies, since the summaries are the stored ones."""
    runs |= {run: runs[run].model_copy(update={"findings": [*runs[run].findings, finding]}) for run in some}


def _note_failed_attempts(result: Result, runs: dict[Run, RunSummary]) -> None:
    """A program that fails now and then would look healthy once each run has been tried often enough."""
    for attempt, record in sorted(result.attempts.items()):
        run, causes = runs.get(attempt.run), [one for one in record.summary.findings if one.code in _PROGRAMS_FAULTS]
        if causes and run and run.status == "ok" and attempt.number < (run.attempt or 0):
            message = f"An earlier attempt failed: {causes[0].message}"
            fix = "The times are those of the lucky attempts. Mend it, and `run --fresh`."
            _add_finding(runs, [attempt.run], Finding("retried", message, fix))
            runs[attempt.run].failed_attempts = [*run.failed_attempts, causes[0].code]


def _note_same_programs(result: Result, runs: dict[Run, RunSummary]) -> None:
    """`make` does nothing when `files` brings a program that is newer than its sources."""
    builds: dict[object, dict[Run, str]] = {}
    for run, summary in runs.items():
        case = result.case(run.case)
        if summary.status == "ok" and case.settings.build and f"/{case.work}/" in (summary.program or ""):
            built = {digest for path, digest in summary.inputs.items() if f"/{case.work}/" in path}
            builds.setdefault((summary.machine, frozenset(built)), {})[run] = case.settings.build
    message = "Cases whose `build` differs ran the same program, byte for byte."
    fix = "If the build found nothing to do, keep built files out of `files`, or force it, as with make -B."
    for alike in (alike for alike in builds.values() if len(set(alike.values())) > 1):
        _add_finding(runs, alike, Finding("same-program", message, fix))


def _outdated(summary: RunSummary, paths: list[str]) -> RunSummary:
    message = f"{name_some(paths, 5)} changed after this run began, and before a later one ended."
    fix = "Measure again, and leave the file alone meanwhile. If it is the runs' output, delete it first."
    finding = Finding("input-changed", message, f"{fix} If it changes no measurement, give --assume-unchanged.")
    return summary.model_copy(update={"status": "invalid", "findings": [finding, *summary.findings]})
