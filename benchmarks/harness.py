"""A scratch folder in which commands are timed."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

ROOT = Path(__file__).resolve().parents[1]
PERFPLAN = str(Path(sys.executable).with_name("perfplan"))


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.cpu_seconds:7.2f} CPU s {self.megabytes:6.0f} MB"


class Workshop:
    def __enter__(self):
        # As pip does for the peers. PYTHONDONTWRITEBYTECODE would otherwise have a checkout compiled at each start.
        compileall.compile_dir(ROOT / "pipeline", quiet=1)
        self._temporary = tempfile.TemporaryDirectory(prefix="perfplan-bench-")
        self.folder = Path(self._temporary.name)
        self.folder.chmod(0o777)
        self.result = self.folder / "results/bench/001"
        return self

    def __exit__(self, *error):
        self._temporary.cleanup()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def experiment(self, **keys):
        self.write("bench.yaml", yaml.safe_dump({"scratch": str(self.folder / "scratch")} | keys, sort_keys=False))

    def time(self, *command, expected=0):
        """Its wall time, the peak memory of its largest process, and its CPU time. A detached job is in neither."""
        with tempfile.TemporaryFile() as errors:
            began = time.perf_counter()
            process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            seconds = time.perf_counter() - began
            errors.seek(0)
            assert os.waitstatus_to_exitcode(status) == expected, f"{command}: {errors.read().decode()}"
        return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)

    def perfplan(self, task, *options, path="bench.yaml"):
        return self.time(PERFPLAN, task, path, *options)
