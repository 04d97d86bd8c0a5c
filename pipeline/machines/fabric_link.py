"""A link through Fabric. It connects; the work goes over raw channels, which keep bytes and time limits intact."""

import io
import logging
import os
import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import paramiko
from fabric import Config, Connection

from pipeline.machines.channel import ChannelShell
from pipeline.machines.machine import Shell, Unreachable
from pipeline.machines.openssh import explain
from pipeline.machines.ssh_config import Destination

# The default of 2 MiB caps a link with a 40 ms round trip at 50 MB/s.
_WINDOW = 32 << 20
_SPARE_SHELLS = 2

logging.getLogger("paramiko").addHandler(logging.NullHandler())


class CannotLogIn(Exception):
    """The machine is there, but Fabric doesn't know its key, its algorithms or a way in."""


class FabricLink:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._closed = threading.Event()
        self._opening = threading.Lock()
        self._starter = ThreadPoolExecutor()
        self._shells: deque[Future[Shell]] = deque()
        self._in_use: list[Shell] = []
        self._proxy: subprocess.Popen[bytes] | None = None
        self._socket = _WatchedSocket(fileno=self._dial().detach())
        try:
            self._transport = self._log_in()
        except (paramiko.SSHException, OSError, EOFError, ValueError) as error:
            self.close()
            raise CannotLogIn(str(error)) from error
        self._socket.patience = destination.alive_interval * max(2, int(destination.get("serveralivecountmax")))
        threading.Thread(target=self._ping, daemon=True).start()

    def open_shell(self) -> Shell:
        """Shells are started ahead, which spares each call two round trips and the login's start-up files.

        None is while another call is under way: that one follows a job, whose next run the login would disturb.
        """
        with self._opening:
            self._in_use = [shell for shell in self._in_use if not shell.stdin.closed]
            while not self._in_use and len(self._shells) <= _SPARE_SHELLS:
                self._shells.append(self._starter.submit(self._start_shell))
            self._in_use.append(self._next_shell())
            return self._in_use[-1]

    def _next_shell(self) -> Shell:
        # A server may allow fewer sessions at a time.
        while self._shells:
            if not (shell := self._shells.popleft()).exception():
                return shell.result()
        return self._start_shell()

    def _start_shell(self) -> Shell:
        try:
            channel = self._transport.open_session(timeout=self._socket.patience + 5)
            shell = ChannelShell(channel, self._lost)
            for name, value in self._destination.sent_variables().items():
                channel.set_environment_variable(name, os.fsencode(value))
            channel.exec_command("exec sh -s")
        except (paramiko.SSHException, OSError, EOFError) as error:
            raise self._lost() from error
        return shell

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        if self._proxy:
            self._proxy.terminate()

    def _lost(self) -> Unreachable:
        how = f"stalled for {self._socket.patience:g} s" if self._socket.stalled else "was cut"
        return Unreachable(f"The link to {self._destination.name} {how}.")

    def _dial(self) -> socket.socket:
        destination = self._destination
        if command := destination.proxy_command():
            # paramiko's own ProxyCommand selects on pipes, which Windows can't.
            near, far = socket.socketpair()
            pipe, shell = subprocess.PIPE, isinstance(command, str)
            self._proxy = subprocess.Popen(
                command,
                shell=shell,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._proxy.stdin and self._proxy.stdout
            _pump(far.recv, io.BufferedWriter(self._proxy.stdin), self._proxy.stdin.close)
            _pump(self._proxy.stdout.read, far.makefile("wb"), lambda: far.shutdown(socket.SHUT_RDWR))
            return near
        try:
            address = destination.get("hostname"), int(destination.get("port"))
            connection = socket.create_connection(address, destination.connect_timeout)
        except (socket.gaierror, UnicodeError) as error:
            raise explain(destination, f"Could not resolve hostname {address[0]}") from error
        except OSError as error:
            raise explain(destination, error.strerror or str(error)) from error
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _log_in(self) -> paramiko.Transport:
        destination = self._destination
        known = destination.known_keys()
        keys = (Path(destination.expand(file)).expanduser() for file in destination.all("identityfile"))

        def make_transport(sock: socket.socket, **options: Any) -> paramiko.Transport:
            transport = paramiko.Transport(sock, default_window_size=_WINDOW, **options)
            offer = transport.get_security_options()
            offer.key_types = sorted(offer.key_types, key=lambda name: _key_type(name) not in known.values())
            offer.ciphers = sorted(offer.ciphers, key=lambda name: "gcm" not in name)
            return transport

        connection = Connection(
            destination.get("hostname"),
            user=destination.get("user"),
            port=int(destination.get("port")),
            config=Config(lazy=True, ssh_config=paramiko.SSHConfig()),
            connect_timeout=destination.connect_timeout,
            connect_kwargs={
                "sock": self._socket,
                "transport_factory": make_transport,
                "key_filename": [str(key) for key in keys if key.is_file()],
                "allow_agent": destination.get("identitiesonly") != "yes",
                "look_for_keys": False,
                "banner_timeout": destination.connect_timeout,
            },
        )
        # Fabric's own policy accepts any key.
        connection.client.set_missing_host_key_policy(_OnlyKnownKeys(set(known)))
        connection.open()
        transport: paramiko.Transport = connection.transport
        return transport

    def _ping(self) -> None:
        """Asks for an answer, which paramiko's keepalive doesn't, so that silence means a stalled link."""
        while not self._closed.wait(self._destination.alive_interval) and self._transport.is_active():
            with suppress(paramiko.SSHException, OSError, EOFError):
                self._transport.global_request("keepalive@openssh.com")


def _key_type(algorithm: str) -> str:
    return "ssh-rsa" if algorithm in ("rsa-sha2-256", "rsa-sha2-512") else algorithm


def _pump(read: Callable[[int], bytes], sink: IO[bytes], at_end: Callable[[], None]) -> None:
    def copy() -> None:
        with suppress(OSError, ValueError):
            while data := read(1 << 18):
                sink.write(data)
                sink.flush()
        with suppress(OSError):
            at_end()

    threading.Thread(target=copy, daemon=True).start()


class _OnlyKnownKeys(paramiko.MissingHostKeyPolicy):
    def __init__(self, known: set[str]) -> None:
        self._known = known

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if key.get_base64() not in self._known:
            raise paramiko.SSHException("the host key is not among the known ones")


class _WatchedSocket(socket.socket):
    """Ends after too long a silence. paramiko reads with a short timeout, so this notices in time."""

    patience = 60.0
    stalled = False
    _silent_since: float | None = None

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        try:
            data = super().recv(size, flags)
        except TimeoutError:
            self._silent_since = self._silent_since or time.monotonic()
            self.stalled = time.monotonic() - self._silent_since > self.patience
            if self.stalled:
                return b""
            raise
        self._silent_since = None
        return data
