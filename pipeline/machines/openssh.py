"""A link through the system's `ssh`, with one login for all calls."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.errors import PerfplanError
from pipeline.machines.local import ProcessShell
from pipeline.machines.machine import Shell, Unreachable
from pipeline.machines.ssh_config import STRICT, Destination

_SSH_FAILED = 255

_REFUSALS = [
    (
        "HOST IDENTIFICATION HAS CHANGED|Host key for .* has changed|REVOKED HOST KEY",
        "its host key has changed or is revoked, so this may not be the machine that you mean.",
        "Ask its administrator. If the new key is right, `{ssh}` shows how to remove the old one.",
    ),
    (
        "host key is known for|Host key verification failed",
        "its host key is unknown.",
        "Connect once with `{ssh}`, and accept the key if its fingerprint is right.",
    ),
    (
        "Permission denied|Too many authentication failures",
        "the login was refused ({said}).",
        "Check the user name and key until `{ssh}` works. `ssh-add` unlocks a key, `ssh-copy-id` installs it.",
    ),
    (
        "Unable to negotiate",
        "the server offers only algorithms that ssh has turned off ({said}).",
        "Allow one for this host in the SSH config, as in `HostKeyAlgorithms +ssh-rsa`.",
    ),
]


def explain(destination: Destination, errors: str) -> PerfplanError:
    """Why `ssh` failed. Any failure but a refusal is `Unreachable`, and so may be tried again."""
    said = next(reversed(errors.strip().splitlines()), "the link was cut").strip()
    by_hand = " ".join(word for word in [*destination.ssh, *destination.address] if word != "--")
    for pattern, cause, fix in _REFUSALS:
        if re.search(pattern, errors):
            return PerfplanError(f"{destination.name}: {cause.format(said=said)}", fix.format(ssh=by_hand))
    if re.search("Could not resolve hostname|Name or service not known", errors):
        message = f"{destination.name}: the host name is unknown ({said})."
        return Unreachable(message, "Check `machine`, the SSH config and your network.")
    return Unreachable(f"{destination.name} can't be reached: {said}", f"Try `{by_hand}`.")


class _SshShell(ProcessShell):
    def __init__(self, destination: Destination, command: list[str], *, own_session: bool) -> None:
        super().__init__(command, own_session=own_session)
        self._destination = destination

    def wait(self) -> tuple[int, str]:
        status, errors = super().wait()
        if status == _SSH_FAILED or status < 0:
            raise explain(self._destination, errors)
        return status, errors


class OpenSshLink:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._master: Shell | None = None
        self._folder = TemporaryDirectory(prefix="perfplan-", ignore_cleanup_errors=True)
        options = {
            "ConnectTimeout": destination.connect_timeout,
            "ServerAliveInterval": destination.alive_interval,
            "RemoteCommand": "none",
            "ClearAllForwardings": "yes",
            "PermitLocalCommand": "no",
            "LogLevel": "INFO",
        }
        if not (sys.stdin and sys.stdin.isatty()) and "SSH_ASKPASS" not in os.environ:
            options["BatchMode"] = "yes"
        self._ssh = [*destination.ssh, *STRICT, "-T", "-x", *(f"-o{name}={value}" for name, value in options.items())]
        # Windows' ssh can't share a connection.
        if os.name == "posix" and not self._user_has_master():
            self._start_master()

    def open_shell(self) -> Shell:
        command = [*self._ssh, "-oControlMaster=no", *self._destination.address, "exec sh -s"]
        return _SshShell(self._destination, command, own_session=True)

    def close(self) -> None:
        if self._master:
            self._master.close()
        self._folder.cleanup()

    def _user_has_master(self) -> bool:
        check = [*self._destination.ssh, "-O", "check", *self._destination.address]
        return bool(self._destination.get("controlpath")) and not subprocess.run(check, capture_output=True).returncode

    def _start_master(self) -> None:
        """The master reads our pipe, so it ends with us. It keeps the terminal for prompts, but ignores Ctrl-C."""
        self._ssh += ["-S", str(Path(self._folder.name, "master"))]
        ssh = [*self._ssh, "-M", "-oControlPersist=no", *self._destination.address, "echo; echo ready; exec cat"]
        command = ["sh", "-c", 'trap "" INT; exec "$@"', "-", *ssh]
        self._master = _SshShell(self._destination, command, own_session=False)
        if b"ready\n" not in self._master.stdout:
            try:
                raise explain(self._destination, self._master.wait()[1])
            finally:
                self.close()
