# perf attaches to the held program from a session of its own, so a launcher that kills the program spares the data.

probe_profiler() {
    command -v perf >/dev/null || pp_fail "perf is not on the PATH"
    perf --version || return
    [ "${pp_analysis-}" != counters ] || is_counted cycles || pp_note no-counters
}

is_counted() {
    ! perf stat --event "$1" true 2>&1 | grep -q 'not supported'
}

# Options that depend on the user, the kernel and how perf was built.
list_perf_options() {
    [ "$pp_paranoid" -le 1 ] || [ "$(id -u)" = 0 ] || printf '%s ' --all-user --user-callchains
    for pp_option in -z --buildid-mmap --synth=task; do
        ! perf record --dry-run --no-bpf-event $pp_option >/dev/null 2>&1 || printf '%s ' $pp_option
    done
}

# From 6.16 to early 7.2, perf aborts when what it takes from its buffer at once compresses to more than 64 KB.
print_larger_buffer() {
    perf --version | grep -Eq ' (6\.1[6-9]|7\.[012])([^0-9]|$)' || pp_say "-m 512"
}

# A perf that has this field prints addresses in memory, where an older one prints offsets in the file.
print_offset_field() {
    perf script --fields dsoff --input /dev/null 2>&1 | grep -q 'Invalid field' || pp_say ,dsoff
}

# The user's ~/.perfconfig must not change the experiment, and a symbol server must not stall it.
isolate_perf() {
    export PERF_CONFIG=/dev/null DEBUGINFOD_URLS=
}

# With CAP_IPC_LOCK, or a limit that has room for 2 MB a core.
may_lock_more() {
    awk '$1 == "CapEff:" { may_pin = $2 ~ /[4567cdef]...$/ } $1 == "processor" { cores++ } /^Max locked/ { limit = $4 }
        END { exit !(cores <= 64 && (may_pin || limit == "unlimited" || limit >= cores * 2200000)) }' \
        /proc/self/status /proc/cpuinfo /proc/self/limits
}

# ask_once FUNCTION: sets pp_answer to the line that it prints of this perf, which the job then remembers.
ask_once() {
    sign_path "$(command -v perf)" || pp_fail "perf is not on the PATH"
    read -r pp_paranoid </proc/sys/kernel/perf_event_paranoid
    pp_memory=$pp_job/cases/$1-$pp_signature-$pp_paranoid
    { read -r pp_answer <"$pp_memory"; } 2>/dev/null && return
    pp_answer=$(isolate_perf; "$1")
    { pp_say "$pp_answer" >"$pp_memory"; } 2>/dev/null
}

prepare_profiler() {
    ask_once list_perf_options
    pp_perf_options=$pp_answer
    # The held shell's libc must stay unknown to perf, which would unwind the program's by its address.
    # A process that was there before has all its mappings to tell.
    [ -z "$pp_attach" ] || pp_perf_options=${pp_perf_options%--synth=task*}
    # The usual buffer holds 60 ms of dwarf samples, which a busy machine overruns.
    if [ -n "$pp_copies_stacks" ] && [ -z "$pp_launcher" ] && may_lock_more; then
        ask_once print_larger_buffer
        pp_perf_options="$pp_answer $pp_perf_options"
    fi
    # The stack at which a thread waits is taken in the kernel.
    case $pp_analysis,$pp_perf_options in
        threading,*--all-user*) ;;
        threading,*) pp_perf_options="$pp_perf_options --event=context-switches/period=1/" ;;
    esac
    # perf would sample a clock in place of cycles, and say nothing.
    case $pp_case in
        trial-*) [ -z "$pp_needed_event" ] || is_counted "$pp_needed_event" || pp_fail "The $pp_needed_event event is not supported." ;;
    esac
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
    profiler_has_ended
}

profiler_has_ended() {
    grep -Eqs 'Captured and wrote|;.*;.*;' profiler.log
}

describe_profiler() {
    show perf version --build-options
    show perf stat true
}

export_profile() {
    [ "$pp_analysis" != counters ] || return 0
    [ -s "$pp_dir/raw/perf.data" ] || return
    isolate_perf
    # perf finds other copies of a binary, such as an unstripped one, by build id in a cache.
    pp_cache=$pp_dir/build-ids
    list_symbol_folders | while IFS= read -r pp_folder; do
        [ -d "$pp_folder" ] || pp_fail "symbols: $pp_folder is not a folder"
        find -L "$pp_folder" -type f \( -perm -100 -o -name '*.so*' -o -name '*.debug' \) \
            -exec perf --buildid-dir "$pp_cache" buildid-cache --update {} \; >/dev/null 2>&1
    done || return
    if is_large; then export_in_parts; else export_samples; fi
    pp_status=$?
    rm -rf "$pp_cache"
    # The controller repairs that, and a control run would tell nothing.
    ! grep -qs "Couldn't decompress" "$pp_dir/export.log" || rm -f "$pp_run_dir/control-limit"
    [ $pp_status = 0 ] && [ "$(tail -n 1 "$pp_dir/raw/stacks.txt")" = "status 0" ] || return
    if command -v addr2line >/dev/null; then find_hot_lines >"$pp_dir/raw/lines.txt"; fi
    return 0
}

export_samples() {
    ask_once print_offset_field
    pp_offset_field=$pp_answer
    {
        { pp_warnings=$(print_samples "$@" 2>&1 >&3); } 3>&1
        pp_status=$?
        [ -z "$pp_warnings" ] || pp_say "$pp_warnings" >&2
        pp_say "$pp_warnings" | grep '^Processed .* samples and lost'
        pp_say "status $pp_status"
    } | fold_samples >"$pp_dir/raw/stacks.txt"
}

# Only where `perf report` can add up the stacks, and the recording has more than 8 MB before compression.
is_large() {
    command -v print_callers >/dev/null &&
        awk '/Captured and wrote/ { for (i = 2; i <= NF; i++) if ($i ~ /^MB/ && $(i - 1) > 8) large = 1 }
            END { exit !large }' "$pp_dir/profiler.log" 2>/dev/null
}

# Printing every frame takes most of the time. So perf adds up the stacks itself, but then names no modules:
# a second pass lists those, and a third has each sample's running function alone, with its address.
export_in_parts() {
    print_modules >"$pp_dir/raw/modules.txt" &
    print_callers >"$pp_dir/raw/callers.txt" && export_samples --max-stack 1
    pp_status=$?
    wait $! && return $pp_status
}

# perf's own srcline costs twenty times the export. This asks only for the hot addresses of the hot modules.
find_hot_lines() {
    LC_ALL=C awk -F '\t' '
        { split($1, head, " "); if (head[3] ~ /^(waiting|runnable)$/) next; all += head[2] }
        match($2, / \(\/.*\)$/) {
            path = substr($2, RSTART + 2, RLENGTH - 3)
            split($2, frame, " ")
            module[path] += head[2]
            weight[path, frame[1]] += head[2]
        }
        END {
            for (key in weight) {
                split(key, part, SUBSEP)
                if (weight[key] >= all / 2000 && module[part[1]] >= all / 20) hot[part[1]] = hot[part[1]] " " part[2]
            }
            for (path in hot) print hot[path] "\t" path
        }' "$pp_dir/raw/stacks.txt" | while IFS=$(printf '\t') read -r pp_offsets pp_path; do
        # perf gives offsets in the file, and addr2line takes addresses in memory.
        pp_shift=$(LC_ALL=C readelf -lW "$pp_path" | awk '$1 == "LOAD" && / R.E / { print $3 " - " $2; exit }')
        # shellcheck disable=SC2004 # it is an expression
        for pp_offset in $pp_offsets; do printf '%x\n' $((0x$pp_offset + ${pp_shift:-0})); done | addr2line -e "$pp_path" |
            for pp_offset in $pp_offsets; do
                read -r pp_place && printf '%s\t%s\t%s\n' "$pp_path" "$pp_offset" "$pp_place"
            done
    done
}

list_sampled_files() {
    awk -F '\t' '{ for (i = 2; i <= NF; i++) if (match($i, / \(\/.*\)$/)) print substr($i, RSTART + 2, RLENGTH - 3) }' \
        "$pp_dir/raw/stacks.txt"
}

# Adds up equal samples: "COUNT WEIGHT EVENT THREAD NAME", then a tab before each frame, the running one first.
# A frame is "OFFSET NAME (FILE)". In the kernel it has its address.
# The time from a switch out to the next switch in is the event "waiting", or after a preemption "runnable".
# A loss is recorded only with the next sample on its core. If none came, perf's closing warning tells of it.
fold_samples() {
    LC_ALL=C awk -v analysis="$pp_analysis" '
        function flush() {
            if (analysis == "threading" && event ~ /^context-switches/) left_at[id] = frames
            else if (event != "") { key = event " " id " " name frames; count[key]++; weight[key] += period }
            event = ""
        }
        function end_wait(thread, time) {
            key = away[thread] left_at[thread]
            count[key]++
            weight[key] += (time - since[thread]) * 1e9
            delete away[thread]
            delete left_at[thread]
        }
        function with_offsets(key,    part, parts, i, text, offset) {
            parts = split(key, part, "\t")
            text = part[1]
            for (i = 2; i <= parts; i++) {
                if (match(part[i], /\+0x[0-9a-f]+\)$/)) {
                    offset = substr(part[i], RSTART + 3, RLENGTH - 4)
                    part[i] = substr(part[i], 1, RSTART - 1) ")"
                    if (part[i] !~ /^ffff/) sub(/[0-9a-f]+/, offset, part[i])
                }
                text = text "\t" part[i]
            }
            return text
        }
        /^\t/ { frames = frames $0; next }
        { flush() }
        /^status [0-9]+$/ { status = $0; next }
        /PERF_RECORD_LOST/ { lost += $NF; next }
        /^Processed [0-9]+ samples and lost/ { if ($2 * $6 / 100 > lost) lost = $2 * $6 / 100; next }
        match($0, / -?[0-9]+\/-?[0-9]+ +([0-9.]+: +)?([0-9]+ +[^ ]+: |PERF_RECORD_SWITCH[A-Z_]* )/) {
            name = substr($0, 1, RSTART - 1)
            rest = substr($0, RSTART + RLENGTH)
            last = split(substr($0, RSTART, RLENGTH), field, " ")
            id = field[1]
            if (field[2] ~ /:$/) now = field[2] + 0
            if (field[last] !~ /^PERF_RECORD_SWITCH/) {
                event = field[last]
                period = field[last - 1]
                frames = rest ~ /[^ ]/ ? "\t" rest : ""
            } else if (rest ~ /^OUT/) {
                if (id !~ /^(0|-1)\//) away[id] = (rest ~ /preempt/ ? "runnable " : "waiting ") id " " name
                since[id] = now
            } else if (id in away) end_wait(id, now)
        }
        END {
            flush()
            for (id in since) if (id in away) end_wait(id, now)
            for (key in count) printf "%d %.0f %s\n", count[key], weight[key], (key ~ /\+0x/ ? with_offsets(key) : key)
            printf "lost %d\n%s\n", lost, status
        }'
}
