"""Whether a profile shows the program, all of it, and by name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from pipeline.analysis.judging.evidence import Evidence
from pipeline.profile.activity import is_runtime
from pipeline.profile.findings import Effect, Finding
from pipeline.profile.model import UNKNOWN, Profile, Stack
from pipeline.profilers.registry import PROFILERS

_FEW_SAMPLES = 30
_INTERVALS_MS = 100, 50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05
_TO_GET_NAMES = (
    "Build with -g, unstripped. Or install its debug symbols, or list them in `symbols`, and `resolve --redo`."
)


def gaps(evidence: Evidence, profile: Profile) -> Iterator[Finding]:
    running, profiler = profile.running_stacks(), PROFILERS.get(evidence.profiler)
    findings = list(_unseen_time(evidence, profile, sum(running.values())))
    if running and 0 < profile.samples < _FEW_SAMPLES and evidence.settings.analysis != "threading":
        message = f"The profile has only {profile.samples} sample(s), so its shares are largely chance."
        findings.append(Finding("few-samples", message, "Give the program more work, or lower the sampling-interval."))
    elif running:
        findings += unresolved_symbols(running, evidence.reading.why_nameless)
    # Stacks can't be judged without names, or from a few samples.
    is_vague = any(finding.code in ("few-samples", "unresolved-symbols") for finding in findings)
    own = profiler.findings(evidence.settings, evidence.facts, profile) if profiler else ()
    yield from (finding for finding in own if not (is_vague and finding.code == "broken-stacks"))
    yield from findings


def unresolved_symbols(running: dict[Stack, float], why: Mapping[str, str]) -> Iterator[Finding]:
    nameless: dict[str, float] = defaultdict(float)
    total = sum(running.values())
    for stack, weight in running.items():
        name, module, *_ = stack[-1]
        # Time in MPI or OpenMP is told apart as such, and needs no names.
        if (name == UNKNOWN or name.startswith(("func@0x", "0x"))) and not is_runtime(stack[-1]):
            nameless[module] += weight / total
    if sum(nameless.values()) >= 0.1:
        modules = sorted((module for module in nameless if nameless[module] >= 0.01), key=lambda one: -nameless[one])
        shares = ", ".join(f"{nameless[module]:.0%} in {module}" for module in modules[:5])
        large = modules[:1] + [module for module in modules[1:] if nameless[module] >= 0.1]
        fix = " ".join(dict.fromkeys(why.get(module, _TO_GET_NAMES) for module in large)) or _TO_GET_NAMES
        yield Finding("unresolved-symbols", f"{sum(nameless.values()):.0%} of the profile has no name: {shares}.", fix)


def _unseen_time(evidence: Evidence, profile: Profile, sampled: float) -> Iterator[Finding]:
    """Holds the profile against the CPU time that the kernel accounted."""
    parts = [part.facts for part in evidence.profiled]
    cpu_time = sum(facts.cpu_time or 0 for facts in parts)
    if not cpu_time or not sampled or evidence.settings.delay or profile.unit != "seconds":
        return
    profiler = PROFILERS[evidence.profiler]
    expected, unseen = sum(map(profiler.expected_seconds, parts)), cpu_time - sampled
    # What a profiler of binaries does not expect to see is the kernel's time, which has a finding of its own.
    unexplained = expected - sampled if profiler.reads_binaries else unseen
    if profiler.starts_program:
        # The CPU time includes the profiler's own.
        is_large = sampled < 0.6 * expected - 0.1
    else:
        is_large = unseen >= max(0.2 * cpu_time, 0.15 * len(parts)) and unexplained >= 0.1 * cpu_time
    if not is_large:
        return
    message = (
        f"The profile covers {sampled:.2f} s of the program's {cpu_time:.2f} s of CPU time. "
        f"The other {unseen / cpu_time:.0%} is [not sampled]."
    )
    fix, interval = profiler.why_unseen, sampled / (profile.samples or 1)
    forks = max(facts.forks for facts in parts)
    # Each thread loses what it runs after its last whole interval. One that was never sampled leaves no other trace.
    if profiler.reads_binaries and profile.samples and forks * interval >= 0.8 * unexplained:
        message += (
            f" The machine started about {forks:,} threads or processes meanwhile,"
            " and one that ends within a sampling-interval gets no sample."
        )
        fix = _sample_short_threads(interval, 0.15 * cpu_time / forks)
    effect: Effect = "invalid" if sampled < 0.1 * expected - 0.02 else "ok"
    yield Finding("unseen-time", message, fix, effect)


def _sample_short_threads(interval: float, enough: float) -> str:
    """Both are in seconds."""
    shorter = [one for one in _INTERVALS_MS if one < 600 * interval]
    if not shorter:
        return "They are too short for any sampling-interval. Give their work to a few threads that last."
    advised = next((one for one in shorter if one <= 1000 * enough), shorter[-1])
    # Copies of the stack at such a rate would overrun the profiler's buffer.
    return f"Set `knobs: {{sampling-interval: {advised}{', call-graph: fp' * (advised < 0.5)}}}`."
