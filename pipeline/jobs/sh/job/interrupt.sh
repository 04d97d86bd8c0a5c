# Lets a profiler stop in order before the job's processes are ended.
# It calls interrupt_profiler from the profiler.
: "${pp_bin-}" # Inputs from task.sh.
: "${pp_profiler-}" # Inputs from the case's script.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
interrupt_profiler
