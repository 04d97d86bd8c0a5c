# Gives a program's runtime what perf needs of it, and keeps the maps that name its generated code.
: "${pp_runtime_knob-}" "${pp_chooses_stacks-}" "${pp_asks_for_map-}" # Inputs from the case's script, with tell_case_runtime.
: "${pp_case-}" "${pp_job-}" "${pp_dir-}" "${pp_run_dir-}" "${pp_attached-}" "${pp_pid-}" # Inputs from the task.

# Sets pp_language, and may change pp_stack_options.
adapt_to_runtime() {
    pp_language=$pp_runtime_knob pp_is_news=''
    case $pp_language,$pp_case,$pp_attach in
        auto,trial-* | auto,support-* | auto,*,system) return ;;
        auto,*,) recognize_runtime ;;
        auto,*) pp_language=$(tell_binary "/proc/$pp_attached/exe") pp_is_news=yes ;;
    esac
    case $pp_language in
        java | node | go) note_choice runtime "$pp_language" ;;
        unwindless) pp_note no-unwind-table && return ;;
        *) return ;;
    esac
    pp_choices=
    # Neither generated code nor Go's has the tables that dwarf needs.
    if [ -n "$pp_chooses_stacks" ]; then
        pp_stack_options='--call-graph fp' pp_choices='; call-graph: fp'
        note_choice call-graph fp
    fi
    [ -n "$pp_attach" ] || choose_runtime_options
    if [ -n "${pp_options_variable-}" ]; then
        pp_choices="$pp_choices; $pp_options_variable gains $pp_runtime_options"
        note_choice "$pp_options_variable" "$pp_runtime_options"
    fi
    [ -z "$pp_is_news" ] || [ "${pp_rank:-0}" != 0 ] || pp_tell "the program's runtime is $pp_language$pp_choices"
}

# The choice of a rank is that of its run.
note_choice() {
    pp_say "chosen $1 $2" >>"$pp_run_dir/facts"
}

# The job remembers the answer for each build. Behind a wrapper it also depends on the case's arguments.
recognize_runtime() {
    read -r _ pp_build_signature _ pp_first_input <"$pp_run_dir/inputs" || return 0
    recall "runtime-$pp_build_signature" tell_binary "$pp_first_input"
    [ "$pp_language" != wrapper ] || recall "runtime-$pp_build_signature-$pp_case" tell_case_runtime
}

# recall NAME COMMAND...: sets pp_language to what the command prints.
recall() {
    pp_memory=$pp_job/cases/$1
    shift
    { read -r pp_language <"$pp_memory"; } 2>/dev/null && return
    pp_language=$(set_environment; "$@") pp_is_news=yes
    { pp_say "$pp_language" >"$pp_memory"; } 2>/dev/null
}

choose_runtime_options() {
    case $pp_language in
        java)
            # A Java before 17 has no perf map, and must start all the same.
            pp_options_variable=JAVA_TOOL_OPTIONS
            pp_runtime_options='-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer'
            ;;
        node)
            pp_options_variable=NODE_OPTIONS pp_runtime_options=--interpreted-frames-native-stack
            # The full map also names regular expressions, but makes Node write a log into its working folder.
            case $pp_asks_for_map$(set_environment; pp_say "${NODE_OPTIONS-}") in
                yes* | *--perf[-_]basic[-_]prof*) ;;
                *) pp_runtime_options="--perf-basic-prof-only-functions $pp_runtime_options" ;;
            esac
            ;;
    esac
}

# The user's own options come last, and so have the last word.
export_runtime_options() {
    [ -n "${pp_options_variable-}" ] || return 0
    eval "pp_own_options=\${$pp_options_variable-}"
    export "$pp_options_variable=$pp_runtime_options${pp_own_options:+ $pp_own_options}"
}

# A runtime writes /tmp/perf-PID.map, and a later process may get the same pid. So the run takes its maps at once.
keep_maps() {
    pp_recorded_pids=
    [ -n "$pp_attach" ] || pp_note maps-kept
    for pp_map in /tmp/perf-[0-9]*.map; do
        pp_owner=${pp_map#/tmp/perf-} && pp_owner=${pp_owner%.map}
        # shellcheck disable=SC3013 # dash and BusyBox have -nt too
        if [ ! -f "$pp_map" ] || [ -L "$pp_map" ]; then
            continue
        elif [ -n "$pp_attach" ]; then
            ! was_recorded "$pp_owner" || cp "$pp_map" "$pp_dir/raw"
        elif [ "$pp_map" -nt "$pp_run_dir/inputs" ] && was_recorded "$pp_owner"; then
            mv "$pp_map" "$pp_dir/raw"
            remove_empty_logs "$pp_owner"
        fi
    done 2>/dev/null
}

was_recorded() {
    [ "$1" != "$pp_pid" ] || return 0
    [ -n "$pp_recorded_pids" ] || pp_recorded_pids=" $(list_recorded_pids) "
    case $pp_recorded_pids in *" $1 "*) ;; *) return 1 ;; esac
}

# Those of samples and of new processes, since one may end before its first sample.
list_recorded_pids() {
    isolate_perf
    perf script --force --fields pid --show-task-events --input "$pp_dir/raw/perf.data" |
        awk '{ sub(/.*PERF_RECORD_FORK\(/, "") } !seen[$1 + 0]++ { printf "%d ", $1 }'
}

# Node opens V8's log along with the full map. One that the user has asked for has events in it.
remove_empty_logs() {
    for pp_log in ./isolate-0x*-"$1"-v8.log; do
        [ ! -f "$pp_log" ] || grep -Eq '^(tick|code-creation),' "$pp_log" || rm -f "$pp_log"
    done
}
