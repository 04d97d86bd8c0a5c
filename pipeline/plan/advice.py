"""What is valid in an experiment, but likely to be regretted."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline import shell
from pipeline.errors import Problem
from pipeline.experiment.case import Objection, Settings
from pipeline.experiment.loader import Experiment
from pipeline.experiment.secrets import SECRET_NAME, SECRET_VALUE
from pipeline.plan.profilers import notes

_ENOUGH_REPETITIONS = 5


def advise(experiment: Experiment) -> list[Problem]:
    found = list(dict.fromkeys(one for case in experiment.cases for one in _advice(case.settings)))
    for axis, values in experiment.axes.items():
        if len(values) == 1 and ", " in values[0]:
            found.append(
                Objection(("matrix", axis), f"{axis} has this one value", f"For several, write [{values[0]}].")
            )
    problems = []
    for one in found:
        at = experiment.position(one.key)
        # Annotations and logs are public.
        shown = replace(at, source_line=f"{at.source_line[: at.column - 1]}...") if one.key[0] == "environment" else at
        problems.append(Problem(shown, one.message, one.fix))
    return problems


def _advice(settings: Settings) -> Iterator[Objection]:
    if settings.compare.fail_above is not None:
        if settings.repeat < _ENOUGH_REPETITIONS:
            how = "give no verdict" if settings.repeat == 1 else "rarely decide a gate"
            fix = f"Write `repeat: {_ENOUGH_REPETITIONS}` or more."
            yield Objection(("compare", "fail-above"), f"{settings.repeat} repetition(s) {how}", fix)
        if settings.duration and not settings.compare.metric:
            message = "runs that `duration` cuts give no verdict on time"
            yield Objection(("duration",), message, "Let the program end, or gate on `compare.metric`.")
    for name, word in settings.environment.items():
        is_typed = len(word) > 5 and not shell.variables(word) and not word.startswith("/") and not word.isdigit()
        if SECRET_VALUE.search(word) or (SECRET_NAME.search(name) and is_typed):
            fix = f"It would be stored in every result. Set it on the machine, and write `{name}: ${name}`."
            yield Objection(("environment", name), f"{name} looks like a secret", fix)
    if settings.card is not None and not settings.duration:
        message = "a collection on a card has no `duration`, and such collections are known to hang"
        yield Objection(("target",), message, "Add one, such as `duration: 1m`.")
    yield from (Objection(("knobs" if settings.knobs else "analysis",), note, "") for note in notes(settings))
