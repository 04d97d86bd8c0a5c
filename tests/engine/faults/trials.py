"""A scenario, a fault at a random moment, and the same command again. benchmarks/faults.py runs these at length."""

import json
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pipeline.store.checksums import damaged_files
from tests.engine.faults.scenarios import SCENARIOS
from tests.support.lab import Lab, wait_until

EDITS = "edit a file", "kill and edit"
LOCAL_FAULTS = "kill the controller", "kill the job", "Ctrl-C", "fill the disk", "damage a fetched file", *EDITS
LINK_FAULTS = "cut the link", "stall the link"
FAULTS = [(fault, "local") for fault in LOCAL_FAULTS]
FAULTS += [(fault, client) for fault in (*LOCAL_FAULTS, *LINK_FAULTS) for client in ("fabric", "openssh")]
# A loaded machine may spoil a recording with no fault of ours, and the run is then rightly measured again.
_FROM_LOAD = {"lost-samples", "no-samples", "unseen-time", "kernel-time-hidden"}


class Kind(NamedTuple):
    scenario: type
    fault: str
    way: str

    @classmethod
    def of(cls, seed):
        """The two lengths have no common factor, so the seeds go through all combinations."""
        return cls(SCENARIOS[seed % len(SCENARIOS)], *FAULTS[seed % len(FAULTS)])

    def __str__(self):
        return f"{self.scenario.__name__}, {self.fault}, {self.way}"


class Trial:
    def __init__(self, ground, seed):
        scenario, self.fault, self.way = Kind.of(seed)
        self.ground, self.scenario, self.random = ground, scenario(ground), random.Random(seed)
        root = Path(tempfile.mkdtemp(dir=ground.folder))
        place, self.relay = self.scenario.site.reach(self.way, root / "config")
        self.lab, self.small = Lab(root, place), ground.disk / root.name
        self.small.mkdir()
        self.small.chmod(0o777)
        self.lab.scratch, self.series = self.small / "scratch", self.small / "results" / scenario.series
        place.options += ["--results", str(self.small / "results")]
        self.outputs, self.struck = [], False

    def run(self):
        setting = self.scenario.site.setting()
        self.scenario.prepare(self.lab)
        controller = self.lab.start(*self.scenario.arguments)
        self._await_moment(controller)
        if controller.poll() is None:
            self.struck = True
            getattr(self, re.sub(r"\W", "_", self.fault.lower()))(controller)
        answer = self._finish(controller)
        (self.ground.disk / "ballast").unlink(missing_ok=True)
        # The repeat may find the job as it dies, or runs that a full disk spoilt: those wait for one more.
        while not self._is_finished(controller):
            assert len(self.outputs) < 4, "three repeats did not finish it"
            answer = self._finish(controller := self.lab.start(*self.scenario.arguments))
        self._check_results(answer)
        self._check_nothing_is_left(setting)

    def close(self):
        """The next trial gets a clean ground, even after a failure."""
        if self.relay:
            self.relay.close()
        self.scenario.kill_job(self.lab)
        self.lab.close(self.small)
        subprocess.run(["rm", "-rf", self.lab.root, self.small, self.ground.disk / "ballast", *self._in_lock_folder()])

    def _await_moment(self, controller):
        """It is counted from a run's start, which keeps its place under any load. Most happens between the jobs."""
        ends = list(accumulate(self.scenario.jobs))
        runs, began = self.random.choice([0, *ends, self.random.randrange(ends[-1])]), time.monotonic()
        for count in range(1, runs + 1):
            wait_until(lambda count=count: len(self._starts()) >= count or controller.poll() is not None, pause=0.01)
            if count == 1:
                self.ground.pace = time.monotonic() - began
        # Short waits are the likelier, so that few faults come after the end.
        share = self.random.random() ** (2 if runs else 1)
        with suppress(subprocess.TimeoutExpired):
            controller.wait(share * self.ground.pace)

    def _finish(self, controller):
        answer, output = controller.communicate(timeout=90)
        self.outputs.append(f"{output}[status {controller.returncode}]")
        # Python can't have its own handler before it has started.
        assert "Traceback" not in output or output.rstrip().endswith("KeyboardInterrupt")
        return json.loads(answer) if controller.returncode == 0 else None

    def kill_the_controller(self, controller):
        controller.kill()
        controller.wait()

    def ctrl_c(self, controller):
        controller.send_signal(signal.SIGINT)

    def kill_the_job(self, controller):
        self.scenario.kill_job(self.lab)

    def cut_the_link(self, controller):
        self.relay.cut()

    def stall_the_link(self, controller):
        self.relay.stall()

    def fill_the_disk(self, controller):
        with suppress(OSError), (self.ground.disk / "ballast").open("wb", buffering=0) as ballast:
            while ballast.write(bytes(1 << 16)):
                pass

    def damage_a_fetched_file(self, controller):
        """Any that has arrived, whole or in part, while its result is unfinished."""
        wait_until(lambda: self._fetched() or controller.poll() is not None, pause=0.005)
        time.sleep(self.random.uniform(0, 0.05))
        self.kill_the_controller(controller)
        if files := self._fetched():
            file = self.random.choice(sorted(files))
            data = bytearray(file.read_bytes())
            data[self.random.randrange(len(data))] ^= 1
            file.write_bytes(data)

    def edit_a_file(self, controller):
        shutil.move(self.lab.write("../version", "new\n"), self.lab.folder / "version")

    def kill_and_edit(self, controller):
        self.kill_the_controller(controller)
        self.edit_a_file(controller)

    def _results(self):
        return sorted(record.parent for record in self.series.glob("*/record.json"))

    def _is_finished(self, controller):
        return self.scenario.is_finished(next(reversed(self._results()), None), controller.returncode)

    def _fetched(self):
        with suppress(OSError):
            for result in self._results()[-1:]:
                if not _read(result / "record.json")["finished"]:
                    return [file for file in result.glob("*/*-*/*/**/*") if file.is_file() and file.stat().st_size]
        return []

    def _starts(self):
        return self.lab.lines("../started")

    def _check_results(self, answer):
        results = self._results()
        assert sorted(self.series.iterdir()) == [self.series / ".perfplan", *results]
        for result in results:
            assert len({run["stdout"].split()[1] for run in _good_runs(result)}) <= 1, f"{result} mixes two versions"
        runs = _good_runs(results[-1])
        assert _read(results[-1] / "summary.json")["status"] == "ok"
        assert not [file for run in runs for file in damaged_files(run["folder"])]
        self.scenario.check(runs, answer)
        assert len(set(self._starts())) == len(self._starts()), "an attempt was started twice"
        if self.fault not in EDITS:
            self._check_nothing_was_measured_twice(results)

    def _check_nothing_was_measured_twice(self, results):
        attempts = [_read(file)["summary"] for result in results for file in result.glob("runs/*/*/run.json")]
        lost = [attempt for attempt in attempts if attempt["status"] != "ok"]
        counts = len(results), len(attempts) - len(lost)
        assert counts == (self.scenario.results, sum(self.scenario.jobs)), f"results and good runs: {counts}"
        assert len(self._starts()) <= len(attempts)
        lost = [one["findings"] for one in lost if _FROM_LOAD.isdisjoint(found["code"] for found in one["findings"])]
        # A fault costs at most the run that it hits, and only a full disk hits several.
        spare = {"kill the job": 1, "Ctrl-C": 1, "damage a fetched file": 1, "fill the disk": max(self.scenario.jobs)}
        assert len(lost) <= spare.get(self.fault, 0), lost

    def _in_lock_folder(self):
        """The two tools that receive marks are built once for a node, and stay."""
        files = self.scenario.site.locks(self.way).glob("*")
        return [file for file in files if not re.fullmatch(r"marks-\w+\.(stamp|itt\.so)", file.name)]

    def _check_nothing_is_left(self, setting):
        if self.relay:
            self.relay.close()

        def left():
            halves = (file for pattern in (".*.*", ".incoming/*") for file in self.series.glob(f"*/{pattern}"))
            files = *self.lab.scratch.glob("*/result-*"), *self._in_lock_folder(), *halves
            return [*files, *(process.info["cmdline"] for process in self.lab.processes(self.small))]

        with suppress(AssertionError):
            wait_until(lambda: not left(), seconds=20, pause=0.2)
        assert not (remains := left()), remains
        assert self.scenario.site.setting() == setting


def _read(file):
    return json.loads(file.read_text())


def _good_runs(result):
    """Each with its attempt's folder and its output. A result that was given up early has no summary."""
    runs = _read(file)["runs"] if (file := result / "summary.json").exists() else []
    folders = ((run, result / "runs" / run["name"] / str(run["attempt"])) for run in runs if run["status"] == "ok")
    return [run | {"folder": folder, "stdout": (folder / "stdout").read_text()} for run, folder in folders]


def run_trial(ground, seed):
    """Says whether the fault came before the end, and how often the command was repeated."""
    with closing(Trial(ground, seed)) as trial:
        try:
            trial.run()
        except Exception as error:
            error.add_note("\n".join(f"--- command {number}\n{text}" for number, text in enumerate(trial.outputs, 1)))
            raise
    return trial.struck, len(trial.outputs) - 1
