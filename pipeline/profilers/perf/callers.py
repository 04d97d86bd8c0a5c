"""The stacks of a large recording, which `perf report` has added up. See `export_in_parts` in export.sh."""

import math
import re
from functools import cache

from pipeline.profile.model import KERNEL, UNKNOWN, Function, Labels, Profile, Stack
from pipeline.profilers.perf.output import from_common_root, module_name


def add_callers(profile: Profile, callers: str, modules: str) -> None:
    """Replaces the running functions of a profile with their whole stacks."""
    module_of, total = _read_modules(modules), profile.total
    scale = 1e9 if profile.unit == "seconds" else 1

    @cache
    def frame(text: str) -> Function:
        return Function(UNKNOWN if text.startswith("0x") else text, module_of.get(_key(text), UNKNOWN))

    profile.values = {}
    for head, *rows in (entry.strip("\n").split("\n") for entry in re.split(r"^ ", callers, flags=re.MULTILINE)[1:]):
        period, process, module = (cell.strip() for cell in head.split("\t")[:3])
        number, _, name = process.partition(":")
        thread, left = Labels(name, int(number)), int(period)
        for weight, _, chain in (row.partition(" ") for row in rows if row):
            *callers_of_leaf, leaf = map(frame, chain.split("\t"))
            stack: Stack = *callers_of_leaf, leaf if leaf.module == KERNEL else Function(leaf.name, module_name(module))
            profile.add(from_common_root(stack), int(weight) / scale, thread)
            left -= int(weight)
        if left:
            profile.add([Function(UNKNOWN, UNKNOWN)], left / scale, thread)
    if not math.isclose(profile.total, total, rel_tol=1e-6):
        raise ValueError("the stacks don't add up to the samples")


def _read_modules(text: str) -> dict[str, str]:
    """The hottest come first, and win where two modules have a function of one name."""
    modules: dict[str, str] = {}
    for *_, module, function in (row.split("\t") for row in text.splitlines() if row.count("\t") >= 2):
        kind, _, name = function.strip().partition(" ")
        # An address in no module gets the mark of the frame before it.
        in_kernel = kind == "[k]" and not re.match("0x(?!ffff)", name.strip())
        modules.setdefault(_key(name.strip()), KERNEL if in_kernel else module_name(module.strip()))
    return modules


def _key(name: str) -> str:
    """A frame without a name has its address in memory in one listing, and in its file in the other. Pages align."""
    return name[-3:] if name.startswith("0x") else name
