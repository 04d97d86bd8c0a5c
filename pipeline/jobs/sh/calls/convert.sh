# Follows a case's script and its profiler's.
(probe_profiler >/dev/null) && export_profile </dev/null
