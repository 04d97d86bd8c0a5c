"""The tiny collection of a probe program that comes before the first run."""

from collections.abc import Iterable, Mapping

from pipeline.experiment.sections import Setup
from pipeline.jobs.calls import CaseScript
from pipeline.jobs.case_script import case_script
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.store.record import PlannedCase

_ENDINGS = {
    "trial-ended-in-init": "It got no further than `init` and finding the profiler, on {}.",
    "trial-hung": "The trial collection hung, and was stopped after {} s.",
}


def alike_in_trial(cases: Iterable[PlannedCase], profilers: Mapping[int, str]) -> list[list[PlannedCase]]:
    """The cases that one trial answers for."""
    groups: dict[str, list[PlannedCase]] = {}
    for case in cases:
        name = profilers[case.number]
        if trial := PROFILERS[name].trial(case.settings):
            fields = {"analysis", "knobs", "target", "init", "profiler_args", "command", "attach", "setup"}
            groups.setdefault(name + trial.model_dump_json(include=fields), []).append(case)
    return list(groups.values())


def trial_script(case: PlannedCase, folder: str, profiler: str, *, anywhere: bool = False) -> CaseScript:
    """With `anywhere` it needs no work folder, and changes nothing."""
    settings = PROFILERS[profiler].trial(case.settings)
    assert settings
    if anywhere:
        settings = settings.model_copy(update={"files": (), "workdir": None, "setup": Setup()})
    if settings.command[:1] == ("awk",) and settings.init and not settings.runs_on_card:
        # The probe program is ours, whatever `init` does to the PATH.
        settings = settings.model_copy(update={"command": ("${pp_awk}", *settings.command[1:])})
    update = {"settings": settings, "contents": {} if anywhere else case.contents}
    return case_script(case.model_copy(update=update), folder, [profiler])


def explain_trial(case: PlannedCase, profiler: str, output: str) -> tuple[str, str]:
    """The obstacle and its fix."""
    from pipeline.profilers.messages.diagnosis import diagnose

    what = f"a trial collection with {profiler} failed"
    if cause := next((found for found in diagnose(output) if found.severity == "fatal"), None):
        return f"{what}. {cause.cause}\n    {cause.said}", cause.fix
    answer = Answer.parse(output)
    lines = [line for line in output.strip().splitlines() if line.partition(" ")[0] not in _ENDINGS]
    lines += (sentence.format(value) for key, sentence in _ENDINGS.items() for value in answer.all(key))
    errors = [line for line in lines if line.strip().lower().startswith("error")]
    said = "".join(f"\n    {line.strip()}" for line in errors[:2] or lines[-8:])
    if answer.all("trial-ended-in-init"):
        return f"{what}:{said}", f"`init` must succeed there. {PROFILERS[profiler].how_to_install} Or set `profiler`."
    return f"{what}:{said}", PROFILERS[profiler].trial_advice(case.settings, hung=bool(answer.all("trial-hung")))
