"""What is valid in an experiment, but likely to be regretted."""

from collections.abc import Iterable, Iterator

from pipeline.errors import Problem
from pipeline.experiment.case import Objection, Settings
from pipeline.experiment.loader import Experiment
from pipeline.plan.profilers import notes

_ENOUGH_REPETITIONS = 5


def advise(experiment: Experiment) -> list[Problem]:
    secrets = experiment.extraction.places
    found = list(dict.fromkeys(one for case in experiment.cases for one in _advice(case.settings, secrets)))
    for axis, values in experiment.axes.items():
        if len(values) == 1 and ", " in values[0]:
            found.append(
                Objection(("matrix", axis), f"{axis} has this one value", f"For several, write [{values[0]}].")
            )
    return [Problem(experiment.position(one.key), one.message, one.fix) for one in found]


def _advice(settings: Settings, secrets: Iterable[tuple[str, ...]]) -> Iterator[Objection]:
    if settings.compare.fail_above is not None:
        if settings.rounds[-1] < _ENOUGH_REPETITIONS:
            how = "give no verdict" if settings.repeat == 1 else "rarely decide a gate"
            fix = f"Write `repeat: {_ENOUGH_REPETITIONS}` or more."
            yield Objection(("compare", "fail-above"), f"{settings.rounds[-1]} repetition(s) {how}", fix)
        if settings.duration and None in settings.compare.metrics:
            message = "runs that `duration` cuts give no verdict on time"
            yield Objection(("duration",), message, "Let the program end, or gate on `compare.metric`.")
    for key in secrets:
        fix = "No result keeps it, but whoever reads this can. Set a variable on the machine, and write $NAME here."
        yield Objection(key, f"{key[-1]} holds what looks like a secret", fix)
    if settings.card is not None and not settings.duration:
        message = "a collection on a card has no `duration`, and such collections are known to hang"
        yield Objection(("target",), message, "Add one, such as `duration: 1m`.")
    yield from (Objection(("knobs" if settings.knobs else "analysis",), note, "") for note in notes(settings))
