"""How py-spy records a case."""

import math
from typing import NamedTuple

from pipeline.experiment.case import Settings

FREE_INTERVAL = "4"
STOPPING_INTERVAL = "10"
_OURS = "--nonblocking", "-n", "--native", "-i", "--idle", "-t", "--threads"


class Mode(NamedTuple):
    waits: bool
    """Whether the profile shows the threads that wait."""
    native: bool
    """Whether it shows C frames."""
    rate: int

    @property
    def stops(self) -> bool:
        """Only a stopped thread's C frames can be read, and only they tell what it waits for."""
        return self.waits or self.native

    @staticmethod
    def of(settings: Settings) -> "Mode":
        knobs, given = settings.knobs, set(settings.profiler_args)
        waits = settings.analysis == "threading" or bool(given & {"-i", "--idle"})
        # Python's frames alone don't tell the time inside MPI.
        by_default = bool(given & {"-n", "--native"} or (settings.mpi and "--nonblocking" not in given))
        native = knobs["native"].lower() == "true" if "native" in knobs else by_default
        interval = knobs.get("sampling-interval", STOPPING_INTERVAL if waits or native else FREE_INTERVAL)
        return Mode(waits, native, round(1000 / float(interval)))


def timeline_rate(settings: Settings) -> int:
    """A trace grows with the run, so it is sparse. The edges of a region need a finer one."""
    return math.ceil(Mode.of(settings).rate * (0.4 if settings.region else 0.1))


def timeline_options(settings: Settings) -> list[str]:
    """Only this format has times. It can't replace the raw one, since it shows idle and running threads alike."""
    return [
        *("--subprocesses", "--threads", "--full-filenames", "--idle", "--nonblocking"),
        *("--rate", str(timeline_rate(settings)), "--format", "chrometrace", "--output", "${pp_dir}/raw/timeline.json"),
        *(word for word in settings.profiler_args if word in ("-F", "--function", "--nolineno")),
    ]


def options(settings: Settings) -> list[str]:
    """The raw format adds equal stacks up, so neither py-spy nor its file grows with the run."""
    mode = Mode.of(settings)
    return [
        *("--subprocesses", "--threads", "--full-filenames", "--rate", str(mode.rate)),
        "--native" if mode.stops else "--nonblocking",
        *(["--idle"] if mode.waits else []),
        *("--format", "raw", "--output", "${pp_dir}/raw/py-spy.txt"),
        # py-spy refuses an option that comes twice.
        *(word for word in settings.profiler_args if word not in _OURS),
    ]
