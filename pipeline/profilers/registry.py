"""The profilers there are."""

from pipeline.profilers.none import NoProfiler
from pipeline.profilers.perf.profiler import Perf
from pipeline.profilers.profiler import Profiler
from pipeline.profilers.py_spy import PySpy
from pipeline.profilers.vtune.profiler import VTune

PROFILERS: dict[str, Profiler] = {profiler.name: profiler for profiler in (VTune(), Perf(), PySpy(), NoProfiler())}
