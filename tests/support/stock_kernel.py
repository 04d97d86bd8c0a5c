"""Debian's own kernel in QEMU. Its settings are free to change, and the controller stays outside, where it is fast.

The guest has this machine's files under a layer of its own, and no network but a port on our loopback.
"""

import shlex
import shutil
import subprocess
import sysconfig
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.emulation import need_part
from tests.support.lab import Place, wait_until
from tests.support.needs import need, need_root
from tests.support.servers import ORDINARY_UID, Server, free_port, make_key

_MODULES = "virtio_pci", "virtio_net", "9pnet_virtio", "9p", "overlay"
_ADDRESS = "10.0.2.15"

_INIT = f"""#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done
ip link set lo up && ip link set eth0 up && ip address add {_ADDRESS}/24 dev eth0
hostname localhost
mkdir /host /layer /new
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
mount -t tmpfs layer /layer && mkdir /layer/files /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/files,workdir=/layer/work root /new
mount -t proc proc /new/proc && mount -t sysfs sys /new/sys && mount -t devtmpfs dev /new/dev
mount -t tmpfs tmp /new/tmp && mount -t tmpfs -o mode=755 run /new/run
cp -a /guest /new/run
exec switch_root /new /bin/sh -e /run/guest/start
"""
_START = """export PATH=/usr/sbin:/usr/bin
ln -s /proc/self/fd /dev/fd
cp -a {sudo}/etc {sudo}/usr /
echo 'sudoer ALL = NOPASSWD: /usr/sbin/sysctl
bystander ALL = NOPASSWD: /usr/bin/true' >/etc/sudoers
uid={uid}
for user in ordinary sudoer bystander; do
    echo "$user:*:$((uid += 1)):$uid::/run/$user:/bin/sh" >>/etc/passwd
    install -d -o $uid /run/$user
done
echo "admin:*:0:0::/run:/bin/sh" >>/etc/passwd
chmod o+x {way_to_packages} || true
mkdir /run/sshd
exec /usr/sbin/sshd -D -e -f /run/guest/sshd_config
"""
_SSHD_CONFIG = f"""ListenAddress {_ADDRESS}
HostKey /run/guest/host
AuthorizedKeysFile /run/guest/id.pub
KexAlgorithms curve25519-sha256@libssh.org
StrictModes no
UsePAM no
PasswordAuthentication no
"""


@dataclass
class Guest:
    """`sudoer` may run sysctl as root, `bystander` something else, and `ordinary` nothing. `admin` is root."""

    config: Path

    def place(self, user):
        return Place({"machine": f"{user}@stock", "scratch": f"/run/{user}"}, ["--ssh-config", str(self.config)])

    def run(self, line, user="admin"):
        command = [need("ssh"), "-F", self.config, f"{user}@stock", f"PATH=/usr/sbin:$PATH; {line}"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout


def _copy_modules(kernel, folder):
    """They are numbered in the order in which they must be loaded."""
    [version] = (kernel / "lib/modules").iterdir()
    ask = [need("modprobe"), "--dirname", kernel, "--set-version", version.name, "--show-depends", "--all", *_MODULES]
    rows = map(str.split, subprocess.check_output(ask, text=True).splitlines())
    folder.mkdir()
    for number, module in enumerate(dict.fromkeys(Path(row[1]) for row in rows if row[0] == "insmod")):
        shutil.copy(module, folder / f"{number:02}-{module.name}")


def _make_initrd(root, file):
    (root / "bin").mkdir()
    shutil.copy(need("busybox"), root / "bin")
    linked = subprocess.run(["ldd", need("busybox")], capture_output=True, text=True).stdout.split()
    subprocess.run(["cp", "--parents", *(word for word in linked if word.startswith("/")), root], check=True)
    _copy_modules(need_part("kernel"), root / "modules")
    (root / "init").write_text(_INIT)
    (root / "init").chmod(0o755)
    # The guest's Python borrows our Memray, which may lie in a private home.
    way = shlex.join(map(str, Path(sysconfig.get_path("purelib")).parents))
    sudo = shlex.quote(str(need_part("sudo")))
    (root / "guest/start").write_text(_START.format(sudo=sudo, uid=ORDINARY_UID, way_to_packages=way))
    (root / "guest/sshd_config").write_text(_SSHD_CONFIG)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    pack = [need("cpio"), "--create", "--format=newc", "--quiet", "--file", file]
    subprocess.run(pack, cwd=root, input=names, text=True, check=True)


@contextmanager
def stock_kernel(folder):
    need_root("to show the guest this machine's files")
    (keys := folder / "initrd/guest").mkdir(parents=True)
    server = Server(keys, free_port(), "admin", make_key(keys / "host"))
    make_key(keys / "id")
    _make_initrd(keys.parent, folder / "initrd.cpio")
    [kernel] = need_part("kernel").glob("boot/vmlinuz-*")
    (console := folder / "console").touch()
    command = [
        *(need("qemu-system-x86_64"), "-m", "2G", "-nodefaults", "-display", "none", "-no-reboot"),
        # The guest's clock counts instructions, so that a busy host sets off none of its time limits.
        *("-icount", "shift=1"),
        *("-kernel", kernel, "-initrd", folder / "initrd.cpio", "-serial", f"file:{console}"),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off"),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
        *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{server.port}-{_ADDRESS}:22"),
    ]

    def listens():
        assert qemu.poll() is None, console.read_text()
        return "Server listening" in console.read_text()

    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
        try:
            wait_until(listens, seconds=600, pause=0.5)
            yield Guest(server.config(folder / "config", "stock", ConnectTimeout=120, ServerAliveInterval=60))
        finally:
            qemu.kill()
