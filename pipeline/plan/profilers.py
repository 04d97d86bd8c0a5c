"""Which profilers can serve a case."""

import re

from pipeline.errors import suggest
from pipeline.experiment.case import Objection, Settings
from pipeline.profilers.registry import PROFILERS

_PYTHON = re.compile(r"(.*/)?(python[\d.]*t?|.*\.py)")
_verdicts: dict[object, tuple[list[str], list[Objection]]] = {}


def candidates(settings: Settings, *, python: bool | None = None) -> list[str]:
    """The profilers that have the case's analysis and knobs, best first.

    Only the machine knows whether the program is Python. Until it has said so, the name is the best guess.
    """
    return _verdict(settings, python)[0]


def objections(settings: Settings) -> list[Objection]:
    return _verdict(settings, None)[1]


def notes(settings: Settings) -> list[str]:
    """What passes, but deserves a word. With a choice of profilers, `check` says it for the chosen one."""
    names = candidates(settings)
    return PROFILERS[names[0]].notes(settings) if len(names) == 1 else []


def _verdict(settings: Settings, python: bool | None) -> tuple[list[str], list[Objection]]:
    if python is None:
        # A case with other mistakes may lack its command.
        python = bool(_PYTHON.fullmatch(settings.command[0] if settings.command else settings.attach or "python"))
    attach = settings.attach and settings.attach == "system"
    key = settings.profiler, settings.analysis, tuple(settings.knobs.items()), settings.target, attach, python
    if key not in _verdicts:
        _verdicts[key] = _judge(settings, python)
    return _verdicts[key]


def _judge(settings: Settings, python: bool) -> tuple[list[str], list[Objection]]:
    if settings.profiler not in ("auto", *PROFILERS):
        message = f'"{settings.profiler}" is not a profiler'
        return [], [Objection(("profiler",), message, suggest(settings.profiler, ["auto", *PROFILERS]))]
    if settings.profiler != "auto":
        names = [settings.profiler]
    else:
        names = ["vtune"] if settings.card is not None else [*["py-spy"] * python, "vtune", "perf"]
    against = {name: PROFILERS[name].objections(settings) for name in names}
    # VTune lets unlisted names pass, but not those that another profiler lists, or nearly.
    meant_for_other = any(PROFILERS[name].resembles(settings) for name in names if name != "vtune")
    if "vtune" in names and meant_for_other and PROFILERS["vtune"].unlisted(settings):
        del against["vtune"]
    fitting = [name for name in against if not against[name]]
    if fitting:
        # A Python program never falls back to a profile of its interpreter.
        return ["py-spy"] if "py-spy" in fitting else fitting, []
    return [], min(
        reversed(against.values()), key=lambda found: (any(one.key == ("analysis",) for one in found), len(found))
    )
