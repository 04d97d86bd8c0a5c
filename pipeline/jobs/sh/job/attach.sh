# For `attach`, in place of program.sh's functions. The process is not ours: it never gets a signal.

hold_program() {
    pp_pid=$pp_attached
}

drop_program() {
    :
}

release_program() {
    note_clock start
    sleep "$pp_stop_after" 3>&-
    note_clock duration
    note_clock end
    pp_note "exit 0"
    pp_say ok >"$pp_dir/result"
}

await_python() {
    pp_root=$pp_pid
}
