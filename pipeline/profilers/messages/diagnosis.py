"""What a log says went wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

from pipeline.profilers.messages import loader, mpi, sysctl
from pipeline.profilers.messages.message import Message, Role, Severity
from pipeline.profilers.registry import PROFILERS

MESSAGES = (
    *(message for profiler in PROFILERS.values() for message in profiler.messages),
    *loader.MESSAGES,
    *mpi.MESSAGES,
    *sysctl.MESSAGES,
    *(message for profiler in PROFILERS.values() for message in profiler.vague_messages),
)
"""The first entry that matches a line claims it."""
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Diagnosis:
    severity: Severity
    code: str
    said: str
    cause: str
    fix: str


def diagnose(text: str) -> list[Diagnosis]:
    """The worst first, each told once, without the errors that follow from an earlier one."""
    roles: dict[tuple[str, Role], Diagnosis] = {}
    for message, diagnosis in recognise(text):
        roles.setdefault((diagnosis.cause, message.role), diagnosis)

    def fatal(*wanted: Role) -> list[Diagnosis]:
        return [one for (_, role), one in roles.items() if role in wanted and one.severity == "fatal"]

    warnings = [one for one in roles.values() if one.severity != "fatal"]
    if fatal(Role.CAUSE, Role.SYMPTOM, Role.VERDICT):
        errors = fatal(Role.CAUSE, Role.CLUE) or fatal(Role.SUSPECT, Role.SYMPTOM)[:1] or fatal(Role.VERDICT)[:1]
    else:
        errors = [replace(one, severity="data-losing", code="profiler-warning") for one in fatal(Role.SUSPECT)]
    return sorted(errors + warnings, key=lambda one: get_args(Severity).index(one.severity))


def recognise(text: str) -> Iterator[tuple[Message, Diagnosis]]:
    # The tool's words end a line that the program left open. Some patterns take a line's length squared.
    lines = dict.fromkeys(line[-_LONGEST_LINE:].strip() for line in text.splitlines())
    # One fast pass over the whole log for each entry leaves few to try on each line.
    text = "\n".join(lines)
    present = [(message, re.compile(message.pattern)) for message in MESSAGES if re.search(message.text, text)]
    for said in lines:
        for message, pattern in present:
            if match := pattern.search(said):
                parts = match.groups()[re.compile(message.lead).groups :]
                cause, fix = message.cause.format(*parts), message.fix.format(*parts)
                yield message, Diagnosis(message.severity, message.code, said, cause, fix)
                break
