"""The profilers there are, in the order in which `auto` prefers them."""

from pipeline.profilers.heaptrack.profiler import Heaptrack
from pipeline.profilers.memray.profiler import Memray
from pipeline.profilers.none.profiler import NoProfiler
from pipeline.profilers.perf.profiler import Perf
from pipeline.profilers.profiler import Profiler
from pipeline.profilers.py_spy.profiler import PySpy
from pipeline.profilers.vtune.profiler import VTune

PROFILERS: dict[str, Profiler] = {
    profiler.name: profiler for profiler in (PySpy(), Memray(), VTune(), Perf(), Heaptrack(), NoProfiler())
}
