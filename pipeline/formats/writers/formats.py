"""The formats that `export` writes."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.formats.writers import folded, speedscope, table
from pipeline.store.cases import CaseRuns


class Format(NamedTuple):
    suffix: str
    write: Callable[[str, list[CaseRuns]], bytes]
    """From a title and the cases."""
    time_unit: str
    """What a weight counts where the profile has seconds."""
    needs_stacks: bool = True
    mixes_units: bool = False


def _pprof(title: str, cases: list[CaseRuns]) -> bytes:
    from pipeline.formats.writers import pprof

    return pprof.write(title, cases)


FORMATS = {
    "folded": Format(".folded", folded.write, "microseconds"),
    "speedscope": Format(".speedscope.json", speedscope.write, "seconds", mixes_units=True),
    "pprof": Format(".pb.gz", _pprof, "nanoseconds"),
    "csv": Format(".csv", table.write, "seconds", needs_stacks=False, mixes_units=True),
}
