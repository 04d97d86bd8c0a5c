"""Whether a profile shows the program, all of it, and by name."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pipeline.profile.findings import Effect, Finding
from pipeline.profile.model import GENERATED, KERNEL, RUNNABLE, UNKNOWN, WAITING, Profile, Stack
from pipeline.profile.ranks import is_mpi
from pipeline.profilers.registry import PROFILERS
from pipeline.steps.judging.evidence import Evidence

_ROOTS = re.compile(r"_start|_?_libc_start.*|main|MAIN__|_*clone3?|start_thread|_dl_start.*|runtime\.(goexit|mstart).*")
_FEW_SAMPLES = 30
_WHY_UNSEEN = {
    "perf": "A process that ends within one sampling-interval gets no sample: lower it. Or the kernel throttled perf.",
    "py-spy": "py-spy sees only Python: write `profiler: perf`. Or it fell behind: raise the sampling-interval.",
}


def gaps(evidence: Evidence, profile: Profile) -> Iterator[Finding]:
    running = {stack: weight for stack, weight in profile.stacks().items() if stack[-1] not in (WAITING, RUNNABLE)}
    yield from _unseen_time(evidence, profile, sum(running.values()))
    if not running:
        return
    if 0 < profile.samples < _FEW_SAMPLES and evidence.settings.analysis != "threading":
        message = f"The profile has only {profile.samples} sample(s), so its shares are largely chance."
        yield Finding("few-samples", message, "Give the program more work, or lower the sampling-interval.")
        return
    unresolved = list(unresolved_symbols(running))
    yield from unresolved
    knobs = PROFILERS["perf"].knobs(evidence.settings) if evidence.profiler == "perf" else {}
    if knobs.get("call-graph") in ("dwarf", "fp") and not unresolved and evidence.settings.attach != "system":
        yield from _broken_stacks(running, knobs["call-graph"])


def unresolved_symbols(running: dict[Stack, float]) -> Iterator[Finding]:
    nameless: dict[str, float] = defaultdict(float)
    total = sum(running.values())
    for stack, weight in running.items():
        name, module = stack[-1]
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
            fix = "Have the runtime write a perf map: node --perf-basic-prof, or java -XX:+DumpPerfMapAtExit."
        yield Finding("unresolved-symbols", f"{sum(nameless.values()):.0%} of the profile has no name: {shares}.", fix)


def _broken_stacks(running: dict[Stack, float], call_graph: str) -> Iterator[Finding]:
    def is_whole(stack: Stack) -> bool:
        root = stack[0]
        from_library = (
            len(stack) > 1 and root.name == UNKNOWN and root.module.startswith(("libc.", "libc-", "libpthread"))
        )
        from_start_up = root.module.startswith("ld-") or root.module == KERNEL
        return from_library or from_start_up or any(_ROOTS.fullmatch(frame.name) for frame in stack)

    broken = {stack: weight for stack, weight in running.items() if not is_whole(stack)}
    if (share := sum(broken.values()) / sum(running.values())) < 0.1:
        return
    root, *callees = max(broken, key=broken.__getitem__)
    if call_graph == "fp":
        fix = "Use call-graph: dwarf, or build everything with -fno-omit-frame-pointer."
    elif root.module.startswith(("libc.", "libc-")):
        fix = "perf can't unwind libc here. Try a newer perf, or name the program itself in `command`, and no script."
    elif callees:
        fix = "perf copies 8 KB of a stack. Try `profiler-args: --call-graph dwarf,65528`, or call-graph: fp."
    else:
        fix = f"perf can't unwind {root.module}. Go needs call-graph: fp, and a static program -Wl,--eh-frame-hdr."
    message = (
        f"{share:.0%} of the stacks don't reach their start, so callers' totals are too low. Self times are right."
    )
    yield Finding("broken-stacks", message, fix)


def _unseen_time(evidence: Evidence, profile: Profile, sampled: float) -> Iterator[Finding]:
    """Holds the profile against the CPU time that the kernel accounted."""
    facts, settings = evidence.facts, evidence.settings
    if not facts.cpu_time or not facts.timing or settings.delay or profile.unit != "seconds" or evidence.ranks:
        return
    expected = facts.cpu_time
    if "--all-user" in facts.noted.get("options", ""):
        expected -= facts.system_time
        if facts.system_time > 0.04 and (share := facts.system_time / facts.cpu_time) >= 0.25:
            message = f"{share:.0%} of the program's CPU time was in the kernel, which this user may not sample."
            fix = "Add `setup: {sysctl: {kernel.perf_event_paranoid: 1}}`, or measure as root."
            yield Finding("kernel-time-hidden", message, fix, "invalid" if share > 0.9 else "ok")
    if evidence.profiler == "py-spy":
        # Native threads have no Python stack.
        expected = min(expected, facts.timing.elapsed)
        if sampled > 2 * facts.cpu_time + 0.5:
            message = f"The profile has {sampled:.2f} s, but the program used only {facts.cpu_time:.2f} s of CPU."
            fix = (
                "py-spy holds a program up while it reads deep stacks: raise the sampling-interval. Or other work did."
            )
            yield Finding("inflated-time", message, fix)
    if evidence.profiler in _WHY_UNSEEN and sampled and sampled < 0.6 * expected - 0.1:
        message = f"The profile covers {sampled:.2f} s of the {expected:.2f} s that the program ran."
        effect: Effect = "invalid" if sampled < 0.1 * expected - 0.02 else "ok"
        yield Finding("unseen-time", message, _WHY_UNSEEN[evidence.profiler], effect)
