"""What can be wrong with a profile of perf's in particular."""

import re
from collections.abc import Iterator

from pipeline.experiment.case import Settings
from pipeline.profile.findings import Finding
from pipeline.profile.model import KERNEL, UNKNOWN, Profile, Stack
from pipeline.store.facts import Facts

_ROOTS = re.compile(r"_start|_?_libc_start.*|main|MAIN__|_*clone3?|start_thread|_dl_start.*|runtime\.(goexit|mstart).*")


def is_user_only(facts: Facts) -> bool:
    return "--all-user" in facts.noted.get("options", "")


def hidden_kernel(settings: Settings, facts: Facts, profile: Profile) -> Iterator[Finding]:
    if (
        not facts.cpu_time
        or settings.delay
        or settings.has_ranks
        or profile.unit != "seconds"
        or not is_user_only(facts)
    ):
        return
    if facts.system_time > 0.04 and (share := facts.system_time / facts.cpu_time) >= 0.25:
        message = f"{share:.0%} of the program's CPU time was in the kernel, which this user may not sample."
        fix = "Add `setup: {sysctl: {kernel.perf_event_paranoid: 1}}`, or measure as root."
        yield Finding("kernel-time-hidden", message, fix, "invalid" if share > 0.9 else "ok")


def broken_stacks(profile: Profile, call_graph: str) -> Iterator[Finding]:
    running = profile.running_stacks()
    if call_graph not in ("dwarf", "fp") or not running:
        return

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
