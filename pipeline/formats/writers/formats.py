"""The formats that `export` writes."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pipeline.formats.writers import folded, speedscope, table, trace
from pipeline.store.cases import CaseRuns


class Format(NamedTuple):
    suffix: str
    write: Callable[[str, list[CaseRuns]], bytes]
    """From a title and the cases."""
    time_unit: str
    """What a weight counts where the profile has seconds."""
    needs_stacks: bool = True
    mixes_units: bool = False
    time_of: Literal["none", "mean", "typical"] = "none"
    """Whether it keeps time: that of the mean of a case's runs, or that of its typical run."""


def _pprof(title: str, cases: list[CaseRuns]) -> bytes:
    from pipeline.formats.writers import pprof

    return pprof.write(title, cases)


FORMATS = {
    "folded": Format(".folded", folded.write, "microseconds"),
    "speedscope": Format(".speedscope.json", speedscope.write, "seconds", mixes_units=True, time_of="mean"),
    "pprof": Format(".pb.gz", _pprof, "nanoseconds", time_of="mean"),
    "trace": Format(".trace.json", trace.write, "microseconds", mixes_units=True, time_of="typical"),
    "csv": Format(".csv", table.write, "seconds", needs_stacks=False, mixes_units=True),
}
