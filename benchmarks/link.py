"""link.py PORT MILLISECONDS: a relay on loopback with that round trip. It prints its own port."""

import queue
import socket
import sys
import threading
import time
from contextlib import suppress

target, delay = ("127.0.0.1", int(sys.argv[1])), int(sys.argv[2]) / 2000


def take(source, in_flight):
    with suppress(OSError):
        while data := source.recv(1 << 20):
            in_flight.put((time.monotonic() + delay, data))
    in_flight.put(None)


def deliver(sink, in_flight):
    with suppress(OSError):
        for due, data in iter(in_flight.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    while near := listener.accept()[0]:
        far = socket.create_connection(target)
        for source, sink in (near, far), (far, near):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            in_flight = queue.SimpleQueue()
            threading.Thread(target=take, args=(source, in_flight), daemon=True).start()
            threading.Thread(target=deliver, args=(sink, in_flight), daemon=True).start()
