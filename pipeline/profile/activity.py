"""What a sampled thread was doing: useful work, spinning in the OpenMP runtime, or MPI."""

import re
from functools import cache, lru_cache
from typing import Literal

from pipeline.profile.model import KERNEL, Function, Stack

Activity = Literal["work", "spinning", "mpi"]

# The files of MPI's implementations, of their transports, and of mpi4py.
_MPI_LIBRARY = re.compile(
    r"(libmpi(ch)?(fort|cxx|f90|\+\+)?(_(mpifh|usempi|cxx|java|cray|gnu|intel|nvidia|ibm|gtl|mt|dbg)\w*)?"
    r"|libuc[tpsm](_\w+)?|libopen-(pal|rte)|libfabric|lib\w+-fi|libpsm(2|_infinipath)|libpmi[2x]?"
    r"|libmca_common_\w+|mca_(bml|btl|coll|fbtl|fcoll|io|mtl|op|osc|pmix|pml)_\w+|MPI)([-.][\w.-]*)?\.so[.\d]*"
)
# MPI may be linked into the program. Then only the standard's own calls tell, which no program can define again.
_MPI_CALL = re.compile(
    r"p?mpi_(init(_thread)?|finalize|(wait|test)(all|any|some)?|start(all)?|sendrecv(_replace)?|r?(put|get|accumulate)"
    r"|i?([bsr]?send|m?recv|m?probe|barrier|bcast|(all)?reduce|reduce_scatter(_block)?|(ex)?scan|scatterv?"
    r"|(neighbor_)?((all)?gatherv?|alltoall[vw]?))|comm_(dup|split|create|spawn)"
    r"|win_(create|allocate|free|fence|wait|complete|(lock|unlock|flush)(_all)?)"
    r"|file_(open|close|sync|i?(read|write)(_at)?(_all)?))(_f08)?_{0,2}",
    re.IGNORECASE,
)
_MPI_NAME = re.compile(r"p?mpi_(\w+?)(_f08)?_{0,2}(@.*)?", re.IGNORECASE)
# A wheel brings its own copy of the runtime, with a hash in the file's name.
_OPENMP_LIBRARY = re.compile(r"lib(gomp|i?omp5?)([-.][\w.-]*)?\.so[.\d]*")
_OPENMP_CALL = re.compile(r"GOMP_|gomp_|_*kmpc?_")
_PARALLEL_REGION = re.compile(r"\._omp_fn\.|\.omp_outlined")
# What a runtime calls in order to wait. Any other call may be the program's, whose own frame a tail call has replaced.
_WAITING_CALL = re.compile(
    r"_*(GI_+)?(sched_yield|syscall|futex_\w+|pthread_\w+|lll_\w+|(clock_)?nanosleep|usleep|do_(spin|wait)|cpu_relax"
    r"|(vdso_)?(clock_gettime|gettimeofday))(@.*)?"
)
_SYSTEM_LIBRARY = re.compile(r"(libc|libpthread|libstdc\+\+|ld)[-.].*|\[vdso\]")


@cache
def is_mpi(frame: Function) -> bool:
    # C writes MPI_Wait, and Fortran's compilers mpi_wait_. A plain mpi_wait is neither.
    is_call = _MPI_CALL.fullmatch(frame.name) and (frame.name.endswith("_") or "MPI_" in frame.name)
    return bool(is_call or _MPI_LIBRARY.fullmatch(frame.module))


@cache
def is_openmp(frame: Function) -> bool:
    """Whether it is the runtime's own code. A runtime that is linked into the program shows only by its names."""
    return bool(_OPENMP_LIBRARY.fullmatch(frame.module) or _OPENMP_CALL.match(frame.name))


def is_runtime(frame: Function) -> bool:
    return is_mpi(frame) or is_openmp(frame)


def is_system(frame: Function) -> bool:
    return frame.module == KERNEL or bool(_SYSTEM_LIBRARY.fullmatch(frame.module))


@lru_cache(maxsize=1 << 16)
def activity(stack: Stack) -> Activity:
    """All that MPI calls is MPI's time. The OpenMP runtime calls the program's own functions, and those are work."""
    if any(map(is_mpi, stack)):
        return "mpi"
    running = next((frame for frame in reversed(stack) if not _only_waits(frame)), None)
    return "spinning" if running and is_openmp(running) else "work"


def mpi_call(stack: Stack) -> str:
    """The call that the program made, as C spells it. Where the library hides that, it names the caller."""
    inside = next(depth for depth, frame in enumerate(stack) if is_mpi(frame))
    for frame in filter(is_mpi, stack[inside:]):
        if call := _MPI_NAME.fullmatch(frame.name):
            return f"MPI_{call[1].capitalize()}"
    return f"MPI under {stack[inside - 1].name}" if inside else "MPI"


@lru_cache(maxsize=1 << 16)
def in_parallel_region(stack: Stack) -> bool:
    return any(is_openmp(frame) or _PARALLEL_REGION.search(frame.name) for frame in stack)


@cache
def _only_waits(frame: Function) -> bool:
    is_call = frame.module in (KERNEL, "[vdso]") or _WAITING_CALL.fullmatch(frame.name)
    return bool(is_call) and not is_openmp(frame)
