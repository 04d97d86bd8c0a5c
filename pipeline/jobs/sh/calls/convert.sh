# Follows a case's script and its profiler's.

# perf's export takes the event context-switches for the start of a wait, so here it goes by its other name.
print_samples() {
    { print_recording || : >"$pp_dir/failed"; } | LC_ALL=C sed 's/ context-switches[^ ]*: / cs: /' &&
        [ ! -e "$pp_dir/failed" ]
}

(probe_profiler >/dev/null) && export_profile </dev/null
