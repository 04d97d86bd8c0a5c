"""Whether a profile shows the program, all of it, and by name."""

from collections import defaultdict
from collections.abc import Iterator

from pipeline.analysis.judging.evidence import Evidence
from pipeline.profile.findings import Effect, Finding
from pipeline.profile.model import GENERATED, UNKNOWN, Profile, Stack
from pipeline.profile.ranks import is_mpi
from pipeline.profilers.profiler import NAME_GENERATED_CODE
from pipeline.profilers.registry import PROFILERS

_FEW_SAMPLES = 30


def gaps(evidence: Evidence, profile: Profile) -> Iterator[Finding]:
    running, profiler = profile.running_stacks(), PROFILERS.get(evidence.profiler)
    findings = list(_unseen_time(evidence, profile, sum(running.values())))
    if running and 0 < profile.samples < _FEW_SAMPLES and evidence.settings.analysis != "threading":
        message = f"The profile has only {profile.samples} sample(s), so its shares are largely chance."
        findings.append(Finding("few-samples", message, "Give the program more work, or lower the sampling-interval."))
    elif running:
        findings += unresolved_symbols(running)
    # Stacks can't be judged without names, or from a few samples.
    is_vague = any(finding.code in ("few-samples", "unresolved-symbols") for finding in findings)
    own = profiler.findings(evidence.settings, evidence.facts, profile) if profiler else ()
    yield from (finding for finding in own if not (is_vague and finding.code == "broken-stacks"))
    yield from findings


def unresolved_symbols(running: dict[Stack, float]) -> Iterator[Finding]:
    nameless: dict[str, float] = defaultdict(float)
    total = sum(running.values())
    for stack, weight in running.items():
        name, module, *_ = stack[-1]
        # Time in MPI is told apart as such, and needs no names.
        if (name == UNKNOWN or name.startswith(("func@0x", "0x"))) and not is_mpi(stack[-1]):
            nameless[module] += weight / total
    if sum(nameless.values()) >= 0.1:
        modules = sorted((module for module in nameless if nameless[module] >= 0.01), key=lambda one: -nameless[one])
        shares = ", ".join(f"{nameless[module]:.0%} in {module}" for module in modules[:5])
        fix = (
            "Build with -g, unstripped. Or install its debug symbols, or list them in `symbols`, and `resolve --redo`."
        )
        if modules[:1] == [GENERATED]:
            fix = NAME_GENERATED_CODE
        yield Finding("unresolved-symbols", f"{sum(nameless.values()):.0%} of the profile has no name: {shares}.", fix)


def _unseen_time(evidence: Evidence, profile: Profile, sampled: float) -> Iterator[Finding]:
    """Holds the profile against the CPU time that the kernel accounted."""
    facts, settings = evidence.facts, evidence.settings
    if not facts.cpu_time or not facts.timing or settings.delay or profile.unit != "seconds" or evidence.ranks:
        return
    profiler = PROFILERS[evidence.profiler]
    if sampled and sampled < 0.6 * (expected := profiler.expected_seconds(facts)) - 0.1:
        message = f"The profile covers {sampled:.2f} s of the {expected:.2f} s that the program ran."
        effect: Effect = "invalid" if sampled < 0.1 * expected - 0.02 else "ok"
        yield Finding("unseen-time", message, profiler.why_unseen, effect)
