"""`check --bundle`: what support will ask for, in one archive, without secrets."""

import json
import platform
import zipfile
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from pipeline.experiment.secrets import redact
from pipeline.jobs.survey import survey
from pipeline.plan.profilers import candidates
from pipeline.profilers.registry import PROFILERS
from pipeline.steps.opening import Opening
from pipeline.steps.trial import trial_script

# Not the program's own output, nor raw data: both can hold anything.
_OF_AN_ATTEMPT = "run.json", "facts", "profiler.log", "export.log", "slurm.log"
_MOST_ATTEMPTS = 20


def write_bundle(opening: Opening) -> Path:
    session, experiment = opening.session, opening.plan.experiment
    versions = {name: version(name) for name in ("perfplan", "pydantic", "fabric", "paramiko", "invoke", "py-spy")}
    texts = {
        "controller.json": json.dumps({"system": platform.platform(), "python": platform.python_version(), **versions}),
        "experiment.yaml": experiment.resolved_yaml(experiment.path.parent),
        "obstacles.txt": "\n\n".join(map(str, session.errors)),
    }
    first_cases = {case.settings.machine: case for case in reversed(opening.picked)}

    def ask(name: str) -> dict[str, str]:
        case = first_cases[name]
        names = [one for one in candidates(case.settings) if PROFILERS[one].trial(case.settings)]
        scripts = {
            f"support-{place}": trial_script(case, opening.folder, one, anywhere=True)
            for place, one in enumerate(names)
        }
        found = survey(session.machine(case.settings), "", scripts, ())
        logs = {f"{names[place]}.txt": "\n".join(probe.all("log")) for place, probe in found.cases.items()}
        return {"machine.txt": "\n".join(" ".join(line) for line in found.machine.lines), **logs}

    for name, files in session.on_each(first_cases, ask).items():
        texts |= {f"machines/{name.replace(':', '_')}/{file}": text for file, text in files.items()}
    if result := opening.latest:
        troubled = sorted(result.attempts, key=lambda attempt: result.attempts[attempt].summary.status == "ok")
        logs = (result.folder(attempt) / name for attempt in troubled[:_MOST_ATTEMPTS] for name in _OF_AN_ATTEMPT)
        texts |= {
            log.relative_to(result.path).as_posix(): log.read_text("utf-8", "replace") for log in logs if log.exists()
        }

    path = opening.series.path / f"support-{datetime.now():%Y%m%d-%H%M%S}.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, redact(text))
    return path
