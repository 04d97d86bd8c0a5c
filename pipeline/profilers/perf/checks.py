"""What can be wrong with a profile of perf's in particular."""

from collections.abc import Iterator

from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import Profile
from pipeline.profilers.messages.sysctl import sysctl_advice
from pipeline.store.facts import Facts


def is_user_only(facts: Facts) -> bool:
    return "--all-user" in facts.noted.get("options", "")


def hidden_kernel(settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
    is_whole_run = not settings.delay and not settings.has_ranks
    if not facts.cpu_time or not is_whole_run or profile.unit != "seconds" or not is_user_only(facts):
        return
    if facts.system_time > 0.04 and (share := facts.system_time / facts.cpu_time) >= 0.25:
        message = f"{share:.0%} of the program's CPU time was in the kernel, which this user may not sample."
        fix = f"Measure as root, or add {sysctl_advice('kernel.perf_event_paranoid', 1)}."
        yield Finding("kernel-time-hidden", message, fix, "invalid" if share > 0.9 else "ok")
