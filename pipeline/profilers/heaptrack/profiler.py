"""heaptrack: a native program's allocations, by stack."""

from pathlib import Path

from pipeline import shell
from pipeline.experiment.case import Settings
from pipeline.profilers.allocations import AllocationProfiler
from pipeline.profilers.messages.message import Message
from pipeline.profilers.profiler import Reading


class Heaptrack(AllocationProfiler):
    name = "heaptrack"
    how_to_install = "Install the package heaptrack there."
    analyses = {"memory-consumption": {}}

    why_unseen = (
        "heaptrack sees malloc and new. It misses mmap, static arrays, an allocator of the program's own, "
        "and a child that is forked without an exec."
    )
    messages = (
        Message(
            "heaptrack: nothing was recorded",
            "heaptrack has recorded nothing.",
            "The program must be linked dynamically, use the system's malloc, and end by exit, not _exit.",
            code="no-samples",
        ),
        Message(
            "heaptrack: can't follow (.+)",
            "heaptrack would measure the script {0}, and not the program that it starts.",
            "Name the program itself, or install a C compiler there.",
        ),
    )

    def applies(self, settings: Settings, *, python: bool) -> bool:
        return not python and settings.card is None

    def scripts(self) -> dict[str, str]:
        return super().scripts() | {"heaptrack_follow.c": shell.script(__package__, "follow.c")}

    def command_lines(self, settings: Settings) -> list[str]:
        return ["LD_PRELOAD=libheaptrack_preload.so DUMP_HEAPTRACK_OUTPUT=RUN/raw/heaptrack.PID PROGRAM"]

    def read(self, folder: Path, settings: Settings) -> Reading:
        from pipeline.profilers.heaptrack.recording import read_recording

        return read_recording(folder)
