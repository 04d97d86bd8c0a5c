"""An attempt's summary, profile and verdict."""

from datetime import UTC, datetime
from pathlib import Path

from pipeline.analysis.judging.control import control_run_findings
from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.failures import cut_off_by_slurm, failure
from pipeline.analysis.judging.flaws import flaws, read_profile
from pipeline.analysis.judging.metrics import reread_metrics
from pipeline.analysis.judging.placement import read_nodes, summarize_placement
from pipeline.analysis.judging.ranks import read_ranks, summarize_ranks
from pipeline.analysis.judging.regions import mark_findings, missing_region, summarize_regions
from pipeline.analysis.judging.revisions import wrong_revision
from pipeline.analysis.judging.servers import slow_to_stop
from pipeline.analysis.judging.waiting import mostly_waiting
from pipeline.analysis.judging.workers import summarize_workers
from pipeline.analysis.judging.worlds import separate_worlds
from pipeline.errors import MALFORMED, describe
from pipeline.jobs.slurm_states import ending_in
from pipeline.profile.details import hot_lines, largest_stack_ends, longest_waits, thread_times
from pipeline.profile.findings import Finding, worst_effect
from pipeline.profile.ledger import close_ledger
from pipeline.profile.model import Profile, top_functions
from pipeline.profilers.profiler import Reading
from pipeline.profilers.registry import PROFILERS
from pipeline.store.record import Attempt, AttemptRecord, PlannedCase
from pipeline.store.summary import MemorySummary, RunSummary

_MOST_THREADS = 64


def assess(folder: Path, attempt: Attempt, case: PlannedCase, profiler: str) -> tuple[AttemptRecord, Profile | None]:
    """An attempt whose files make no sense must not keep the others from being fetched."""
    try:
        record, profile = _assess(folder, attempt, case, profiler)
        # A figure that is infinite could be stored, but never read again.
        RunSummary.model_validate_json(record.summary.model_dump_json(warnings=False))
    except MALFORMED as error:
        record, profile = AttemptRecord(summary=case.blank_summary(attempt, profiler)), None
        message = f"What the job noted of this run can't be read: {describe(error)}."
        conclude(record.summary, [Finding("unreadable", message, "Check the machine's disk, and run it again.")])
    return record, profile


def _assess(folder: Path, attempt: Attempt, case: PlannedCase, profiler: str) -> tuple[AttemptRecord, Profile | None]:
    summary, evidence = case.blank_summary(attempt, profiler), Evidence(folder, case.settings, profiler)
    if ending := ending_in(evidence.log("slurm.log")):
        conclude(summary, [cut_off_by_slurm(ending)])
    if not evidence.log("verdict"):
        return AttemptRecord(summary=summary), None

    facts = evidence.facts
    summary.program, summary.chosen = facts.program, facts.chosen
    summary.inputs = {
        path: file.digest for path, file in facts.inputs.items() if len(file.digest) == 64 and not file.written
    }
    if facts.timing:
        evidence.reading = read_ranks(evidence) if case.settings.has_ranks else read_profile(evidence)
        summary.started, summary.cut = datetime.fromtimestamp(facts.timing.started, UTC), evidence.cut
        summary.exit_code = None if evidence.cut or facts.timed_out else facts.exit_code
        if not PROFILERS[profiler].starts_program:
            summary.elapsed, summary.clock, summary.cpu_time = facts.timing.elapsed, facts.timing.clock, facts.cpu_time
        adopt_elapsed(summary, evidence.reading)
        summary.peak_memory = evidence.peak_memory
        if evidence.ranks:
            summarize_ranks(summary, evidence)
        summarize_regions(summary, evidence)
    summarize_placement(summary, evidence)
    failed = failure(evidence) or separate_worlds(evidence) or missing_region(evidence)
    findings = [failed] if failed else [*flaws(evidence), *mark_findings(evidence), *slow_to_stop(evidence)]
    if case.checkout and (foreign := wrong_revision(evidence, case)):
        findings.insert(bool(failed), foreign)
    if profile := evidence.reading.profile:
        close_ledger(profile, summary.elapsed, _sampled_cpu_time(evidence))
    if not failed and all(finding.effect == "ok" or finding.code == "no-samples" for finding in findings):
        findings += mostly_waiting(summary, evidence)
        summarize_workers(summary, evidence)
    conclude(summary, [*findings, *control_run_findings(evidence)])
    summarize_profile(summary, profile)
    if case.settings.outputs and facts.timing:
        from pipeline.analysis.judging.outputs import summarize_outputs

        summarize_outputs(summary, folder, case.settings)
    reread_metrics(summary, folder, case.settings.metrics)
    record = AttemptRecord(summary=summary, program=facts.program, ended=facts.ended, inputs=facts.inputs)
    record.nodes = read_nodes(folder)
    if any(part.reading.needs_repair for part in (evidence, *evidence.ranks.values())):
        record.repair = "due"
    return record, profile


def _sampled_cpu_time(evidence: Evidence) -> float | None:
    """The CPU time of all that was profiled. The job knows it only for a whole run that it has timed itself."""
    if evidence.settings.delay or evidence.cut or PROFILERS[evidence.profiler].starts_program:
        return None
    times = [part.facts.cpu_time for part in evidence.profiled]
    return None if None in times else sum(filter(None, times))


def adopt_elapsed(summary: RunSummary, reading: Reading) -> None:
    if reading.elapsed is not None:
        summary.elapsed, summary.clock = reading.elapsed, f"{summary.profiler}'s own, 1 ms"


def summarize_profile(summary: RunSummary, profile: Profile | None) -> None:
    if profile:
        summary.unit, summary.samples, summary.total = profile.unit, profile.samples or None, round(profile.total, 9)
        summary.functions, summary.profiler_metrics = top_functions(profile.functions()), profile.metrics
        summary.threads, summary.lines = thread_times(profile)[:_MOST_THREADS], hot_lines(profile)
        summary.waits = longest_waits(profile)
        for kind in profile.memory_kinds:
            part = profile.of_kind(kind)
            summary.memory[kind] = MemorySummary(
                total=part.total, functions=top_functions(part.functions()), stacks=largest_stack_ends(part)
            )
        if summary.memory:
            # These two speak of time.
            summary.threads, summary.imbalance = [], None


def conclude(summary: RunSummary, findings: list[Finding]) -> None:
    summary.findings, summary.status, summary.step = findings, worst_effect(findings), "fetch"
