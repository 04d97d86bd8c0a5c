"""What the profilers share that record each allocation from inside the program."""

from collections.abc import Iterator

from pipeline.experiment.case import Objection, Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.profiler import Profiler
from pipeline.store.facts import Facts

# Code, stacks and the allocator's spare room are resident too.
_USUAL_REST = 50e6


class AllocationProfiler(Profiler):
    attaches_to = ()
    exports = ("allocations.*",)

    def objections(self, settings: Settings, version: str = "") -> list[Objection]:
        found = super().objections(settings, version)
        if settings.delay:
            message = f"{self.name} must see the program from its start, to know what it holds"
            found.append(Objection(("delay",), message, "Remove it."))
        if settings.profiler_args:
            found.append(Objection(("profiler-args",), f"{self.name} is started without a command line", "Remove it."))
        return found

    def allows_load(self, settings: Settings) -> bool:
        """What a server holds under its load includes what it took as it started."""
        return True

    def peak_memory(self, facts: Facts) -> int | None:
        """It lives in the program's process, and has noted what it takes there."""
        return max(0, (facts.peak_memory or 0) - 1024 * int(facts.noted.get("profiler-memory", 0))) or None

    def findings(self, settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
        resident = self.peak_memory(facts) or 0
        if not settings.has_ranks and resident > 2 * profile.total + _USUAL_REST:
            message = f"The profile explains {profile.total / 1e6:.0f} MB of the {resident / 1e6:.0f} MB at the peak."
            yield Finding("unseen-memory", message, self.why_unseen)
