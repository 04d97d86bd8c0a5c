"""One experiment, a fault at a random moment, and the same command again. benchmarks/faults.py runs these at length."""

import json
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from pipeline.store.checksums import damaged_files
from tests.support.lab import Lab, Place, wait_until
from tests.support.needs import need, need_root
from tests.support.network import private_network
from tests.support.relay import Relay
from tests.support.servers import openssh_server

LOCAL_FAULTS = "kill the controller", "kill the job", "Ctrl-C", "fill the disk", "damage a fetched file"
LINK_FAULTS = "cut the link", "stall the link"
KINDS = [(fault, "local") for fault in LOCAL_FAULTS]
KINDS += [(fault, client) for fault in (*LOCAL_FAULTS, *LINK_FAULTS) for client in ("fabric", "openssh")]
SETTING = "net.core.somaxconn"
RUNS = 4


class Ground:
    """A small disk, an SSH server, and a network whose settings are our own."""

    def __init__(self, folder, stack):
        need("perf", "sysctl")
        need_root("for a disk that can be filled")
        self.folder, self.disk = folder, folder / "disk"
        self.disk.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", self.disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", self.disk])
        self.server = stack.enter_context(openssh_server(folder / "sshd"))
        self.network = stack.enter_context(private_network())
        self.usual_seconds = {}

    def setting(self):
        return subprocess.run([*self.network, need("sysctl"), "-n", SETTING], capture_output=True).stdout


@contextmanager
def ground(folder):
    with ExitStack() as stack:
        yield Ground(folder, stack)


class Trial:
    def __init__(self, ground, seed, fault, way):
        self.ground, self.fault, self.way = ground, fault, way
        self.random = random.Random(seed)
        self.relay = Relay(ground.server.port)
        root = Path(tempfile.mkdtemp(dir=ground.folder))
        options = {"ServerAliveInterval": 1, "ServerAliveCountMax": 2, "ConnectTimeout": 3}
        config = ground.server.config(root / "config", port=self.relay.port, **options)
        remote = Place({"machine": "bench", "ssh": {"client": way}}, ["--ssh-config", str(config)])
        self.lab = Lab(
            root, Place({"setup": {"sysctl": {SETTING: 77}}}, prefix=ground.network) if way == "local" else remote
        )
        self.small = ground.disk / root.name
        self.small.mkdir()
        self.small.chmod(0o777)
        self.lab.scratch, self.result = self.small / "scratch", self.small / "results/trial/001"
        self.lab.place.options += ["--results", str(self.small / "results")]

    def run(self):
        """Says whether the fault came before the command had ended."""
        lab, before = self.lab, self.ground.setting()
        self._write_experiment()
        began, controller = time.monotonic(), lab.start()
        with suppress(subprocess.TimeoutExpired):
            controller.wait(
                self.random.uniform(0.15, self.ground.usual_seconds.get(self.way, 2)) if self.fault else None
            )
        struck = controller.poll() is None
        if struck:
            getattr(self, self.fault.lower().replace(" ", "_").replace("-", "_"))(controller)
        else:
            self.ground.usual_seconds[self.way] = time.monotonic() - began
        outputs = [controller.communicate(timeout=90)[1]]
        # Python can't have its own handler before it has started.
        assert "Traceback" not in outputs[0] or outputs[0].rstrip().endswith("KeyboardInterrupt"), outputs
        (self.ground.disk / "ballast").unlink(missing_ok=True)
        # The repeat may find the job as it dies, or runs that a full disk spoilt: those wait for one more.
        while not self._is_finished():
            assert len(outputs) < 4, outputs
            outputs.append(lab.do(status=None).output)
        self.repeats = len(outputs) - 1
        self._check_result(outputs)
        self._check_nothing_is_left(before)
        return struck

    def close(self):
        self.relay.close()
        self.lab.close()
        subprocess.run(["rm", "-rf", self.lab.root, self.small, self.ground.disk / "ballast"])

    def kill_the_controller(self, controller):
        controller.kill()

    def ctrl_c(self, controller):
        controller.send_signal(signal.SIGINT)

    def kill_the_job(self, controller):
        with suppress(ValueError, OSError, psutil.Error):
            self.lab.job().kill()

    def cut_the_link(self, controller):
        self.relay.cut()

    def stall_the_link(self, controller):
        self.relay.stall()

    def fill_the_disk(self, controller):
        with suppress(OSError), (self.ground.disk / "ballast").open("wb", buffering=0) as ballast:
            while ballast.write(bytes(1 << 16)):
                pass

    def damage_a_fetched_file(self, controller):
        """Any that has arrived, whole or in part, while the result is unfinished."""
        wait_until(lambda: self._fetched() or controller.poll() is not None, pause=0.001)
        time.sleep(self.random.uniform(0, 0.1))
        controller.kill()
        controller.wait()
        if (files := self._fetched()) and not self._is_finished():
            file = self.random.choice(sorted(files))
            data = bytearray(file.read_bytes())
            data[self.random.randrange(len(data))] ^= 1
            file.write_bytes(data)

    def _fetched(self):
        with suppress(OSError):
            return [file for file in self.result.glob("*/*-*/*/**/*") if file.is_file() and file.stat().st_size]

    def _write_experiment(self):
        lab = self.lab
        lab.program("split.c")
        lab.compile("noise.c", output="noise")
        # The first run's recording needs a repair.
        work = "seq $1 20000 && ./app 0.06 && { [ $1 != 0 ] || exec ./noise 0.03; }"
        lab.script("work", f"echo $1 >>'{lab.folder}/started'; {work}")
        lab.experiment(
            profiler="perf",
            files=["split.c", "noise", "work"],
            build="cc -O2 -g split.c -o app",
            command="./work ${{ n }}",
            matrix={"n": list(range(RUNS))},
            control_run=False,
        )

    def _is_finished(self):
        record = self.result / "record.json"
        return record.exists() and json.loads(record.read_text())["finished"]

    def _check_result(self, outputs):
        assert sorted(path.name for path in self.result.parent.iterdir()) == [".perfplan", "001"], outputs
        runs = json.loads((self.result / "summary.json").read_text())["runs"]
        started = Counter(self.lab.lines("started"))
        assert [(run["status"], run["functions"][0]["name"]) for run in runs] == [("ok", "leaf")] * RUNS, outputs
        for run in runs:
            number, folder = run["params"]["n"], self.result / "runs" / run["name"]
            assert (folder / str(run["attempt"]) / "stdout").read_text().split() == list(
                map(str, range(int(number), 20001))
            )
            assert damaged_files(folder / str(run["attempt"])) == []
            statuses = [json.loads(file.read_text())["summary"]["status"] for file in folder.glob("*/run.json")]
            assert (statuses.count("ok"), started[number] <= len(statuses)) == (1, True), outputs
        # A fault costs at most the run that it hits, and only a full disk hits several.
        spare = {"kill the job": 1, "Ctrl-C": 1, "damage a fetched file": 1, "fill the disk": RUNS}.get(self.fault, 0)
        assert started.total() <= RUNS + spare, (started, outputs)

    def _check_nothing_is_left(self, setting):
        self.relay.close()
        wait_until(lambda: not self.lab.processes(self.small), seconds=10)
        assert list(self.lab.scratch.glob("*/result-*")) == []
        locks = self.lab.root / "locks" if self.way == "local" else self.ground.server.folder / "home/locks"

        def left():
            """The two tools that receive marks are built once for a node, and stay."""
            return [path for path in locks.iterdir() if not re.fullmatch(r"marks-\w+\.(stamp|itt\.so)", path.name)]

        with suppress(AssertionError):
            wait_until(lambda: not left(), seconds=5)
        assert left() == [], left()
        assert self.ground.setting() == setting


def run_trial(ground, seed):
    """The first on each way has no fault, and tells how long the command takes there."""
    fault, way = KINDS[seed % len(KINDS)]
    for fault_now in [fault] if way in ground.usual_seconds else [None, fault]:
        trial = Trial(ground, seed, fault_now, way)
        try:
            struck = trial.run()
        finally:
            trial.close()
    return fault, way, struck, trial.repeats
