"""`check --bundle`: what support will ask for, in one archive.

Any text that the user or their program wrote may hold a secret, so none is copied. The bundle has numbers, our own
words, and the output of commands that were told nothing of the experiment.
"""

import json
import platform
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from pipeline.engine.selector import ResultSelector
from pipeline.experiment.case import Settings
from pipeline.jobs.survey import survey
from pipeline.plan.profilers import candidates
from pipeline.profilers.messages.diagnosis import recognise
from pipeline.profilers.registry import PROFILERS
from pipeline.protocol import Answer
from pipeline.steps.check.trial import trial_script
from pipeline.store.facts import read_log
from pipeline.store.result import Result

_LEFT_OUT = "(left out)"
_SETTINGS = {"ssh", "target", "delay", "duration", "timeout", "repeat", "warmup", "exit-codes", "control-run"}
_SETTINGS |= {"data-limit", "setup.driver", "setup.restart-mpss", "mpi.ranks", "mpi.profile"}
_SETTINGS |= {"slurm.time", "slurm.nodes", "slurm.exclusive", "slurm.parallel"}
_SECTIONS = "setup", "mpi", "slurm"
_OF_A_RUN = {"status", "profiler", "step", "started", "exit_code", "elapsed", "cpu_time", "clock", "cut", "samples"}
_OF_A_RUN |= {"peak_memory"}
_FACTS = {"phase", "options", "start", "end", "exit", "duration", "timeout", "hung", "ticks-start", "ticks-end"}
_FACTS |= {"profiler-exit", "profiler-crashed", "profiler-gave-up", "last-writes"}
_LOGS = "profiler.log", "export.log", "slurm.log"
_OBSTACLES = (
    "`init` failed|a variable is missing|the program has no folder to start in|was not found|is not executable"
    "|is missing or unreadable|which the loader does not find|is not on the (?:machine's |card's )?PATH"
    "|the scratch folder is not writable|is full|`sudo -n` is refused|Slurm refuses the request"
    r"|there is no Xeon Phi card|mic\d+ is not online|key login to mic\d+ fails|a trial collection with [a-z-]+ failed"
)
_MOST_CASES = _MOST_ATTEMPTS = 20


def write_bundle(selector: ResultSelector) -> Path:
    session = selector.session
    versions = {name: version(name) for name in ("perfplan", "pydantic", "fabric", "paramiko", "invoke")}
    cases = {f"case {case.number}": _safe_settings(case.settings) for case in selector.picked[:_MOST_CASES]}
    first_cases = {case.settings.machine: case for case in reversed(selector.picked)}

    def ask(name: str) -> dict[str, str]:
        case = first_cases[name]
        names = [one for one in candidates(case.settings) if PROFILERS[one].trial(case.settings)]
        scripts = {
            f"support-{place}": trial_script(case, selector.folder, one, anywhere=True)
            for place, one in enumerate(names)
        }
        found = survey(session.machine(case.settings), "", scripts, ())
        logs = {f"{names[place]}.txt": _safe_output(probe.all("log")) for place, probe in found.cases.items()}
        facts = "\n".join(" ".join(line) for line in found.machine.lines if line[0] != "inherited")
        return {"machine.txt": facts, **logs}

    machines = session.on_each(first_cases, ask)
    texts = {
        "controller.json": json.dumps({"system": platform.platform(), "python": platform.python_version(), **versions}),
        "settings.yaml": yaml.safe_dump(json.loads(json.dumps(cases)), sort_keys=False),
        "obstacles.txt": "\n\n".join(safe_obstacle(str(error)) for error in session.errors),
    }
    for name, files in machines.items():
        texts |= {f"machines/of-case-{first_cases[name].number}/{file}": text for file, text in files.items()}
    texts |= _safe_attempts(selector.latest) if selector.latest else ()

    path = selector.series.path / f"support-{datetime.now():%Y%m%d-%H%M%S}.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
    return path


def _safe_settings(settings: Settings) -> dict[str, Any]:
    """Keeps the values of the keys in `_SETTINGS`. Of any other key it tells only that it is set."""
    given = settings.model_dump(mode="json", exclude_defaults=True)
    for section in _SECTIONS:
        given |= {f"{section}.{key}": value for key, value in given.pop(section, {}).items()}
    safe = {key: value if key in _SETTINGS else _LEFT_OUT for key, value in given.items()}
    analyses = [PROFILERS[name].analyses.get(settings.analysis) for name in candidates(settings)]
    known = {name: knob for knobs in analyses for name, knob in (knobs or {}).items()}
    return safe | {
        "machine": "local" if settings.machine == "local" else "over SSH",
        "profiler": candidates(settings),
        "analysis": settings.analysis if any(knobs is not None for knobs in analyses) else _LEFT_OUT,
        "knobs": {
            name: text if (knob.choices or knob.bounds) and not knob.expected(text) else _LEFT_OUT
            for name, text in settings.knobs.items()
            if (knob := known.get(name))
        },
    }


def _safe_messages(log: str) -> str:
    """Each known message as the catalogue has it, without the words that fill it in."""
    messages = dict.fromkeys(message for message, _ in recognise(log))
    lines = [f"{one.severity}: {re.sub(r'{[0-9]*}', '...', one.cause)}\n    It matches: {one.text}" for one in messages]
    return "\n".join([*lines, f"({len(log.splitlines())} line(s) in all. Only known messages are listed.)"])


def _safe_output(lines: list[str]) -> str:
    """support.sh marks what its own commands print."""
    shown = [line.removeprefix("shown ") for line in lines if line.startswith("shown ")]
    return "\n".join([*shown, _safe_messages("\n".join(line for line in lines if not line.startswith("shown ")))])


def safe_obstacle(error: str) -> str:
    return "\n".join([*dict.fromkeys(re.findall(_OBSTACLES, error)), _safe_messages(error)])


def _safe_attempts(result: Result) -> Iterator[tuple[str, str]]:
    troubled = sorted(result.attempts, key=lambda attempt: result.attempts[attempt].summary.status == "ok")
    for attempt in troubled[:_MOST_ATTEMPTS]:
        folder, summary = result.folder(attempt), result.attempts[attempt].summary
        run = summary.model_dump(mode="json", include=_OF_A_RUN) | {"findings": [one.code for one in summary.findings]}
        facts = (f"{key} {value}\n" for key, value in Answer.parse(read_log(folder, "facts")).lines if key in _FACTS)
        yield f"runs/{attempt.name}/run.json", json.dumps(run, indent=2)
        yield f"runs/{attempt.name}/facts", "".join(facts)
        for name in _LOGS:
            if log := read_log(folder, name, last_bytes=1 << 20):
                yield f"runs/{attempt.name}/{name}", _safe_messages(log)
