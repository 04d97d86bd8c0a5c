"""Why py-spy's samples and the program's CPU time disagree."""

from collections.abc import Iterator

from pipeline.experiment.case import Settings
from pipeline.profile.findings import Effect, Finding
from pipeline.profile.model import Profile
from pipeline.profilers.py_spy.mode import Mode
from pipeline.profilers.py_spy.recording import FORK_SERVER
from pipeline.store.facts import Facts

# py-spy notes the time only after it has read all stacks.
_SHORTEST_STRETCH = 0.002


def findings(settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
    if (window := facts.marks.window) and window.seconds < _SHORTEST_STRETCH * window.stretches:
        length = 1000 * window.seconds / window.stretches
        message = (
            f"The measured stretches last {length:.2g} ms on average, so py-spy's profile also has their neighbours."
        )
        yield Finding("short-region", message, "Mark a region around many of them.")
    if not facts.cpu_time or not facts.timing or settings.delay or settings.has_ranks:
        return
    sampled, cpu_time = profile.sampled, facts.cpu_time
    if sampled > 2 * cpu_time and any(one.module == FORK_SERVER for one in profile.all_functions()):
        message = (
            f"The profile has {sampled:.2f} s, but `cpu_time` is {cpu_time:.2f} s: it lacks a fork server's workers."
        )
        yield Finding(
            "inflated-time", message, 'Start them by "spawn" or "fork", with multiprocessing.set_start_method.'
        )
    elif 0 < sampled < 0.6 * cpu_time - 0.1:
        cause, fix = _why_unseen(Mode.of(settings), facts)
        # A profile that has all of the Python thread is of use, however many native threads ran beside it.
        effect: Effect = "invalid" if sampled < 0.1 * min(cpu_time, facts.timing.elapsed) - 0.02 else "ok"
        message = f"The profile covers {sampled:.2f} s of the program's {cpu_time:.2f} s of CPU time. {cause}"
        yield Finding("unseen-time", message, fix, effect)


def _why_unseen(mode: Mode, facts: Facts) -> tuple[str, str]:
    if "fell-behind" in facts.noted:
        return "py-spy fell behind.", f"Write `knobs: {{sampling-interval: {min(1000, 10_000 // mode.rate)}}}`."
    if "old-python" in facts.noted and not mode.stops:
        return "Before Python 3.11, only code that holds the GIL is sampled.", "Write `knobs: {native: true}`."
    cause = "The rest was in threads or programs that are not Python, or in processes too short for py-spy to find."
    return cause, "Write `profiler: perf`, which sees them all."
