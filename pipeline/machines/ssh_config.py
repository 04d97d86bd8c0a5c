"""How the user's SSH config reaches a machine. `ssh -G` says, since no other parser knows all of its forms."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations
from pathlib import Path

from pipeline.errors import PerfplanError
from pipeline.machines.environment import given_environment

STRICT = "-o", "StrictHostKeyChecking=yes"


@dataclass(frozen=True)
class Destination:
    name: str
    """The name has the form that the experiment file gives it: `[user@]name[:port]`."""
    config_file: Path | None = None

    @property
    def ssh(self) -> list[str]:
        if not shutil.which("ssh"):
            raise PerfplanError(f"{self.name}: there is no `ssh` on the PATH here.", "Install the OpenSSH client.")
        return ["ssh", *(["-F", str(self.config_file)] if self.config_file else [])]

    @property
    def address(self) -> list[str]:
        """The last arguments of `ssh` before the command."""
        parts = re.fullmatch(r"(.*?)(?::(\d+))?", self.name)
        assert parts
        return [*(["-p", parts[2]] if parts[2] else []), "--", re.sub(r"[\[\]]", "", parts[1])]

    @cached_property
    def _options(self) -> list[tuple[str, str]]:
        done = _run([*self.ssh, "-T", "-G", *self.address])
        if done.returncode:
            raise PerfplanError(f"{self.name}: {done.stderr.strip()}", "Correct the SSH config.")
        return [(key, value) for key, _, value in (line.partition(" ") for line in done.stdout.splitlines())]

    def all(self, option: str) -> list[str]:
        return [value for key, value in self._options if key == option and value != "none"]

    def get(self, option: str) -> str:
        return next(iter(self.all(option)), "")

    @property
    def connect_timeout(self) -> int:
        return int(self.get("connecttimeout") or 0) or 15

    @property
    def alive_interval(self) -> int:
        """The link counts as stalled after `serveralivecountmax` of these without a sign of life."""
        return int(self.get("serveraliveinterval")) or 5

    def sent_variables(self) -> dict[str, str]:
        """What `ssh` would offer the server, by SendEnv and SetEnv."""
        patterns, given = self.all("sendenv"), given_environment()
        sent = {name: given[name] for name in given if any(fnmatchcase(name, pattern) for pattern in patterns)}
        return sent | dict(setting.split("=", 1) for setting in self.all("setenv"))

    def expand(self, text: str) -> str:
        host = self.address[-1].rpartition("@")[2]
        tokens = {"h": self.get("hostname"), "p": self.get("port"), "r": self.get("user"), "n": host, "%": "%"}
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def proxy_command(self) -> list[str] | str | None:
        """ProxyJump gives a list of arguments, and ProxyCommand a shell line."""
        if jumps := self.get("proxyjump"):
            earlier, _, last = jumps.rpartition(",")
            target = f"[{self.get('hostname')}]:{self.get('port')}"
            way = ["-J", earlier] if earlier else []
            return [*self.ssh, *STRICT, "-o", "BatchMode=yes", *way, "-W", target, *Destination(last).address]
        return self.expand(self.get("proxycommand")) or None

    def known_keys(self) -> dict[str, str]:
        """The type of each plain key that is known for the host, by its base64 text."""
        host, port = self.get("hostname"), self.get("port")
        wanted = self.get("hostkeyalias") or (host if port == "22" else f"[{host}]:{port}")
        files = _existing_files(self.get("userknownhostsfile")) + _existing_files(self.get("globalknownhostsfile"))
        found = (_run(["ssh-keygen", "-F", wanted, "-f", file]).stdout for file in files)
        entries = [line.split() for lines in found for line in lines.splitlines() if not line.startswith("#")]
        if self.get("revokedhostkeys") or any(entry[0] == "@revoked" for entry in entries):
            return {}
        return {entry[2]: entry[1] for entry in entries if len(entry) > 2 and not entry[0].startswith("@")}


def _existing_files(listed: str) -> list[str]:
    """`ssh -G` puts spaces between paths and quotes none, though a home folder on Windows often has a space."""
    words = listed.split(" ")
    paths = (" ".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
    return list(filter(os.path.isfile, map(os.path.expanduser, paths)))


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    encoding = sys.getfilesystemencoding()
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding=encoding, errors="replace")
