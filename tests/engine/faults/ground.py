"""What a row of trials shares: a small disk, compiled programs, and machines in networks of their own."""

import os
import shlex
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cached_property

from tests.support.lab import PROGRAMS, Place
from tests.support.needs import need, need_root
from tests.support.network import private_network
from tests.support.relay import Relay
from tests.support.servers import openssh_server
from tests.support.slurm import slurm_cluster

SETTING = "net.core.somaxconn"
_BUILDS = {"app": ["split.c"], "prelude": ["split.c", "-DLEAF=prepare"], "noise": ["noise.c"], "served": ["served.c"]}


class Site:
    """One network, as the local machine and behind an SSH server. The controller stays outside, and can be forked."""

    def __init__(self, folder, stack, enter, variables=(), account=None):
        folder.mkdir()
        self.folder, self.enter, self.variables = folder, enter, dict(variables)
        self._stack, self._account = stack, account
        (shell := folder / "sh").write_text(
            f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {shlex.join(map(str, enter))} /bin/sh "$@"\n'
        )
        shell.chmod(0o755)

    @cached_property
    def _server(self):
        options = {"prefix": self.enter, "variables": self.variables, "account": self._account}
        return self._stack.enter_context(openssh_server(self.folder / "sshd", **options))

    def locks(self, way):
        return self.folder / ("locks" if way == "local" else "sshd/home/locks")

    def reach(self, way, config):
        """The place, and the link that leads there if there is one."""
        if way == "local":
            ours = {"PATH": f"{self.folder}:{os.environ['PATH']}", "PERFPLAN_RUNTIME_DIR": self.locks(way)}
            return Place(environment=self.variables | ours), None
        relay = Relay(self._server.port, f"/proc/{self._server.pid}/ns/net")
        self._server.config(config, port=relay.port, ServerAliveInterval=1, ServerAliveCountMax=3, ConnectTimeout=20)
        return Place({"machine": "bench", "ssh": {"client": way}}, ["--ssh-config", str(config)]), relay

    def setting(self):
        return subprocess.run([*self.enter, need("sysctl"), "-n", SETTING], capture_output=True).stdout


class Ground:
    """Each part is set up when a trial first needs it."""

    def __init__(self, folder, stack):
        need("perf", "sysctl", "cc")
        need_root("for a disk that can be filled")
        self.folder, self.disk, self._stack = folder, folder / "disk", stack
        self.disk.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", self.disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", self.disk])
        self.pace = 0.7
        """How many seconds a command has lately taken to its first run."""

    def program(self, name):
        if not (built := self.folder / name).exists():
            source, *flags = _BUILDS[name]
            subprocess.run(["cc", "-O2", "-g", PROGRAMS / source, "-o", built, *flags], check=True)
        return built

    @cached_property
    def node(self):
        return Site(self.folder / "node", self._stack, self._stack.enter_context(private_network()))

    @cached_property
    def cluster(self):
        return self._stack.enter_context(slurm_cluster(self.folder / "slurm"))

    @cached_property
    def login_node(self):
        """Slurm must know the user's id, so that is an existing account's."""
        variables = {"SLURM_CONF": self.cluster.config}
        return Site(self.folder / "login", self._stack, self.cluster.enter, variables, account="daemon")


@contextmanager
def ground(folder):
    with ExitStack() as stack:
        yield Ground(folder, stack)
