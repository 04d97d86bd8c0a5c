# Memray runs inside each Python process, and writes to a mapped file. So it loses nothing when a signal ends one.
# It calls hold_program, release_program from program.sh.
: "${pp_python_objects-}" # Inputs from the case's script, with set_environment, list_program, enter_workdir.
: "${pp_dir-}" "${pp_bin-}" # Inputs from task.sh.
: "${pp_spare_memray-}" # The profiler's Python half appends it.

prepare_profiler() {
    :
}

# Which Python a wrapper starts, or `before` makes, shows only in the run.
probe_profiler() {
    enter_workdir 2>/dev/null
    set_environment
    pp_python=$(find_python "$(list_program)") && [ -x "$pp_python" ] || return 0
    "$pp_python" -B "$pp_bin/memray_start.py" "$pp_spare_memray" 2>/dev/null || pp_fail "$pp_python can't import memray"
}

export_tracking() {
    export PYTHONPATH="$pp_dir/site${PYTHONPATH:+:$PYTHONPATH}"
    export PERFPLAN_SPARE_MEMRAY="$pp_spare_memray" PERFPLAN_PYTHON_OBJECTS="$pp_python_objects"
}

profile_program() {
    mkdir "$pp_dir/site" && cp "$pp_bin/memray_start.py" "$pp_dir/site/sitecustomize.py" || exit
    : >"$pp_dir/profiler.log"
    hold_program export_tracking
    release_program
    rm -rf "$pp_dir/site"
    if grep -q '^interpreter' "$pp_dir/facts"; then
        note_own_memory
    elif [ ! -s "$pp_dir/profiler.log" ]; then
        pp_say "memray: no Python started it" >"$pp_dir/profiler.log"
    fi
}

# Its code is resident in the program's process. So is what its file last grew by: a tenth, and at most 16 MiB.
note_own_memory() {
    pp_written=$(($(stat -c %s "$pp_dir"/raw/memray-* | sort -n | tail -n 1) / 11 / 1024))
    pp_code=$(sed -n 's/^memray-start //p' "$pp_dir/facts" | head -n 1)
    pp_note "profiler-memory $((pp_code + (pp_written < 16384 ? pp_written : 16384)))"
}

export_profile() {
    pp_python=$(sed -n 's/^interpreter //p' "$pp_dir/facts" | tail -n 1)
    [ -n "$pp_python" ] || return 0
    gzip -df "$pp_dir"/raw/memray-*.gz 2>/dev/null
    (set_environment; exec "$pp_python" -B "$pp_bin/memray_fold.py" "$pp_dir/raw" "$pp_spare_memray") || return
    gzip -1f "$pp_dir"/raw/memray-*
}

list_sampled_files() {
    grep -o '"/[^"]*": {"root"' "$pp_dir/raw/allocations.json" | cut -d '"' -f 2 | grep -v '/lib/python[0-9.t]*/'
}

list_hot_code() {
    cat "$pp_dir/raw/allocations.lines"
}
