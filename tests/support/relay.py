"""A link on loopback that can be cut or stalled."""

import ctypes
import socket
import threading
from contextlib import suppress
from pathlib import Path


class Relay:
    def __init__(self, target_port, network=None):
        """`network` is the file of the namespace that the target listens in."""
        self._target, self._network = ("127.0.0.1", target_port), network
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.carried = {"up": 0, "down": 0}
        self.connections = 0
        self.refusing = False
        self._open, self._stalled, self._tripwire = [], [], None
        threading.Thread(target=self._accept, daemon=True).start()

    def after(self, direction, size, action):
        """Does something once, when that many more bytes have gone that way."""
        self._tripwire = direction, self.carried[direction] + size, action

    def cut(self):
        for end in self._open:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def stall(self):
        """The open connections carry nothing more, and neither end is told."""
        self._stalled += self._open

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()

    def _accept(self):
        if self._network:
            # This moves the thread alone, and the listener stays where it was made.
            with Path(self._network).open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.refusing:
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self._open += near, far
                self.connections += 1
                for way in (near, far, "up"), (far, near, "down"):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, sink, direction):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and source not in self._stalled:
                sink.sendall(data)
                self.carried[direction] += len(data)
                wire = self._tripwire
                if wire and wire[0] == direction and self.carried[direction] > wire[1]:
                    self._tripwire = None
                    wire[2]()
        if source not in self._stalled:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
