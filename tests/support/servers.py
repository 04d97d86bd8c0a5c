"""SSH servers on loopback, started by the tests."""

import getpass
import os
import pwd
import shlex
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.lab import Place, wait_until
from tests.support.needs import need, need_root

ORDINARY_UID = 61234


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_key(path):
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text().strip()


@dataclass
class Server:
    folder: Path
    port: int
    user: str
    host_key: str
    pid: int = 0

    def config(self, file, name="bench", port=None, **options):
        """Adds a host to an SSH config file, and its key to the known hosts beside that."""
        known_hosts = file.with_name("known_hosts")
        with known_hosts.open("a") as known:
            known.write(f"[127.0.0.1]:{port or self.port} {self.host_key}\n")
        defaults = {
            "HostName": "127.0.0.1",
            "Port": port or self.port,
            "User": self.user,
            "IdentityFile": self.folder / "id",
            "IdentitiesOnly": "yes",
            "UserKnownHostsFile": known_hosts,
        }
        with file.open("a") as config:
            config.write(
                f"Host {name}\n" + "".join(f"  {key} {value}\n" for key, value in (defaults | options).items())
            )
        return file

    def place(self, client="fabric"):
        config = self.config(self.folder / f"{client}.config")
        return Place({"machine": "bench", "ssh": {"client": client}}, ["--ssh-config", str(config)])


@contextmanager
def _serving(command, server):
    def answers():
        assert process.poll() is None, (server.folder / "log").read_text()
        # The server may have a network of its own.
        return f":{server.port:04X} 00000000:0000 0A" in Path(f"/proc/{process.pid}/net/tcp").read_text()

    with (server.folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    server.pid = process.pid
    try:
        wait_until(answers)
        yield server
    finally:
        process.kill()
        process.wait()


def openssh_server(folder, *, shell="bash", prepare="true", settings=(), prefix=(), variables=(), account=None):
    """Logs in an ordinary user. Under root that is one of its own, who exists only in its mount namespace.

    `prepare` is a shell line that runs in that namespace first. `account` names one whose id the user shares.
    """
    folder.mkdir(mode=0o755)
    server = Server(folder, free_port(), getpass.getuser(), make_key(folder / "host"))
    make_key(folder / "id")
    (home := folder / "home").mkdir()
    variables = {"PERFPLAN_RUNTIME_DIR": home / "locks", "XDG_CACHE_HOME": home / "cache", **dict(variables)}
    lines = [
        *settings,
        f"ListenAddress 127.0.0.1:{server.port}",
        f"HostKey {folder}/host",
        f"AuthorizedKeysFile {folder}/id.pub",
        "SetEnv " + " ".join(f"{name}={value}" for name, value in variables.items()),
        *("PidFile none", "StrictModes no", "UsePAM no", "PasswordAuthentication no", "PermitOpen 127.0.0.1:*"),
    ]
    (folder / "sshd_config").write_text("\n".join(lines) + "\n")
    command = [need("sshd"), "-D", "-e", "-f", str(folder / "sshd_config")]
    if (shell, prepare) != ("bash", "true"):
        need_root("to give the server's user a shell and mounts")
    if os.geteuid() == 0:
        server.user = "tester"
        uid = pwd.getpwnam(account).pw_uid if account else ORDINARY_UID
        os.chown(home, uid, uid)
        Path("/run/sshd").mkdir(exist_ok=True)
        user = f"tester:*:{uid}:{uid}::{home}:{need(shell)}\n"
        (folder / "passwd").write_text(Path("/etc/passwd").read_text() + user)
        script = f"mount --bind {folder}/passwd /etc/passwd && {prepare} && exec {shlex.join(command)}"
        command = [need("unshare"), "--mount", "sh", "-c", script]
    return _serving([*prefix, *command], server)


def busybox_server(folder, shared, *, own_processes=False):
    """A root file system of nothing but BusyBox and dropbear, which also sees the folder `shared`."""
    need_root("for a chroot")
    root = folder / "root"
    for name in "bin", "dev", "etc", "proc", "tmp", "root/.ssh", shared.relative_to("/"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for program in need("busybox"), need("dropbear"):
        shutil.copy(program, root / "bin")
        linked = subprocess.run(["ldd", program], capture_output=True, text=True).stdout.split()
        for library in (Path(word) for word in linked if word.startswith("/")):
            (root / library.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library.relative_to("/"))
    subprocess.run([need("chroot"), root, "/bin/busybox", "--install", "-s", "/bin"], check=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "root/.ssh/authorized_keys").write_text(make_key(folder / "id") + "\n")
    keygen = [need("dropbearkey"), "-t", "ed25519", "-f", root / "etc/key"]
    printed = subprocess.run(keygen, capture_output=True, text=True, check=True).stdout
    [host_key] = [line for line in printed.splitlines() if line.startswith("ssh-ed25519")]

    server = Server(folder, free_port(), "root", host_key)
    script = [
        f"mount --bind {shared} {root}{shared}",
        f"mount -t proc proc {root}/proc",
        *(f"touch {root}{device} && mount --bind {device} {root}{device}" for device in ("/dev/null", "/dev/urandom")),
        f"exec chroot {root} /bin/dropbear -F -E -s -r /etc/key -P /tmp/pid -p 127.0.0.1:{server.port}",
    ]
    apart = ["--pid", "--kill-child"] if own_processes else []
    return _serving([need("unshare"), "--mount", *apart, "sh", "-c", " && ".join(script)], server)
