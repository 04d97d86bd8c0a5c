"""Which profilers can serve a case."""

import re

from pipeline.errors import suggest
from pipeline.experiment.case import Objection, Settings
from pipeline.experiment.launchers import is_installed
from pipeline.profilers.registry import PROFILERS

_PYTHON = re.compile(r"(.*/)?(python[\d.]*t?|.*\.py)")
_STARTERS = {name for profiler in PROFILERS.values() if profiler.starts_program for name in profiler.executables}
_verdicts: dict[object, tuple[list[str], list[Objection]]] = {}


def candidates(settings: Settings, *, python: bool | None = None) -> list[str]:
    """The profilers that have the case's analysis and knobs, best first.

    Only the machine knows whether the program is Python. Until it has said so, the name is the best guess.
    """
    return _verdict(settings, python)[0]


def objections(settings: Settings) -> list[Objection]:
    if settings.program_name in _STARTERS and is_installed(settings.command[0]):
        fix = "Write only your program. perfplan starts the profiler, always on the host."
        return [Objection(("command",), "this would profile the profiler", fix)]
    return _verdict(settings, None)[1]


def notes(settings: Settings) -> list[str]:
    """What passes, but deserves a word. With a choice of profilers, `check` says it for the chosen one."""
    names = candidates(settings)
    return PROFILERS[names[0]].notes(settings) if len(names) == 1 else []


def misfit(settings: Settings, *, python: bool | None = None) -> Objection | None:
    """Why the usual profiler can't serve a case that is left to one that does not list its analysis or knobs either."""
    python = _looks_like_python(settings) if python is None else python
    names = candidates(settings, python=python)
    if settings.profiler != "auto" or not all(PROFILERS[name].unlisted(settings) for name in names):
        return None
    usual = (one for one in PROFILERS.values() if one.applies(settings, python=python) and not one.accepts_unlisted)
    return next((objection for profiler in usual for objection in profiler.objections(settings)), None)


def _looks_like_python(settings: Settings) -> bool:
    # A case with other mistakes may lack its command.
    program, *arguments = settings.command or [settings.attach or "python"]
    # An installed program may be a wrapper, such as `uv run` or `timeout`.
    return any(map(_PYTHON.fullmatch, [program, *arguments] if is_installed(program) else [program]))


def _verdict(settings: Settings, python: bool | None) -> tuple[list[str], list[Objection]]:
    if python is None:
        python = _looks_like_python(settings)
    attach = settings.attach and settings.attach == "system"
    key: tuple[object, ...] = settings.profiler, settings.analysis, tuple(settings.knobs.items()), settings.target
    key += attach, python, bool(settings.region), bool(settings.load), bool(settings.delay), settings.profiler_args
    if key not in _verdicts:
        _verdicts[key] = _judge(settings, python)
    return _verdicts[key]


def _lacks_window(name: str, settings: Settings) -> list[Objection]:
    allowed = {"region": PROFILERS[name].has_window(settings), "load": PROFILERS[name].allows_load(settings)}
    keys = [key for key in allowed if getattr(settings, key) and not allowed[key]]
    message = f"{settings.analysis} under {name} can't be cut to a part of the run"
    return [
        Objection((key,), message, "Remove it, or choose another profiler or analysis.", at_key=True) for key in keys
    ]


def _judge(settings: Settings, python: bool) -> tuple[list[str], list[Objection]]:
    if settings.profiler not in ("auto", *PROFILERS):
        message = f'"{settings.profiler}" is not a profiler'
        return [], [Objection(("profiler",), message, suggest(settings.profiler, ["auto", *PROFILERS]))]
    if settings.profiler != "auto":
        names = [settings.profiler]
    else:
        names = [name for name, profiler in PROFILERS.items() if profiler.applies(settings, python=python)]
    against = {name: PROFILERS[name].objections(settings) + _lacks_window(name, settings) for name in names}
    # A profiler may let unlisted names pass, but not those that another one lists, or nearly.
    strict = [name for name in names if not PROFILERS[name].accepts_unlisted]
    if any(PROFILERS[name].resembles(settings) for name in strict):
        against = {
            name: found for name, found in against.items() if name in strict or not PROFILERS[name].unlisted(settings)
        }
    if fitting := [name for name in against if not against[name]]:
        return [name for name in fitting if PROFILERS[name].is_exclusive][:1] or fitting, []
    return [], min(
        reversed(against.values()), key=lambda found: (any(one.key == ("analysis",) for one in found), len(found))
    )
