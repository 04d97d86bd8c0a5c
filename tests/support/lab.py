"""A folder with an experiment in it, and perfplan run there as a user runs it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import yaml

from tests.support.forking import Forked, can_fork
from tests.support.needs import need

PROGRAMS = Path(__file__).parents[1] / "programs"
PERFPLAN = str(Path(sys.executable).with_name("perfplan"))
FILE = "trial.yaml"


@dataclass
class Place:
    """Where the experiments of a test measure. Every place sees the lab's folder under the same path."""

    settings: dict = field(default_factory=dict)
    options: list = field(default_factory=list)
    environment: dict = field(default_factory=dict)
    prefix: list = field(default_factory=list)


@dataclass
class Outcome:
    status: int
    output: str
    document: dict | None
    is_alone: bool = False

    @property
    def runs(self):
        return self.document["runs"]

    @property
    def statuses(self):
        return [run["status"] for run in self.runs]

    @property
    def codes(self):
        """Without `noisy` if other tests run beside this one, since they cause it."""
        codes = (finding["code"] for run in self.runs for finding in run["findings"])
        return [code for code in codes if self.is_alone or code != "noisy"]

    @property
    def result(self):
        return Path(self.document["path"]).name


def wait_until(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
    return answer


def _restore_signals():
    """A shell ignores these in what it starts in the background."""
    for number in signal.SIGINT, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)


class Lab:
    def __init__(self, folder, place, *, is_alone=False):
        self.root, self.place, self.is_alone = folder, place, is_alone
        self.folder = folder / "my lab"
        self.scratch = folder / "scratch space"
        for shared in self.root, self.folder, self.scratch:
            shared.mkdir(exist_ok=True)
            shared.chmod(0o777)
        self.environment = os.environ | {"PERFPLAN_RUNTIME_DIR": str(self.root / "locks")} | place.environment
        self.controllers = []

    def write(self, name, text, mode=0o666):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def script(self, name, text):
        return self.write(name, f"#!/bin/sh\n{text}\n", 0o777)

    def program(self, name):
        return Path(shutil.copy(PROGRAMS / name, self.folder))

    def compile(self, source, *flags, output="app", compiler="cc"):
        subprocess.run([need(compiler), "-O2", "-g", PROGRAMS / source, "-o", self.folder / output, *flags], check=True)

    def experiment(self, file=FILE, **keys):
        """`profiler` is none unless given, and the program starts in the lab unless there are `files`."""
        defaults = {"profiler": "none", "scratch": str(self.scratch), **self.place.settings}
        if "files" not in keys:
            defaults["workdir"] = str(self.folder)
        document = defaults | {key.replace("_", "-"): value for key, value in keys.items()}
        self.write(file, yaml.safe_dump(document, allow_unicode=True, sort_keys=False))

    def start(self, task="run", *options, path=FILE):
        return self._spawn([task, path, "--json", *self.place.options, *options])

    def call(self, *arguments):
        """perfplan with just these arguments, as `subprocess.run` gives it."""
        controller = self._spawn(arguments)
        stdout, stderr = controller.communicate()
        return subprocess.CompletedProcess(controller.args, controller.returncode, stdout, stderr)

    def _spawn(self, arguments):
        if not self.place.prefix and can_fork(self.environment):
            controller = Forked([PERFPLAN, *arguments], self.folder, self.environment)
        else:
            controller = subprocess.Popen(
                [*self.place.prefix, PERFPLAN, *arguments],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                preexec_fn=_restore_signals,
            )
        self.controllers.append(controller)
        return controller

    def finish(self, controller, status=0):
        document, output = controller.communicate()
        assert "Traceback" not in output, output
        assert status in (None, controller.returncode), output
        return Outcome(controller.returncode, output, json.loads(document) if document else None, self.is_alone)

    def do(self, task="run", *options, path=FILE, status=0):
        return self.finish(self.start(task, *options, path=path), status)

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def result(self, number=1):
        return self.folder / "results" / "trial" / f"{number:03}"

    def scratch_files(self):
        return [path for path in self.scratch.rglob("*") if not path.is_dir()]

    def processes(self, *further_folders, having=""):
        """Those of this lab's jobs, known by their folder, with that text in their command. Controllers don't count."""
        ours = []
        for process in psutil.process_iter(["cwd", "cmdline", "status"]):
            command = " ".join(process.info["cmdline"] or [])
            is_controller = process.pid in [controller.pid for controller in self.controllers]
            is_ours = any(
                f"{folder}/" in f"{process.info['cwd']} {command}" for folder in (self.root, *further_folders)
            )
            if is_ours and having in command and not is_controller and process.info["status"] != psutil.STATUS_ZOMBIE:
                ours.append(process)
        return ours

    def survivors(self):
        """The processes that are still there after five seconds. A shell that has answered may be about to end."""
        with suppress(AssertionError):
            wait_until(lambda: not self.processes(), seconds=5)
        return self.processes()

    def job(self):
        [runner] = self.scratch.rglob("runner")
        return psutil.Process(int(runner.read_text().split(":")[0]))

    def close(self, *further_folders):
        for controller in self.controllers:
            controller.kill()
            controller.communicate()
        for process in self.processes(*further_folders):
            with suppress(psutil.NoSuchProcess):
                process.kill()
