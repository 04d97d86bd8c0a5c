"""A Slurm cluster without systemd: a login node and two compute nodes.

Each has its own network, name, /tmp and /dev/shm, and a compute node has its own processes too. No packet leaves them.
"""

import os
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.support.lab import wait_until
from tests.support.needs import PATH, need, need_root

ADDRESSES = {"login": "10.77.0.1", "n1": "10.77.0.2", "n2": "10.77.0.3"}
NODES = "n1", "n2"
SETTINGS = {
    "ClusterName": "test",
    "SlurmctldHost": "login",
    "SlurmUser": "root",
    "SlurmdSpoolDir": "/tmp/spool",
    "SlurmctldPidFile": "/tmp/slurmctld.pid",
    "SlurmdPidFile": "/tmp/slurmd.pid",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
    "MailProg": "/bin/true",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_CPU",
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
    "SlurmdParameters": "config_overrides",
    "ReturnToService": 2,
    "KillWait": 3,
    "MaxArraySize": 5,
    "NodeName": "n[1-2] CPUs=4",
    "PartitionName": "short Nodes=ALL Default=YES MaxTime=60",
}


class Cluster:
    def __init__(self, folder, log):
        self.folder, self.log, self.config = folder, log, folder / "slurm.conf"
        self.environment = os.environ | {"SLURM_CONF": str(self.config), "PATH": PATH}
        self._keepers = {}

    @property
    def enter(self):
        """What goes before a command, to run it on the login node."""
        return self.on("login")

    def on(self, node):
        """Entering a mount namespace loses the current folder."""
        processes = "--pid" if node in NODES else ""
        enter = f"nsenter --target {self._pid(node)} --net --uts --ipc --mount {processes}"
        return ["/bin/sh", "-c", f'exec {enter} env --chdir="$PWD" "$@"', "-"]

    def run(self, *command):
        return subprocess.run([*self.enter, *command], env=self.environment, capture_output=True, text=True).stdout

    def is_idle(self):
        return self.run("sinfo", "--noheader", "--format=%T").strip() == "idle"

    def jobs(self, *options):
        return self.run("squeue", "--noheader", "--array", "--format=%i", *options).split()

    def boot(self, node):
        """A node lasts as long as its `cat` reads from us. All see the cluster's parent folder, and perfplan."""
        shared = {self.folder.parent, Path(__file__).parents[2], Path(sys.prefix), Path(sys.base_prefix)}
        below_tmp = (shlex.quote(str(one.relative_to("/tmp"))) for one in sorted(shared) if one.is_relative_to("/tmp"))
        script = [
            f"echo {node} >/proc/sys/kernel/hostname && ip link set lo up",
            f"mount --bind {self.folder}/hosts /etc/hosts",
            # The current folder is still the /tmp that the new one hides.
            "cd /tmp && mount -t tmpfs none /tmp && mount -t tmpfs none /dev/shm",
            *(f"mkdir -p /tmp/{one} && mount --no-canonicalize --rbind {one} /tmp/{one}" for one in below_tmp),
            # MPI would take nodes with one boot id for one machine, and try to share memory.
            "cat /proc/sys/kernel/random/uuid >/tmp/boot && mount --bind /tmp/boot /proc/sys/kernel/random/boot_id",
            # As the first process, the shell reaps the orphans.
            "echo up && cat; exit",
        ]
        processes = ["--pid", "--kill-child", "--mount-proc"] if node in NODES else []
        command = ["unshare", "--net", "--uts", "--ipc", "--mount", *processes, "sh", "-c", " && ".join(script)]
        keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.environment)
        self._keepers[node] = keeper
        assert keeper.stdout.readline() == b"up\n"
        if node in NODES:
            cable = f"to{keeper.pid}"
            self._shell("login", f"ip link add {cable} type veth peer name eth0 netns {keeper.pid}")
            self._shell("login", f"ip link set {cable} master eth0 up")
        else:
            self._shell(node, "ip link add eth0 address 02:00:00:00:00:01 type bridge")
        # A node keeps its hardware address, which the others remember, when it boots again.
        address = ADDRESSES[node]
        self._shell(node, f"ip link set eth0 address 02:00:00:00:00:0{address[-1]} up")
        self._shell(node, f"ip address add {address}/24 dev eth0")
        if node in NODES:
            self._shell(node, "slurmd -D &")

    def power_off(self, node):
        """All its processes end at once, and say goodbye to nobody."""
        self._shell(node, "ip link delete eth0")
        keeper = self._keepers.pop(node)
        keeper.communicate()

    def shut_down(self):
        for keeper in self._keepers.values():
            keeper.communicate()

    def _pid(self, node):
        keeper = self._keepers[node]
        return psutil.Process(keeper.pid).children()[0].pid if node in NODES else keeper.pid

    def _shell(self, node, line):
        command = [*self.on(node), "sh", "-c", line]
        subprocess.run(command, cwd="/", env=self.environment, stdout=self.log, stderr=self.log, check=True)


@contextmanager
def slurm_cluster(folder):
    need("slurmctld", "slurmd", "munged", "sbatch", "ip", "nsenter", "unshare")
    need_root("to start Slurm")
    (folder / "state").mkdir(parents=True)
    (folder / "key").touch(0o600)
    (folder / "key").write_bytes(os.urandom(128))
    hosts = {"localhost": "127.0.0.1", **ADDRESSES}
    (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in hosts.items()))
    settings = SETTINGS | {"AuthInfo": f"socket={folder}/munge", "StateSaveLocation": folder / "state"}

    with (folder / "log").open("w") as log, ExitStack() as daemons:
        cluster = Cluster(folder, log)
        cluster.config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        daemons.callback(cluster.shut_down)

        def start(*command):
            process = subprocess.Popen([*cluster.enter, *command], env=cluster.environment, stdout=log, stderr=log)
            daemons.callback(process.wait)
            daemons.callback(process.terminate)

        cluster.boot("login")
        start(
            "munged",
            "-F",
            f"--socket={folder}/munge",
            *(f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")),
        )
        wait_until((folder / "munge").exists)
        start("slurmctld", "-D")
        for node in NODES:
            cluster.boot(node)
        wait_until(cluster.is_idle, pause=0.1)
        yield cluster
