# Under `attach`, measure.sh loads this file last, to replace the functions that start and stop a program.
# The process is not ours, so it never gets a signal.
# It calls note_clock from program.sh; note_live_peaks from peak.sh.
: "${pp_stop_after-}" # Inputs from the case's script.
: "${pp_dir-}" "${pp_attached-}" # Inputs from task.sh.

hold_program() {
    pp_pid=$pp_attached
    # An interpreter has read its sources long before the run.
    [ "$pp_pid" = system ] || awk '
        $1 == "btime" { boot = $2 }
        FILENAME != "/proc/stat" { sub(/.*[)] /, ""); printf "process-start %.0f\n", int(boot + $20 / 100 + 0.5) }
    ' /proc/stat "/proc/$pp_pid/stat" >>"$pp_dir/facts"
}

drop_program() {
    :
}

release_program() {
    note_clock start
    sleep "$pp_stop_after" 3>&-
    note_clock duration
    note_clock end
    [ "$pp_pid" = system ] || note_live_peaks none "$pp_pid"
    pp_note "exit 0"
    pp_say ok >"$pp_dir/result"
}

await_python() {
    pp_root=$pp_pid
}
