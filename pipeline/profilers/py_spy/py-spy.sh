# py-spy hides the exit status of a program that it starts, and may only attach to its own descendants.
# So a shell starts the program's timer, and then becomes py-spy. One further up becomes the py-spy that keeps time.
# It calls hold_program, release_program, finish_profiler from program.sh.
: "${pp_local_tool-}" "${pp_delay-}" # Inputs from the case's script, with set_environment, list_program, exec_profiler,
# exec_timeline.
: "${pp_attach-}" "${pp_attached-}" # Inputs from the case's script and from measure.sh.
: "${pp_dir-}" "${pp_scratch_dir-}" "${pp_alarm-}" # Inputs from task.sh.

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

# An interpreter has a file of Python's mapped, unless it is a copy under another name.
is_python() {
    grep -qs 'python[0-9]' "/proc/$1/maps"
}

# These are Python themselves, and py-spy loses a process that becomes another program.
will_exec() {
    tr '\0' ' ' <"/proc/$1/cmdline" | grep -Eq '^([^ ]+ )+[^ ]*/(poetry|pipenv|hatch) (.* )?run '
} 2>/dev/null

# What Python does during a pause is lost, so they stay short. They add up to ten seconds.
list_pauses() {
    pp_say "0.002 0.005 0.01 0.01 0.02 0.02 0.05 0.05 0.05 0.05"
    for _ in 1 2 3; do pp_say "0.1 0.1 0.1 0.1 0.1 0.1 0.1 0.1 0.1 0.1"; done
    for _ in 1 2 3 4 5 6 7; do pp_say "0.25 0.25 0.25 0.25"; done
}

# Sets pp_root, the first Python process, or else the timer. py-spy gives up on a process that isn't Python yet,
# such as a version manager's shim, but keeps trying children.
await_python() {
    pp_program=$(set_environment; list_program)
    for pp_pause in $(list_pauses); do
        pp_root=$pp_pid
        if is_python "$pp_pid"; then
            will_exec "$pp_pid" || return 0
        else
            # shellcheck disable=SC3013 # dash and BusyBox have -ef too
            if [ "/proc/$pp_pid/exe" -ef "$pp_program" ]; then
                [ "$(tell_python "$pp_program")" != yes ] || return 0
                pp_program=
            fi
            for pp_root in $(list_tree "${PERFPLAN_TREE}program/" "$pp_pid"); do
                ! is_python "$pp_root" || return 0
            done
        fi
        sleep "$pp_pause"
    done
    pp_root=$pp_timer
}

# Sets pp_python, unless the interpreter is embedded in a program that we must not start, and pp_is_old.
note_interpreter() {
    pp_python=$(readlink "/proc/$pp_root/exe") pp_is_old=''
    case ${pp_python##*/} in
        python | python[0-9]*) pp_note "interpreter $pp_python" ;;
        *) pp_python= ;;
    esac
    # shellcheck disable=SC2034 # exec_profiler reads it
    ! grep -Eqs 'python(2\.|3\.([0-9]|10)([^0-9]|$))' "/proc/$pp_root/maps" || { pp_is_old=yes && pp_note old-python; }
}

list_cores() {
    awk -F '[\t,]' '/^Cpus_allowed_list/ {
        for (i = 2; i <= NF; i++) {
            last = split($i, ends, "-")
            for (core = ends[1] + 0; core <= ends[last] + 0; core++) print core
        }
    }' /proc/self/status
}

# leave_core PID...: keeps them off Python's core. The kernel would put one py-spy there while the other has the only
# free core, even at idle priority.
leave_core() {
    read -r pp_stat <"/proc/$pp_root/stat" || return 0
    # shellcheck disable=SC2086 # the fields after the name
    set -- "$*" ${pp_stat##*) }
    pp_others=
    for pp_core in $pp_cores; do [ "$pp_core" = "${38}" ] || pp_others=$pp_others${pp_others:+,}$pp_core; done
    for pp_member in ${pp_others:+$1}; do taskset -pc "$pp_others" "$pp_member"; done
} >/dev/null 2>&1

# py-spy ends with the last Python that it knows, but a wrapper may start another. So it also gets one that sleeps.
watch_wrapper() {
    pp_root=$pp_timer
    [ -n "$pp_python" ] || return 0
    (set_environment; exec "$pp_python" -ESc 'import time; time.sleep(1e8)') >/dev/null 2>&1 &
    pp_note "sleeper $!"
    pp_root=$pp_profiler_pid
}

print_fact() {
    sed -n "s/^$1 //p" "$pp_dir/facts"
}

trial_worked() {
    grep -q 'Sampling process' profiler.log
}

profiler_has_ended() {
    grep -Eq 'Wrote raw|^Error' profiler.log
}

list_sampled_files() {
    {
        sed 's/ [0-9]*$//' "$pp_dir/raw/py-spy.txt" | tr ';' '\n' | sed -n 's/:[0-9]*)$/)/; s|^[^/"]* (\(/.*\))$|\1|p'
        grep -o '"file":"/[^"]*' "$pp_dir/raw/py-spy.json" | cut -c 9-
    } | grep -v '/lib/python[0-9.t]*/'
}

# For sources.sh: the lines of each Python function that is in 0.5% of the samples. Nothing tells a C frame's build.
list_hot_code() {
    LC_ALL=C awk -F ';' '
        {
            weight = $NF
            sub(/.* /, "", weight)
            all += weight
            for (i = 1; i <= NF; i++) {
                if (!match($i, /:[1-9][0-9]*\)( [0-9]+)?$/)) continue
                line = substr($i, RSTART + 1) + 0
                if (counted[name = substr($i, 1, RSTART - 1)] != NR) total[name] += weight
                counted[name] = NR
                if (!seen[name, line]++) lines[name] = lines[name] " " line
            }
        }
        END {
            for (name in total) {
                file = substr(name, index(name, " (") + 2)
                if (total[name] >= all / 200 && file ~ /\.py$|(^|\/)[^.\/<]+$/) files[file] = files[file] lines[name]
            }
            for (file in files) print "file\t" file "\t" files[file]
        }' "$pp_dir/raw/py-spy.txt"
}

# Only the sources tell namesakes apart, and only the program's own interpreter is sure to read them.
write_outline() {
    pp_python=$(print_fact interpreter)
    [ -n "$pp_python" ] && [ -s "$pp_dir/raw/py-spy.txt" ] || return 0
    # shellcheck disable=SC2154 # the profiler's Python half appends it
    (set_environment; exec "$pp_python" -ISBc "$pp_outline" "$pp_dir/raw/py-spy.txt" "$pp_dir/raw/outline.json") 2>/dev/null
}

# The timeline is the outer of the two, so that the profile survives it.
profile_program() {
    pp_note "project $(pwd -P)"
    mkfifo "$pp_dir/pid.fifo" "$pp_dir/timer.fifo" "$pp_dir/root.fifo" "$pp_dir/sampled.fifo" || exit
    pp_cores=$(list_cores)
    (
        read -r pp_timeline _ </proc/self/stat
        sample_program 4>"$pp_dir/sampled.fifo" &
        read -r pp_root <"$pp_dir/root.fifo"
        # py-spy keeps a trace in memory, and must not take the program's.
        # shellcheck disable=SC3045 # dash and BusyBox have these too
        { ulimit -c 0; ulimit -d 2000000; } 2>/dev/null
        exec_timeline >"$pp_dir/raw/timeline.log" 2>&1
    ) &
    pp_timeline=$!
    read -r _ <"$pp_dir/sampled.fifo"
    if [ -e "$pp_dir/raw/timeline.log" ]; then kill -INT $pp_timeline; else kill -KILL $pp_timeline; fi 2>/dev/null
    set_alarm 300 kill -KILL $pp_timeline
    write_outline
    wait $pp_timeline 2>/dev/null
    clear_alarm "$pp_alarm"
}

sample_program() {
    (
        exec 4>&-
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
        leave_core "$pp_profiler_pid" "$pp_timeline"
        note_interpreter
        [ "$pp_root" = "$pp_pid" ] || watch_wrapper
        echo "$pp_root" >"$pp_dir/root.fifo"
        exec_profiler >"$pp_dir/profiler.log" 2>&1
    ) &
    pp_profiler_pid=$!
    read -r _ <"$pp_dir/timer.fifo"
    [ -e "$pp_dir/profiler.log" ] || kill -KILL $pp_profiler_pid
    finish_profiler
    pp_sleeper=$(print_fact sleeper)
    [ -z "$pp_sleeper" ] || kill -KILL "$pp_sleeper" 2>/dev/null
    ! grep -qs 'behind in sampling' "$pp_dir/profiler.log" || pp_note fell-behind
    grep -qs 'Sampling process' "$pp_dir/profiler.log" || blame_permissions
}

# py-spy passes over a process that it may not read as if it were no Python.
blame_permissions() {
    [ "$(id -u)" != 0 ] || return 0
    if [ -n "$pp_attach" ]; then pp_allowing=0; else pp_allowing=1; fi
    if [ -n "$pp_attach" ] && [ "$(stat -c %u "/proc/$pp_attached" || id -u)" != "$(id -u)" ]; then
        pp_say "py-spy: the process is another user's" >>"$pp_dir/profiler.log"
    elif read -r pp_scope </proc/sys/kernel/yama/ptrace_scope && [ "$pp_scope" -gt "$pp_allowing" ]; then
        pp_say "py-spy: kernel.yama.ptrace_scope is $pp_scope, and this needs $pp_allowing" >>"$pp_dir/profiler.log"
    fi
} 2>/dev/null
