# perf attaches to the held program from a session of its own, so a launcher that kills the program spares the data.

probe_profiler() {
    command -v perf >/dev/null || pp_fail "perf is not on the PATH"
    perf --version || return
}

# Options that depend on the user, the kernel and how perf was built.
list_perf_options() {
    read -r pp_paranoid </proc/sys/kernel/perf_event_paranoid
    [ "$pp_paranoid" -le 1 ] || [ "$(id -u)" = 0 ] || printf '%s ' --all-user --user-callchains
    for pp_option in -z --buildid-mmap; do
        ! perf record --dry-run --no-bpf-event $pp_option >/dev/null 2>&1 || printf '%s ' $pp_option
    done
}

# The user's ~/.perfconfig must not change the experiment, and a symbol server must not stall it.
isolate_perf() {
    export PERF_CONFIG=/dev/null DEBUGINFOD_URLS=
}

prepare_profiler() {
    sign_path "$(command -v perf)" || pp_fail "perf is not on the PATH"
    pp_cache=$pp_job/cases/perf-$pp_signature
    [ -e "$pp_cache" ] || { (isolate_perf; list_perf_options) >"$pp_cache.$$" && mv "$pp_cache.$$" "$pp_cache"; }
    read -r pp_perf_options <"$pp_cache"
    pp_note "options $pp_perf_options"
}

profile_program() {
    mkfifo "$pp_dir/control.fifo" "$pp_dir/ack.fifo" || exit
    hold_program
    exec 7<>"$pp_dir/control.fifo"
    # shellcheck disable=SC2086 # one option a word
    (isolate_perf; exec_profiler $pp_perf_options) 8>"$pp_dir/ack.fifo" >"$pp_dir/profiler.log" 2>&1 6>&- &
    pp_profiler_pid=$!
    exec 8<"$pp_dir/ack.fifo"

    # perf answers once it is attached, and closes the FIFO if it can't.
    if [ -z "$pp_delay" ]; then echo enable; else echo disable; fi >&7
    set_alarm 60 kill -KILL $pp_profiler_pid
    read -r _ <&8 && pp_answered=yes || pp_answered=
    clear_alarm "$pp_alarm"
    if [ -z "$pp_answered" ]; then
        drop_program
        pp_say failed >"$pp_dir/result"
    else
        set_alarm "$pp_delay" echo enable >&7
        pp_delay_alarm=$pp_alarm
        release_program
        clear_alarm "$pp_delay_alarm"
    fi
    finish_profiler
}

trial_worked() {
    grep -q 'Captured and wrote' profiler.log
}

profiler_has_ended() {
    trial_worked
}

export_profile() {
    [ -s "$pp_dir/raw/perf.data" ] || return 0
    isolate_perf
    # perf finds other copies of a binary, such as an unstripped one, by build id in a cache.
    pp_cache=$pp_dir/build-ids
    list_symbol_folders | while IFS= read -r pp_folder; do
        [ -d "$pp_folder" ] || pp_fail "symbols: $pp_folder is not a folder"
        find -L "$pp_folder" -type f \( -perm -100 -o -name '*.so*' -o -name '*.debug' \) \
            -exec perf --buildid-dir "$pp_cache" buildid-cache --update {} \; >/dev/null 2>&1
    done || return
    { print_samples; pp_say "status $?"; } | fold_samples >"$pp_dir/raw/stacks.txt"
    pp_status=$?
    rm -rf "$pp_cache"
    return $pp_status
}

list_sampled_files() {
    awk -F '\t' '{ for (i = 2; i <= NF; i++) if (match($i, / \(\/.*\)$/)) print substr($i, RSTART + 2, RLENGTH - 3) }' \
        "$pp_dir/raw/stacks.txt"
}

# Adds up equal samples: "COUNT WEIGHT EVENT THREAD NAME", then a tab before each frame, the running one first.
fold_samples() {
    LC_ALL=C awk '
        function flush() { if (key != "") { count[key]++; weight[key] += period; key = "" } }
        /^\t/ { key = key $0; next }
        { flush() }
        /^status [0-9]+$/ { status = $0; next }
        /PERF_RECORD_LOST/ { lost += $NF; next }
        match($0, / -?[0-9]+\/-?[0-9]+ +[0-9]+ +[^ ]+: /) {
            name = substr($0, 1, RSTART - 1)
            frame = substr($0, RSTART + RLENGTH)
            split(substr($0, RSTART, RLENGTH), field, " ")
            period = field[2]
            key = field[3] " " field[1] " " name (frame ~ /[^ ]/ ? "\t" frame : "")
        }
        END {
            flush()
            for (key in count) printf "%d %.0f %s\n", count[key], weight[key], key
            printf "lost %d\n%s\n", lost, status
        }'
}
