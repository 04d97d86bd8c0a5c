# py-spy hides the exit status of a program that it starts, and may only attach to its own descendants.
# So a shell starts the program's timer, and then becomes py-spy.
# It calls hold_program, release_program, finish_profiler from program.sh.
: "${pp_local_tool-}" "${pp_delay-}" # Inputs from the case's script, with set_environment, list_program, exec_profiler.
: "${pp_dir-}" "${pp_scratch_dir-}" # Inputs from task.sh.

prepare_profiler() {
    for pp_spy in "${pp_local_tool-}" "$(command -v py-spy)" "$pp_scratch_dir/tools/py-spy"; do
        [ ! -f "$pp_spy" ] || [ ! -x "$pp_spy" ] || return 0
    done
    pp_fail "py-spy is not on the PATH"
}

probe_profiler() {
    prepare_profiler
    "$pp_spy" --version
}

# Sets pp_root, the process to attach to. py-spy gives up on one that isn't Python yet, such as a version
# manager's shim, but keeps trying children: so for anything but Python itself it gets the timer.
await_python() {
    # An interpreter of another name may have no file of Python's mapped.
    pp_program=$(set_environment; list_program)
    for pp_pause in 0.002 0.005 0.01 0.01 0.02 0.02 0.05 0.05 0.1 0.1 0.2 0.2 0.2 0.5 0.5 0.5 0.5 1 1 1 1 1 1; do
        pp_root=$pp_pid
        grep -qs 'python[0-9]' "/proc/$pp_pid/maps" && return
        # shellcheck disable=SC3013 # dash and BusyBox have -ef too
        if [ "/proc/$pp_pid/exe" -ef "$pp_program" ]; then
            [ "$(tell_python "$pp_program")" != yes ] || return 0
            pp_program=
        fi
        pp_root=$pp_timer
        for pp_member in $(list_tree "${PERFPLAN_TREE}program/" "$pp_pid"); do
            [ "$pp_member" = "$pp_pid" ] || ! grep -qs 'python[0-9]' "/proc/$pp_member/maps" || return 0
        done
        sleep $pp_pause
    done
}

trial_worked() {
    grep -q 'Sampling process' profiler.log
}

profiler_has_ended() {
    grep -Eq 'Wrote speedscope|^Error' profiler.log
}

list_sampled_files() {
    grep -o '"file":"/[^"]*' "$pp_dir/raw/py-spy.json" | cut -c 9- | grep -v '/lib/python[0-9.t]*/'
}

profile_program() {
    mkfifo "$pp_dir/pid.fifo" "$pp_dir/timer.fifo" || exit
    (
        read -r pp_profiler_pid _ </proc/self/stat
        {
            hold_program
            echo "$pp_pid" >"$pp_dir/pid.fifo"
            release_program
        } 3>"$pp_dir/timer.fifo" &
        pp_timer=$!
        read -r pp_pid <"$pp_dir/pid.fifo"
        [ -z "$pp_delay" ] || sleep "$pp_delay"
        await_python
        exec_profiler >"$pp_dir/profiler.log" 2>&1
    ) &
    pp_profiler_pid=$!
    read -r _ <"$pp_dir/timer.fifo"
    [ -e "$pp_dir/profiler.log" ] || kill -KILL $pp_profiler_pid
    finish_profiler
}
