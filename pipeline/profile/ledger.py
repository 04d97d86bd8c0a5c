"""Makes a profile account for all of the program's CPU time."""

from pipeline.profile.model import NOT_SAMPLED, RUNNING, Labels, Profile

_MOST_OVERCOUNT = 1.25


def close_ledger(profile: Profile, elapsed: float | None, cpu_time: float | None) -> None:
    """Afterwards the functions and [not sampled] add up to the CPU time, if that is known.

    Samples that add up to a little more than the kernel accounted are scaled down. Far more means that the kernel's
    figure misses a process that nobody waited for.
    """
    profile.elapsed = elapsed
    if not cpu_time or profile.unit != "seconds" or not (sampled := sum(profile.values.get(RUNNING, {}).values())):
        return
    if sampled < cpu_time:
        profile.add([NOT_SAMPLED], cpu_time - sampled, Labels(NOT_SAMPLED.name))
    elif sampled < _MOST_OVERCOUNT * cpu_time + 0.02:
        profile.values[RUNNING] = {one: value * cpu_time / sampled for one, value in profile.values[RUNNING].items()}
        profile.instructions = {one: value * cpu_time / sampled for one, value in profile.instructions.items()}
    profile.cpu_time = sum(profile.values[RUNNING].values())
