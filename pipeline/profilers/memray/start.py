"""Starts Memray in each Python process of the program, which imports this as `sitecustomize`.

Unlike `memray run`, that works behind any wrapper, and the program starts as it always does. Its Python may be old.
"""

import atexit
import os
import sys
from contextlib import AbstractContextManager
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from threading import Thread
from types import ModuleType

assert sys.platform != "win32"

_PYTHON_OBJECTS = os.environ.get("PERFPLAN_PYTHON_OBJECTS") == "true"


class _Blank(ModuleType):
    def __getattr__(self, name: str) -> type:
        return object


def load_memray(spare: str) -> ModuleType:
    """Without the libraries for its displays, which are large, and which the program may want to import itself."""
    blanks = {name: _Blank(name) for name in ("rich", "rich.progress", "memray._ipython") if name not in sys.modules}
    sys.modules.update(blanks)
    path, sys.path = sys.path, [*sys.path, spare] if spare else sys.path
    try:
        return import_module("memray")
    finally:
        sys.path = path
        for name in blanks:
            del sys.modules[name]


def _resident_kilobytes() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024


def _append(path: str, line: str) -> None:
    with open(path, "a", errors="surrogateescape") as file:
        file.write(line + "\n")


def _track(memray: ModuleType, folder: str) -> "AbstractContextManager[object]":
    """Memray cuts as many frames from a thread's stacks as it had when it started Memray. So a new thread does that."""
    # A process keeps its id when it becomes another Python.
    path = f"{folder}/raw/memray-{os.urandom(4).hex()}.{os.getpid()}"
    tracker: AbstractContextManager[object] = memray.Tracker(
        destination=memray.FileDestination(path, compress_on_exit=False), trace_python_allocators=_PYTHON_OBJECTS
    )
    starter = Thread(target=tracker.__enter__)
    starter.start()
    starter.join()
    return tracker


def _track_with_forks(folder: str) -> None:
    before = _resident_kilobytes()
    memray = load_memray(os.environ["PERFPLAN_SPARE_MEMRAY"])
    tracker = _track(memray, folder)
    _append(f"{folder}/facts", f"interpreter {sys.executable}\nmemray-start {_resident_kilobytes() - before}")

    def stop() -> None:
        tracker.__exit__(None, None, None)

    def start_anew() -> None:
        nonlocal tracker
        stop()
        tracker = _track(memray, folder)

    os.register_at_fork(after_in_child=start_anew)
    atexit.register(stop)


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        _track_with_forks(os.path.dirname(here))
    except Exception as error:
        _append(f"{os.path.dirname(here)}/profiler.log", f"memray: not started in {sys.executable}: {error}.")
    if (hidden := PathFinder.find_spec(__name__)) and hidden.loader:
        sys.modules[__name__] = module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    _start()
elif __name__ == "__main__":
    print("memray", load_memray(sys.argv[1]).__version__)
