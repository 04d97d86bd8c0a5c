"""The ranks of an MPI run. Each has a folder like an attempt's own."""

from collections.abc import Iterator

from pipeline.analysis.judging.evidence import Evidence
from pipeline.analysis.judging.flaws import read_profile
from pipeline.analysis.judging.regions import regions_of
from pipeline.profile.findings import KINDS, Finding
from pipeline.profile.model import top_functions
from pipeline.profile.ranks import imbalance, merge, own_work, weight_in
from pipeline.profilers.profiler import Reading
from pipeline.store.summary import RankSummary, RunSummary


def read_ranks(run: Evidence) -> Reading:
    mpi = run.settings.mpi
    assert mpi
    if changed := read_profile(run).findings if run.log("binary-changed") else []:
        return Reading(None, changed)
    for rank, folder in sorted((int(one.name), one) for one in run.folder.glob("ranks/*") if one.name.isdigit()):
        evidence = run.ranks[rank] = Evidence(folder, run.settings, run.profiler if mpi.profiles(rank) else "none")
        evidence.reading = read_profile(evidence)
    readings = {rank: evidence.reading for rank, evidence in run.ranks.items()}
    profiles = {rank: reading.profile for rank, reading in readings.items() if reading.profile}
    times = [reading.elapsed for reading in readings.values() if reading.elapsed is not None]
    samples = all(reading.expects_functions for reading in readings.values() if reading.profile)
    whole = Reading(merge(profiles) if profiles else None, list(_flaws(run)), samples, max(times, default=None))
    for reading in readings.values():
        whole.why_nameless |= reading.why_nameless
    return whole


def _flaws(run: Evidence) -> Iterator[Finding]:
    missing: dict[str, list[int]] = {}
    told = set()
    for rank in range(run.rank_count):
        evidence = run.ranks.get(rank)
        if not evidence:
            missing.setdefault("did not start", []).append(rank)
        elif evidence.profiler != "none" and evidence.reading.is_empty:
            causes = "".join(f". {finding.message}" for finding in evidence.reading.findings[:1])
            missing.setdefault(f"left no profile{causes}", []).append(rank)
        else:
            for finding in evidence.reading.findings:
                if finding.code not in told and KINDS[finding.code].effect != "ok":
                    told.add(finding.code)
                    yield Finding(finding.code, f"Rank {rank}: {finding.message}", finding.fix)
    for why, ranks in missing.items():
        named = ", ".join(map(str, ranks[:10])) + ", ..." * bool(ranks[10:])
        fix = "The sum would mislead. `scratch` must be shared by all nodes, and each rank needs work to sample."
        yield Finding("missing-rank", f"Rank {named} {why.removesuffix('.')}.", fix)


def summarize_ranks(summary: RunSummary, run: Evidence) -> None:
    """The run's times become those of its ranks, without the launcher's start and the profilers' stop."""
    own = {rank: own_work(evidence.reading.profile) for rank, evidence in run.ranks.items() if evidence.reading.profile}
    for rank, evidence in run.ranks.items():
        facts, profile = evidence.facts, evidence.reading.profile
        if profile:
            summary.ranks.append(
                RankSummary(
                    rank=rank,
                    host=facts.noted.get("host", ""),
                    exit_code=None if run.cut else facts.exit_code,
                    peak_memory=evidence.peak_memory,
                    own=round(sum(own[rank].values()), 9),
                    mpi=weight_in(profile, "mpi"),
                    spinning=weight_in(profile, "spinning"),
                    functions=top_functions(profile.functions()),
                    regions=regions_of(evidence),
                )
            )
    summary.imbalance = imbalance(own)
    timings = [evidence.facts.timing for evidence in run.ranks.values()]
    if summary.cpu_time is not None or run.cut:
        cpu_times = [evidence.facts.cpu_time for evidence in run.ranks.values()]
        summary.cpu_time = None if None in cpu_times else round(sum(filter(None, cpu_times)), 3)
    if run.reading.elapsed is None and any(timings):
        summary.elapsed = max(timing.elapsed for timing in timings if timing)
