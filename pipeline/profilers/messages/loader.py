"""Messages of the dynamic loader."""

from pipeline.profilers.messages.message import Message

_SEARCH_PATH = (
    "to LD_LIBRARY_PATH under `environment`, or copy it with `files`. A card inherits nothing from its host, "
    "and needs its own build of the library; for offload the variable is MIC_LD_LIBRARY_PATH."
)

MESSAGES = (
    Message(
        ": ([^ :]+): failed to map segment from shared object",
        "The library {0} could not be mapped. Its folder is mounted noexec, or memory ran out.",
        "Keep it in a folder that may hold programs. For one that `files` copies, set `scratch` to such a folder.",
        code="missing-library",
    ),
    Message(
        ": error while loading shared libraries: ([^ :]+): ",
        "The program could not load the library {0}.",
        "Add the folder of {0} " + _SEARCH_PATH,
        code="missing-library",
    ),
    Message(
        ": version `([^ ']+)' not found [(]required by ([^)]+)[)]",
        "{1} needs a library with the version {0}, and found an older one.",
        "Build on the machine with `build`, or add the folder of the newer library " + _SEARCH_PATH,
        code="missing-library",
    ),
    Message(
        ": symbol lookup error: ([^:]+): undefined symbol: ([^ ,]+)",
        "No loaded library has the symbol {1}, which {0} needs.",
        "Add the folder of the library that the program was built with " + _SEARCH_PATH,
        code="missing-library",
    ),
)
