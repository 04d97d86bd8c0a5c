"""A network of nothing but loopback, for MPI and Slurm, which listen on every address."""

import subprocess
from contextlib import contextmanager

from tests.support.needs import need, need_root


@contextmanager
def private_network():
    """Gives what goes before a command, to run it there."""
    need_root("for a network of its own")
    ip = need("ip", "nsenter", "unshare")
    # Name look-ups want an address beside the usual one.
    script = f"{ip} link set lo up && {ip} address add 127.0.0.2/8 dev lo && echo up && exec cat"
    with subprocess.Popen(
        ["unshare", "--net", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as keeper:
        assert keeper.stdout.readline() == b"up\n"
        yield ["nsenter", f"--net=/proc/{keeper.pid}/ns/net"]
