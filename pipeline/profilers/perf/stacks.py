"""Finds stacks that don't reach the start of their thread, and the setting that would mend them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pipeline.profile.findings import Finding
from pipeline.profile.model import GENERATED, KERNEL, NOT_SAMPLED, RUNNING, UNKNOWN, Frame, Function, Profile
from pipeline.profilers.messages.sysctl import sysctl_advice
from pipeline.store.facts import Facts

USUAL_COPY, LARGEST_COPY = 8192, 65528
MOST_FRAMES = 8000
"""About as many as fit in a sample."""

_ROOTS = re.compile(
    r"_start|_?_libc_start.*|main|MAIN__|_*clone3?|start_thread|_dl_start.*"
    r"|runtime\.(goexit|mstart|mcall|morestack|systemstack|rt0_go).*|thread_native_entry|JavaMain|node::Start"
)
_LIBC = "libc.", "libc-"
_MORE_FRAMES = sysctl_advice("kernel.perf_event_max_stack", MOST_FRAMES)
_NO_STACKS = "`call-graph: none` gives the self times alone."


def copied_bytes(call_graph: str) -> int:
    """How much of the stack each sample takes along."""
    kind, _, size = call_graph.partition(",")
    return (int(size) if size.isdigit() else USUAL_COPY) if kind == "dwarf" else 0


def broken_stacks(profile: Profile, call_graph: str, facts: Facts) -> Iterator[Finding]:
    if not call_graph.startswith(("dwarf", "fp")):
        return
    frames, stacks = list(profile.frames), list(profile.call_stacks)
    roots = {at for at, frame in enumerate(frames) if _ROOTS.fullmatch(frame.function.name)}
    fixes: dict[str, float] = defaultdict(float)
    total = 0.0
    for index, weight in profile.stack_weights([RUNNING]).items():
        first = frames[stacks[index][0]].function
        total += weight * (first != NOT_SAMPLED)
        if roots.isdisjoint(stacks[index]) and not _is_start(first, has_callees=len(stacks[index]) > 1):
            stack = [frames[at] for at in stacks[index] if not frames[at].inlined]
            fix = _fix_dwarf(stack, call_graph, facts) if copied_bytes(call_graph) else _fix_fp(stack, facts)
            fixes[fix] += weight
    if total and (share := sum(fixes.values()) / total) >= 0.1:
        message = (
            f"{share:.0%} of the stacks don't reach their start, so callers' totals are too low. Self times are right."
        )
        yield Finding("broken-stacks", message, max(fixes, key=fixes.__getitem__))


def _is_start(root: Function, *, has_callees: bool) -> bool:
    from_library = has_callees and root.name == UNKNOWN and root.module.startswith((*_LIBC, "libpthread"))
    return from_library or root.module.startswith("ld-") or root.module == KERNEL or root == NOT_SAMPLED


def _fix_fp(stack: list[Frame], facts: Facts) -> str:
    limit, runtime = _frame_limit(facts), facts.chosen.get("runtime")
    known = [frame.function.module for frame in stack if frame.function.module != UNKNOWN]
    # A register that holds no frame pointer can lead in a circle, through addresses that are no code.
    if len(known) >= limit:
        cause = f"The kernel follows at most {limit} frames (kernel.perf_event_max_stack)."
        if limit >= MOST_FRAMES:
            return f"{cause} No sample has room for more. {_NO_STACKS}"
        fix = f"{cause} Add {_MORE_FRAMES}."
        return fix if runtime else f"{fix} Or, without root, use `call-graph: dwarf,{LARGEST_COPY}`."
    module = next(iter(known), "The code")
    if module == GENERATED:
        return "The generated code has no frame pointers. Java needs -XX:+PreserveFramePointer."
    if runtime:
        cause = f"{module} has no frame pointers, and dwarf can't unwind the code of {runtime}."
        return f"{cause} Only a build of it with -fno-omit-frame-pointer shows its callers."
    return f"{module} has no frame pointers. Use `call-graph: dwarf`, or build it with -fno-omit-frame-pointer."


def _fix_dwarf(stack: list[Frame], call_graph: str, facts: Facts) -> str:
    root = next((frame.function for frame in stack if frame.function.module != UNKNOWN), stack[0].function)
    if runtime := facts.chosen.get("runtime"):
        return f"dwarf can't unwind the code of {runtime}. Use `call-graph: fp`."
    if root.file.endswith(".go") or root.name.startswith(("runtime.", "main.")):
        return "dwarf can't unwind the code of Go. Use `call-graph: fp`."
    if root.module == GENERATED or root.name.startswith("Builtins_"):
        return "dwarf can't unwind generated code. Use `call-graph: fp`."
    if "no-unwind-table" in facts.noted:
        return "The program has no index of its unwind tables, as static ones don't. Link it with -Wl,--eh-frame-hdr."
    if root.module.startswith(_LIBC):
        return "perf can't unwind libc here. Try a newer perf, or name the program itself in `command`, and no script."
    size = copied_bytes(call_graph)
    cause = f"perf copies {round(size / 1024)} KB of a stack, and deep calls or large local variables take more."
    by_pointers = "with -fno-omit-frame-pointer and use `call-graph: fp`"
    if len(stack) >= _frame_limit(facts):
        by_pointers += f", with {_MORE_FRAMES}"
    if size == LARGEST_COPY:
        return f"{cause} No copy is larger, and each ends at a page that was never used. Build {by_pointers}."
    fix = f"{cause} Use `call-graph: dwarf,{LARGEST_COPY}`."
    # The kernel's copy ends at the first page that is not in memory.
    return fix if stack[1:] else f"{fix} If a large array is partly unused, build {by_pointers}."


def _frame_limit(facts: Facts) -> int:
    return int(facts.noted.get("max-stack") or 127)
