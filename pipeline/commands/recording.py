"""`record`: a command line becomes an experiment that has no file, and is measured."""

import os
import re
import stat
import subprocess
from dataclasses import replace
from itertools import count
from pathlib import Path

import yaml

from pipeline import shell
from pipeline.engine.active import ActiveResult
from pipeline.engine.opening import start_next
from pipeline.engine.running import complete
from pipeline.engine.selector import ResultSelector
from pipeline.engine.subject import Subject
from pipeline.errors import UsageError
from pipeline.experiment.launchers import name_after
from pipeline.experiment.loader import Experiment
from pipeline.plan.plan import load_experiment
from pipeline.store.result import Unreadable
from pipeline.store.series import Series
from pipeline.work.session import Session


def subject_for(session: Session, words: list[str]) -> Subject:
    """The experiment that starts exactly these words here, on the command's own input."""
    if not words:
        raise UsageError("record needs a command.", "Write it after two dashes: record -- ./app args")
    if any(re.search("[\ud800-\udfff]", word) for word in words):
        raise UsageError("An argument is not UTF-8, which an experiment can't hold.", "Pass it from a script.")
    request = session.request
    # A crash must not start the user's command a second time.
    text = _entry("command", _exactly(words)) + "control-run: false\n"
    root = request.results or Path("results")
    nearest = next(folder for folder in (root, *root.absolute().parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"{nearest} is no folder that you can write to.", "Name one for the result: --results DIR")
    path = Path(_free_name(name_after(words), root))
    experiment = load_experiment(path, request.overrides, text)
    is_here = all(case.settings.machine == "local" and not case.settings.slurm for case in experiment.cases)
    if any(case.settings.stdin for case in experiment.cases):
        pass
    elif is_here and (file := _input_file()):
        experiment = load_experiment(path, request.overrides, text + _entry("stdin", shell.escape(file)))
    elif is_here and has_one_run(experiment):
        session.request = replace(request, stdin=_live_input(session))
    elif _input_file() or stat.S_ISFIFO(os.fstat(0).st_mode):
        session.progress.note("note: the program does not get this input. Name a file with --set stdin=FILE")
    return Subject(experiment, Series.at(root / path))


def record(session: Session, subject: Subject) -> ActiveResult:
    session.request = replace(session.request, fresh=True)
    selector = ResultSelector(session, subject, tracks_files=not has_one_run(subject.experiment))
    # A recording goes on from no other. It only brings home what one has left on a machine.
    if selector.latest and not selector.latest.record.machines_in_use:
        selector.latest = None
    selector.compare()
    return complete(selector, start_next(selector, []))


def has_one_run(experiment: Experiment) -> bool:
    return sum(case.settings.rounds[-1] + case.settings.warmup for case in experiment.cases) == 1


def _exactly(words: list[str]) -> str | list[str]:
    """Only in a string can quotes keep a leading tilde."""
    if any(word == "~" or word.startswith("~/") for word in words):
        return shell.escape(shell.join(words))
    return list(map(shell.escape, words))


def _entry(key: str, value: str | list[str]) -> str:
    """In quotes, no word is taken for a shell's operator."""
    quoted = yaml.safe_dump(value, default_style="'", default_flow_style=True, width=2**30)
    return f"{key}: {quoted}"


def _free_name(name: str, root: Path) -> str:
    """A recording must not pass for the latest result of an experiment, nor land in a folder of the user's."""

    def is_free(name: str) -> bool:
        series = Series.at(root / name)
        if any(Path(name + suffix).exists() for suffix in (".yaml", ".yml")):
            return False
        try:
            latest = series.latest()
            return not os.path.lexists(series.path) or (series.marker.exists() and not (latest and latest.record.file))
        except Unreadable:
            return False

    names = (name + "-recorded" * (number > 0) + f"-{number}" * (number > 1) for number in count())
    return next(filter(is_free, names))


def _input_file() -> str:
    """The file behind `< FILE`, if none of it has been read."""
    path = Path(os.path.realpath("/proc/self/fd/0"))
    if not os.path.isfile(path) or os.lseek(0, 0, os.SEEK_CUR):  # noqa: PTH113 (Path.is_file raises in a folder that can't be entered)
        return ""
    return f"./{path.relative_to(Path.cwd())}" if path.is_relative_to(Path.cwd()) else str(path)


def _live_input(session: Session) -> str:
    """A path at which the job, which is no child of ours, can open our standard input."""
    own = Path(f"/proc/{os.getpid()}/fd")
    if not own.exists():
        return ""
    is_stream = stat.S_ISCHR(os.fstat(0).st_mode) or str((own / "0").readlink()).startswith("pipe:")
    if is_stream and os.access(own / "0", os.R_OK):
        return str(own / "0")
    # A socket, or another user's pipe, can't be opened again.
    relay = session.resources.enter_context(subprocess.Popen(["cat"], stdout=subprocess.PIPE))
    session.resources.callback(relay.kill)
    assert relay.stdout
    return str(own / str(relay.stdout.fileno()))
