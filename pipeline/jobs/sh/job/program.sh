# Starting, timing and stopping the program. Each profiler's profile_program is made of these.
# It calls exec_ranks from mpi.sh, and the functions of marks.sh, peak.sh, placement.sh and load.sh.
# Inputs from the case's script, with exec_profiler, set_environment.
: "${pp_launcher-}" "${pp_exit_codes-}" "${pp_timeout-}" "${pp_load-}"
: "${pp_rank-}" "${pp_dir-}" "${pp_run_dir-}" "${pp_alarm-}" "${pp_bin-}" "${pp_newline-}" # Inputs from task.sh.
: "${pp_job-}" "${pp_task_dir-}"
: "${pp_starts_program-}" "${pp_profiler_pid-}" # Inputs from the profiler, with halt_profiler, flush_profiler.
. "$pp_bin/marks.sh"
. "$pp_bin/peak.sh"
. "$pp_bin/placement.sh"
[ -z "$pp_load" ] || . "$pp_bin/load.sh"

note_clock() {
    # shellcheck disable=SC3028 # date where the shell has no clock
    pp_now=${EPOCHREALTIME:-$(date +%s.%N)}
    read -r pp_uptime _ </proc/uptime
    pp_note "$1 $pp_now $pp_uptime"
}

note_ticks() {
    read -r _ pp_ticks </proc/stat
    pp_note "$1 $pp_ticks"
    ! { read -r pp_loadavg </proc/loadavg; } 2>/dev/null || pp_note "load-${1#*-} $pp_loadavg"
}

# A command that puts its work in the background returns at once, and would pass for a fast program.
# A helper that it leaves asleep, or one that is about to end, is no such case.
note_left_running() {
    pp_left=$(pp_eldest="$pp_pid $pp_held_at" list_tree "${PERFPLAN_TREE}program/")
    [ -n "$pp_left" ] && sleep 0.2 || return 0
    for pp_member in $(list_tree "${PERFPLAN_TREE}program/"); do
        ! grep -qs '^State:.R' /proc/"$pp_member"/task/*/status || pp_note "left-running $(cat "/proc/$pp_member/comm")"
    done
}

# Whether this task starts the launcher of an MPI run, which then starts a task for each rank.
starts_ranks() {
    [ -n "$pp_launcher" ] && [ -z "$pp_rank" ]
}

# Whether this is no trial, warm-up, control run or single rank.
is_measured_run() {
    case ${pp_dir#"$pp_job"/} in runs/*/*/*) return 1 ;; runs/*) ;; *) return 1 ;; esac
}

exec_program() {
    if starts_ranks; then
        exec_ranks
    elif [ -n "${pp_starts_program-}" ]; then
        exec_profiler
    else
        exec_metered_program
    fi
}

# hold_program [COMMAND]: forks the program and holds it just before its exec, so that a profiler can attach.
# COMMAND may add to its environment. Sets pp_pid.
hold_program() {
    mkfifo "$pp_dir/gate.fifo" "$pp_dir/held.fifo" "$pp_dir/status.fifo" "$pp_dir/marks.fifo" "$pp_dir/stamper.fifo" || exit
    exec 6<>"$pp_dir/gate.fifo"
    find_meter
    read -r pp_held_at _ </proc/uptime
    parent_program "$@" &
    pp_parent=$!
    read -r pp_pid <"$pp_dir/held.fifo"
    starts_ranks || start_stamper
}

# The program's parent has no other child, so the CPU time and the memory of its children are the program's alone.
parent_program() {
    # In a group of its own, the program's `kill 0` spares us. A rank must stay in the group that its launcher knows.
    [ -z "${BASH_VERSION-}" ] || [ -n "$pp_rank" ] || set -m
    (
        trap - INT QUIT
        exec 3>&-
        # The output of ranks is gathered by their launcher.
        [ -n "$pp_rank" ] || exec >>"$pp_dir/stdout" 2>>"$pp_dir/stderr"
        [ -z "${pp_input-}" ] || ! is_measured_run || exec <"$pp_input"
        export PERFPLAN_TREE="${PERFPLAN_TREE}program/"
        starts_ranks || export_marks
        set_environment
        "$@"
        read -r _ <&6
        exec 6>&-
        exec_program
    ) &
    set +m
    pp_say $! >"$pp_dir/held.fifo"
    {
        wait $! 2>/dev/null
        pp_status=$?
        note_clock end
        times >"$pp_dir/times"
        note_ticks ticks-end
        take_from_time
        pp_say "$pp_status"
    } >"$pp_dir/status.fifo"
    exec_meter
}

# Lets the program go and waits for it. Sets pp_status.
release_program() {
    expect_threads
    set_alarm "$pp_stop_after" stop_program "$pp_stop_reason"
    { read -r pp_held _ <"/proc/$pp_pid/schedstat"; } 2>/dev/null && pp_note "held $pp_held"
    # See cut.sh.
    ! is_measured_run || pp_say "$pp_pid ${PERFPLAN_TREE}program/$pp_newline$pp_dir" >"$pp_task_dir/running"
    {
        note_ticks ticks-start
        note_clock start
        echo >&6
        [ -z "$pp_load" ] || start_load
        read -r pp_status || { pp_status=137 && note_clock end; }
    } <"$pp_dir/status.fifo"
    ! is_measured_run || : >"$pp_task_dir/running"
    clear_alarm "$pp_alarm"
    forget_threads
    [ -z "$pp_load" ] || finish_load
    starts_ranks || stop_stamper
    judge_status
    [ "$pp_dir" != "$pp_run_dir" ] || [ -n "$pp_launcher${pp_starts_program-}" ] || note_left_running
    # The parent has read the peak meanwhile.
    wait "$pp_parent" 2>/dev/null
}

drop_program() {
    kill -KILL "$pp_parent" "$pp_pid"
}

judge_status() {
    pp_note "exit $pp_status"
    if [ ! -s "$pp_dir/result" ]; then
        case " $pp_exit_codes " in
            *" $pp_status "*) pp_say ok ;;
            *) pp_say failed ;;
        esac >"$pp_dir/result"
    fi
}

# For a program whose `duration` is kept by others, who need some time to start. Our alarm is then a backstop.
allow_for_start_up() {
    [ "$pp_stop_reason" != duration ] || pp_stop_after=$((${pp_stop_after%.*} + 60))
    if [ -n "$pp_timeout" ] && [ "${pp_timeout%.*}" -lt "${pp_stop_after%.*}" ]; then
        pp_stop_after=$pp_timeout pp_stop_reason=timeout
    fi
}

# A signal would lose the peaks of processes that nobody waits for, and what a profiler inside them has not written.
save_before_signal() {
    note_live_peaks "${PERFPLAN_TREE}program/" "$pp_pid"
    ! command -v flush_profiler >/dev/null || flush_profiler
}

stop_program() {
    note_clock "$1"
    if [ "$1" = duration ]; then pp_say ok; else pp_say failed; fi >"$pp_dir/result"
    [ -z "${pp_profiler_pid-}" ] || kill -INT "$pp_profiler_pid"
    save_before_signal
    [ -z "${pp_starts_program-}" ] || starts_ranks || halt_profiler "$1"
    end_tree "${PERFPLAN_TREE}program/" "$pp_pid"
}

# Asks the profiler to write its data, and gives it five minutes.
finish_profiler() {
    kill -INT "$pp_profiler_pid" 2>/dev/null
    set_alarm 300 kill -KILL "$pp_profiler_pid"
    wait "$pp_profiler_pid" 2>/dev/null
    pp_status=$?
    pp_note "profiler-exit $pp_status"
    # A profiler may end by the signal that stopped it, which is no crash.
    case $pp_status in
        130 | 143) ;;
        129 | 1[3-5]?) [ ! -e "$pp_dir/profiler.log" ] || { pp_note profiler-crashed && pp_say failed >"$pp_dir/result"; } ;;
    esac
    clear_alarm "$pp_alarm"
    # A profiler's last words are written as it stops.
    pp_writes=$(TZ=UTC0 exec stat -c %y, "$pp_dir/profiler.log" "$pp_dir/times" 2>/dev/null)
    [ "$pp_writes" = "${pp_writes#*"$pp_newline"}" ] || pp_note "last-writes ${pp_writes%%"$pp_newline"*}${pp_writes#*"$pp_newline"}"
}
