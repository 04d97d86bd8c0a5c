"""Starts perfplan by a fork of a server that has imported it. The command is a process like any other."""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from itertools import cycle
from pathlib import Path

_SERVER = Path(__file__).with_name("fork_server.py")
# Loading a whole locale takes a fifth of a small tool's time, and the jobs start hundreds.
os.environ.update(LANG="C", LC_CTYPE="C.UTF-8")
_SERVERS_ENVIRONMENT = dict(os.environ)
# Each server has its own seed for hashes, so that an order which depends on it differs between two commands.
_turns = cycle(range(2))


def can_fork(environment):
    """The loader and Python read some variables only as they start."""

    def read_at_start(variables):
        return {name: variables[name] for name in variables if name.startswith(("LANG", "LC_", "LD_", "PYTHON", "TZ"))}

    return read_at_start(environment) == read_at_start(_SERVERS_ENVIRONMENT)


@cache
def _server(turn):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", _SERVER, str(theirs.fileno())],
            env=_SERVERS_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(process.wait)
    atexit.register(process.kill)
    return ours


class Forked:
    """Like a `subprocess.Popen` in text mode, with no input and with pipes for both outputs."""

    def __init__(self, arguments, cwd, environment):
        self.args, self.returncode = list(map(os.fspath, arguments)), None
        os.umask(umask := os.umask(0o022))
        environment = {name: os.fspath(value) for name, value in environment.items()}
        request = {"arguments": self.args, "cwd": str(cwd), "umask": umask, "environment": environment}
        (stdout, stderr, news), theirs = zip(os.pipe(), os.pipe(), os.pipe(), strict=True)
        socket.send_fds(_server(next(_turns)), [json.dumps(request).encode()], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        self.stdout, self.stderr, self._news = os.fdopen(stdout), os.fdopen(stderr), os.fdopen(news, "rb", buffering=0)
        self._received = {self.stdout: b"", self.stderr: b""}
        self.pid = int(self._news.readline())

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            self._readable([self._news], timeout)
            with self._news:
                self.returncode = int(self._news.readline())
        return self.returncode

    def communicate(self, timeout=None):
        """The timeout is for each silence."""
        while streams := [stream for stream in self._received if not stream.closed]:
            for stream in self._readable(streams, timeout):
                self._received[stream] += (data := os.read(stream.fileno(), 1 << 16))
                if not data:
                    stream.close()
        self.wait(timeout)
        return tuple(data.decode() for data in self._received.values())

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _readable(self, streams, timeout):
        if not (ready := select.select(streams, [], [], timeout)[0]):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return ready
