"""Which profilers can serve a case."""

import re
from collections.abc import Iterator

from pipeline.errors import suggest
from pipeline.experiment.case import Objection, Settings
from pipeline.profilers.profiler import Profiler
from pipeline.profilers.registry import PROFILERS

_PYTHON = re.compile(r"(.*/)?(python[\d.]*t?|.*\.py)")


def candidates(settings: Settings, *, python_script: bool = False) -> list[str]:
    """The profilers that have the case's analysis and knobs, best first."""
    if settings.profiler != "auto":
        return [settings.profiler]
    names = _preferred(settings, python_script)
    fitting = [name for name in names if not any(_objections_of(PROFILERS[name], settings))]
    # A Python program never falls back to a profile of its interpreter.
    return ["py-spy"] if "py-spy" in fitting else fitting


def objections(settings: Settings) -> list[Objection]:
    if settings.profiler not in ("auto", *PROFILERS):
        message = f'"{settings.profiler}" is not a profiler'
        return [Objection(("profiler",), message, suggest(settings.profiler, ["auto", *PROFILERS]))]
    names = _preferred(settings, False) if settings.profiler == "auto" else [settings.profiler]
    by_profiler = (list(_objections_of(PROFILERS[name], settings)) for name in names)
    return min(by_profiler, key=lambda found: (any(one.key == ("analysis",) for one in found), len(found)))


def _preferred(settings: Settings, python_script: bool) -> list[str]:
    # A case with other mistakes may lack its command.
    command = settings.command or ("python",)
    return ["py-spy", "perf"] if python_script or _PYTHON.fullmatch(command[0]) else ["perf"]


def _objections_of(profiler: Profiler, settings: Settings) -> Iterator[Objection]:
    known = profiler.analyses.get(settings.analysis)
    if known is None:
        message = f'{profiler.name} has no analysis "{settings.analysis}"'
        yield Objection(("analysis",), message, suggest(settings.analysis, profiler.analyses))
    elif known:
        for name, text in settings.knobs.items():
            if name not in known:
                message = f"{settings.analysis} under {profiler.name} has no such knob"
                yield Objection(("knobs", name), message, suggest(name, known), at_key=True)
            elif expected := known[name].expected(text):
                yield Objection(("knobs", name), f'"{text}" is not {expected}', known[name].meaning)
