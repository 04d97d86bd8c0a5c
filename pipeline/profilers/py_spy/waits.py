"""Tells by its C frames whether a stopped thread was running. py-spy can't, since its stops wake those that sleep."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from pipeline.formats.readers.frames import Place, Row
from pipeline.profile.activity import is_mpi
from pipeline.profile.model import RUNNING, Function, Labels

_C_LIBRARY = re.compile(r"(.*/)?(libc|libpthread|ld-musl)[.-][^/]*")
_SLEEPS = re.compile(
    r"(clock_)?nanosleep|u?sleep|pause|sig(suspend|(timed)?wait(info)?)|wait(pid|id|[34])?|flock|lockf|accept4?|connect"
    r"|pthread_(cond_\w*wait|\w*join\w*|barrier_wait)|\w*sem_\w*wait\w*|\w*futex\w*wait\w*|lll_lock_wait"
)
_POLLS = re.compile(r"p?select|p?poll|epoll_p?wait2?")
_TRANSFERS = re.compile(r"p?(read|write)v?|(recv|send)(from|to|m?msg|file)?|f(data)?sync|open(at)?|fcntl|syscall")
_TRANSFER, _NAMELESS = "transfer", "nameless"


def is_python(place: Place) -> bool:
    return place.file.endswith((".py", ">")) or (bool(place.line) and "." not in place.file.rpartition("/")[2])


def python_part(stack: tuple[Place, ...]) -> tuple[Place, ...]:
    return tuple(filter(is_python, stack))


def tell_waits(rows: Sequence[Row], system_time: float | None) -> Iterator[Row]:
    """Gives each row its kind."""
    threads = Counter(labels.process for labels in {row.labels for row in rows})
    rows = [row._replace(kind=_kind(row.stack, is_alone=threads[row.labels.process] == 1)) for row in rows]
    return _split_transfers(list(_settle_nameless(rows)), system_time)


def _kind(stack: tuple[Place, ...], *, is_alone: bool) -> str:
    in_library = list(takewhile(lambda place: _C_LIBRARY.fullmatch(place.file), reversed(stack)))
    if not in_library:
        return RUNNING
    calls = [re.sub(r"^(_+(GI_+|libc_)?)|(64)?(_nocancel|_chk)?(@.*)?$", "", place.name) for place in in_library]
    callers = stack[: -len(in_library)]
    if callers and "PyThread_acquire_lock" in callers[-1].name and "pthread_cond_timedwait" not in calls:
        return "waiting"
    # The GIL is a condition variable, and Python's other locks are semaphores. py-spy hides the interpreter's frames.
    hands_over = "pthread_cond_wait" in calls and callers and is_python(callers[-1])
    if not is_alone and (hands_over or "pthread_cond_timedwait" in calls):
        return "gil"
    if any(map(_SLEEPS.fullmatch, calls)):
        return "waiting"
    if any(map(_POLLS.fullmatch, calls)):
        # MPI polls without waiting.
        spins = any(is_mpi(Function(place.name, place.file.rpartition("/")[2])) for place in callers)
        return _TRANSFER if spins else "waiting"
    if any(map(_TRANSFERS.fullmatch, calls)):
        return _TRANSFER
    return _NAMELESS if len(calls) > 1 and all(call.startswith("0x") for call in calls) else RUNNING


def _settle_nameless(rows: Sequence[Row]) -> Iterator[Row]:
    """A stripped C library has no names for a semaphore's wait. A thread that waits stays at one instruction."""
    at_line: dict[tuple[Labels, tuple[Place, ...]], float] = defaultdict(float)
    for row in rows:
        at_line[row.labels, python_part(row.stack)] += row.weight
    for row in rows:
        stands_still = row.weight > 0.5 * at_line[row.labels, python_part(row.stack)]
        yield row._replace(kind="waiting" if stands_still else RUNNING) if row.kind == _NAMELESS else row


def _split_transfers(rows: Sequence[Row], system_time: float | None) -> Iterator[Row]:
    """A read may work or wait. A thread's work in the kernel is at most its share of the program's system time."""
    running: dict[Labels, float] = defaultdict(float)
    transfers: dict[Labels, float] = defaultdict(float)
    for row in rows:
        running[row.labels] += row.weight * (row.kind == RUNNING)
        transfers[row.labels] += row.weight * (row.kind == _TRANSFER)
    total = sum(running.values())
    for row in rows:
        if row.kind != _TRANSFER:
            yield row
            continue
        own = running[row.labels]
        most = own if system_time is None or not own else system_time * own / total
        yield from split(row._replace(kind=RUNNING), most / transfers[row.labels], "waiting")


def split(row: Row, share: float, rest: str) -> Iterator[Row]:
    """A share of the row stays as it is, and the rest gets another kind."""
    if share > 0:
        yield row._replace(weight=row.weight * min(1, share))
    if share < 1:
        yield row._replace(weight=row.weight * (1 - share), kind=rest)
