# Receives the lines that the program writes to $PERFPLAN_MARKS, and keeps them in raw/marks, each behind its time.
# That path is a FIFO, since a file would lose lines to each writer that opens it anew.
: "${pp_bin-}" "${pp_dir-}" "${pp_job-}" "${pp_own_path-}" "${pp_runtime-}" # Inputs from task.sh.
: "${pp_tools_version-}" # Inputs from the controller.
: "${pp_data_limit-}" "${pp_region-}" # Inputs from the case's script.
: "${pp_pid-}" # Inputs from program.sh.
: "${pp_receives_itt-}" # Inputs from the profiler.

# Sets pp_tools, the start of the paths of the stamper and the ITT collector. They are built once for a user and a node.
find_tools() {
    enter_runtime
    pp_tools=$pp_runtime/marks-$pp_tools_version
    [ -e "$pp_tools.stamp" ] || [ -e "$pp_job/cases/no-compiler" ] || (build_tools) >/dev/null 2>&1 ||
        pp_say >"$pp_job/cases/no-compiler"
}

# Their times are of no use beside a clock of whole seconds.
build_tools() {
    PATH=$pp_own_path:$PATH
    command -v cc && date +%N | grep '^[0-9]' || return
    cc -shared -fPIC -pthread -o "$pp_tools.itt.$$" "$pp_bin/itt.c" && mv "$pp_tools.itt.$$" "$pp_tools.itt.so" &
    cc -o "$pp_tools.stamp.$$" "$pp_bin/stamp.c" && wait && mv "$pp_tools.stamp.$$" "$pp_tools.stamp"
}

export_marks() {
    export PERFPLAN_MARKS="$pp_dir/marks.fifo"
    # A rank gets the empty value that switches ITT off from its launcher.
    [ -n "${INTEL_LIBITTNOTIFY64-unset}" ] || return 0
    [ -n "${pp_receives_itt-}" ] || [ ! -x "$pp_tools.itt.so" ] || export INTEL_LIBITTNOTIFY64="$pp_tools.itt.so"
}

start_stamper() {
    # It holds the FIFO for writing too, so that it outlasts each writer.
    exec_stamper 0<>"$pp_dir/marks.fifo" >"$pp_dir/stamper.fifo" 3>&- 6>&- &
    pp_stamper=$!
    read -r _ <"$pp_dir/stamper.fifo"
}

exec_stamper() {
    [ ! -x "$pp_tools.stamp" ] || exec "$pp_tools.stamp" "$pp_pid" "$pp_dir/raw/marks" "$pp_data_limit" "$pp_region"
    pp_note shell-stamper
    exec >/dev/null
    while read -r pp_line && [ "$pp_line" != '#stop' ]; do
        # shellcheck disable=SC3028 # the uptime where the shell has no clock
        pp_now=${EPOCHREALTIME-}
        [ -n "$pp_now" ] || { read -r pp_now _ </proc/uptime && pp_now=+$pp_now; }
        [ -z "$pp_line" ] || pp_say "$pp_now $pp_line" >>"$pp_dir/raw/marks"
    done
}

# tell_stamper FOLDER LINE: the program may have left a line unfinished.
tell_stamper() {
    [ ! -p "$1/marks.fifo" ] || printf '\n%s\n' "$2" 1<>"$1/marks.fifo"
}

stop_stamper() {
    tell_stamper "$pp_dir" '#stop'
    wait "$pp_stamper"
}
