"""A one-node Slurm without systemd."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.lab import wait_until
from tests.support.needs import need, need_root
from tests.support.network import private_network

SETTINGS = {
    "ClusterName": "test",
    "SlurmUser": "root",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
    "MailProg": "/bin/true",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_CPU",
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
    "SlurmdParameters": "config_overrides",
    "ReturnToService": 2,
    "KillWait": 3,
}


@dataclass
class Cluster:
    config: Path
    enter: list
    """What goes before a command, to run it in the cluster's network."""
    node: str

    def run(self, *command):
        environment = os.environ | {"SLURM_CONF": str(self.config)}
        return subprocess.run([*self.enter, *command], env=environment, capture_output=True, text=True).stdout

    def is_idle(self):
        return self.run("sinfo", "--noheader", "--format=%T").strip() == "idle"

    def jobs(self, *options):
        return self.run("squeue", "--noheader", "--array", "--format=%i", *options).split()


@contextmanager
def slurm_cluster(folder):
    need("slurmctld", "slurmd", "munged", "sbatch")
    need_root("to start Slurm")
    for name in "state", "spool":
        (folder / name).mkdir(parents=True)
    (folder / "key").touch(0o600)
    (folder / "key").write_bytes(os.urandom(128))
    node = socket.gethostname().partition(".")[0]
    settings = SETTINGS | {
        "SlurmctldHost": f"{node}(127.0.0.1)",
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "NodeName": f"{node} NodeAddr=127.0.0.1 CPUs=4",
        "PartitionName": "short Nodes=ALL Default=YES MaxTime=60",
    }
    config = folder / "slurm.conf"
    config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    with ExitStack() as daemons, (folder / "log").open("w") as log:

        def start(*command):
            process = subprocess.Popen(command, env=os.environ | {"SLURM_CONF": str(config)}, stdout=log, stderr=log)
            daemons.callback(process.wait)
            daemons.callback(process.terminate)

        cluster = Cluster(config, daemons.enter_context(private_network()), node)
        files = (f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed"))
        start(need("munged"), "-F", f"--socket={folder}/munge", *files)
        wait_until((folder / "munge").exists)
        start(*cluster.enter, need("slurmctld"), "-D")
        start(*cluster.enter, need("slurmd"), "-D")
        wait_until(cluster.is_idle)
        yield cluster
