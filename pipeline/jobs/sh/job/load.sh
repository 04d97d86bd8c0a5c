# Under `load`, the program is a server. This awaits its readiness, runs the load, and stops it.
# The two moments in between are the edges of the window: see window.sh.
# It calls note_clock, save_before_signal from program.sh; tell_stamper from marks.sh; quote from init.sh.
: "${pp_dir-}" "${pp_run_dir-}" "${pp_rank-}" "${pp_alarm-}" "${pp_status-}" "${pp_path-}" # Inputs from task.sh.
: "${pp_timeout-}" "${pp_launcher-}" # Inputs from the case's script.
: "${pp_pid-}" # Inputs from program.sh.

# print_load_start HOOK: for the user's shell. The load is no descendant of the profiler, which might sample it.
print_load_start() {
    quote pp_path "$pp_dir/$1"
    pp_say "exec >|$pp_path-stdout.log 2>|$pp_path-stderr.log"
    # shellcheck disable=SC2016
    pp_say 'export PERFPLAN_TREE="${PERFPLAN_TREE}load/"'
    quote pp_path "$pp_dir/hook-pid"
    pp_say "command read -r PERFPLAN_PID _ </proc/self/stat; command echo \$PERFPLAN_PID >|$pp_path"
    quote pp_path "$pp_dir/variables.$1-try"
    pp_say "PERFPLAN_LISTING=$pp_path"
}

start_load() {
    if [ -n "$pp_rank" ]; then follow_load; else drive_load; fi 3>&- 4>&- 6>&- &
    pp_driver=$!
}

note_edge() {
    note_clock "$1"
    for pp_folder in "$pp_dir" "$pp_dir"/ranks/*; do tell_stamper "$pp_folder" '#'; done
}

drive_load() {
    pp_alarm=
    [ -n "$pp_timeout" ] || set_alarm 60 stop_server never-ready
    run_lines ready
    clear_alarm "$pp_alarm"
    [ "$pp_status" = 0 ] || { stop_server never-ready; return; }
    note_edge ready
    run_lines load
    note_edge loaded
    # The stamper must read the server's CPU time while there is a server. One that the load has killed must be gone.
    sleep 0.05
    ! identify_process "$pp_pid" || stop_server "load-exit $pp_status"
}

# stop_server FACT: the server gets ten seconds to stop its workers by itself. Each rank stops its own.
stop_server() {
    pp_note "$1"
    save_before_signal
    [ -n "$pp_launcher" ] && [ -z "$pp_rank" ] || kill -TERM "$pp_pid"
    sleep 10
    pp_note server-killed
    end_tree "${PERFPLAN_TREE}program/" "$pp_pid"
}

# Only a file reaches the ranks on other nodes.
follow_load() {
    until is_load_over; do sleep 0.5; done
    stop_server stopped
}

is_load_over() {
    while read -r pp_key _; do
        case $pp_key in load-exit | never-ready) return 0 ;; esac
    done <"$pp_run_dir/facts"
    return 1
}

# After the server's end. The status of one that we stopped means nothing.
finish_load() {
    # shellcheck disable=SC2046 # a pid, or none
    end_tree "${PERFPLAN_TREE}load/" "$pp_driver" $([ -n "$pp_rank" ] || cat "$pp_dir/hook-pid" 2>/dev/null)
    end_tree "${PERFPLAN_TREE}program/"
    rm -f "$pp_dir/hook-pid"
    if grep -qx 'load-exit 0' "$pp_run_dir/facts" && ! grep -q '^timeout' "$pp_run_dir/facts"; then
        pp_say ok
    else
        pp_say failed
    fi >"$pp_dir/result"
    # The load's output comes last, where metrics take their match. A server that died keeps the last word.
    [ -n "$pp_rank" ] || ! grep -Eq '^(load-exit|timeout)' "$pp_dir/facts" || for pp_log in stdout stderr; do
        [ -z "$(tail -c 1 "$pp_dir/$pp_log")" ] || echo >>"$pp_dir/$pp_log"
        cat "$pp_dir/load-$pp_log.log" >>"$pp_dir/$pp_log" 2>/dev/null
    done
}

# A launcher kills all ranks when one of them ends early, so each waits until the others have stopped their servers.
# Fails if this rank's server has died under the load.
await_other_ranks() {
    is_load_over && pp_note stopped
    pp_note finished
    is_load_over || return
    for _ in $(seq 60); do
        grep -L '^finished' "$pp_run_dir"/ranks/*/facts | grep -q . || return 0
        sleep 0.2
    done
}
