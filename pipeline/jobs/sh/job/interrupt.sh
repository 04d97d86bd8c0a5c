# The last chance for a profiler to stop in order.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
interrupt_profiler
