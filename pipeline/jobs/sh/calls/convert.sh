# Exports raw data that no job measured. The case's script and its profiler's come before this one.
# It calls probe_profiler, export_profile from the profiler.
(probe_profiler >/dev/null) && export_profile </dev/null
