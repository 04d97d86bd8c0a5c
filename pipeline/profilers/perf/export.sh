# Turns a recording into stacks and source lines. It follows perf.sh.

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
    export_stacks >"$pp_dir/raw/stacks.txt"
    pp_status=$?
    rm -rf "$pp_cache"
    [ $pp_status = 0 ] && [ "$(tail -n 1 "$pp_dir/raw/stacks.txt")" = "status 0" ] || return
    if [ -n "$pp_copies_stacks" ] && is_lost_in_libc; then ask_for_repair; fi
    if command -v addr2line >/dev/null; then find_hot_lines >"$pp_dir/raw/lines.txt"; fi
    return 0
}

# The controller does it, once: see repair.py.
ask_for_repair() {
    [ ! -e "$pp_dir/raw/repaired" ] && : >"$pp_dir/raw/needs-repair"
}

# Where the cause of a failure is known, it would tell nothing.
spare_control_run() {
    rm -f "$pp_run_dir/control-limit"
}

# Whether one sample in a hundred has no frame of the program, nor of any library but libc and libm.
is_lost_in_libc() {
    LC_ALL=C awk -F '\t' '
        NF > 1 {
            in_libc = elsewhere = 0
            for (i = 2; i <= NF; i++)
                if ($i ~ /\/lib[cm][-.][^\/]*\)$/) in_libc = 1
                else if ($i !~ /^ *ffff|vdso/) elsewhere = 1
            all += $1
            if (in_libc && !elsewhere) lost += $1
        }
        END { exit !(lost >= 3 && lost >= all / 100) }' "$pp_dir/raw/stacks.txt"
}

# A perf that has this field prints addresses in memory, where an older one prints offsets in the file.
print_offset_field() {
    perf script --fields dsoff --input /dev/null 2>&1 | grep -q 'Invalid field' || pp_say ,dsoff
}

# Picks the quickest way for the size of the recording. perf unpacks all of a compressed one into memory.
export_stacks() {
    ask_once print_offset_field
    pp_offset_field=$pp_answer
    pp_megabytes=$(awk '/Captured and wrote/ { for (i = 2; i <= NF; i++) if ($i ~ /^MB/) size = $(i - 1) }
        END { print int(size) }' "$pp_dir/profiler.log" 2>/dev/null)
    pp_free=$(awk '/^(MemFree|Cached|SwapFree):/ { free += $2 } END { print int(free / 1024) }' /proc/meminfo)
    if [ "${pp_megabytes:=0}" -gt "$pp_free" ] && grep -q 'compressed (original' "$pp_dir/profiler.log"; then
        pp_say "perf would need $pp_megabytes MB of memory, and $pp_free MB are free" >&2
        spare_control_run
        return 1
    elif [ "$pp_megabytes" -ge 8 ] && command -v print_callers >/dev/null; then
        export_in_parts
    elif [ "$pp_megabytes" -ge 64 ] && command -v print_times >/dev/null; then
        export_in_slices || export_samples
    else
        export_samples
    fi
}

export_samples() {
    {
        { pp_warnings=$(print_samples "$@" 2>&1 >&3); } 3>&1
        pp_status=$?
        [ -z "$pp_warnings" ] || pp_say "$pp_warnings" >&2
        case $pp_warnings in
            *"Couldn't decompress"*) ask_for_repair && spare_control_run ;;
            *"samples and lost"*) pp_say "$pp_warnings" | grep '^Processed' ;;
        esac
        pp_say "status $pp_status"
    } | fold_samples
}

# With fp, printing every frame takes most of the time. So perf adds up the stacks itself, but then names no modules:
# a second pass lists those, and a third has each sample's running function alone, with its address.
export_in_parts() {
    print_modules >"$pp_dir/raw/modules.txt" &
    print_callers >"$pp_dir/raw/callers.txt" && export_samples --max-stack 1
    pp_status=$?
    wait $! && return $pp_status
}

# With dwarf, unwinding takes the time, so each free core gets a slice of the run. Prints nothing unless all succeed.
export_in_slices() {
    pp_slices=$(list_slices) pp_slicers='' pp_count=0
    [ -n "$pp_slices" ] || return
    for pp_slice in $pp_slices; do
        pp_count=$((pp_count + 1))
        export_samples --time "$pp_slice" >"$pp_dir/slice-$pp_count" &
        pp_slicers="$pp_slicers $!"
    done
    # shellcheck disable=SC2086 # a list of pids
    wait $pp_slicers
    # Each slice tells the losses of the whole recording.
    [ "$(cat "$pp_dir"/slice-* | grep -cx 'status 0')" = $pp_count ] && LC_ALL=C awk '
        $1 == "lost" { lost = $2 } $1 != "lost" && $1 != "status" { print }
        END { printf "lost %d\nstatus 0\n", lost }' "$pp_dir"/slice-*
    pp_status=$?
    rm -f "$pp_dir"/slice-*
    return $pp_status
}

# Spans of perf's clock that leave no gap, the outer ones open. A Slurm job may have less memory than it sees.
list_slices() {
    pp_lanes=$((pp_free / 4 / pp_megabytes))
    [ $pp_lanes -le "$pp_mode" ] || pp_lanes=$pp_mode
    [ -z "$pp_launcher${SLURM_JOB_ID-}" ] && [ "$pp_lanes" -gt 1 ] || return 0
    print_times 2>/dev/null | head -n 1 | LC_ALL=C awk -v lanes="$pp_lanes" -v delay="$pp_delay" '
        FILENAME == "-" { first = $1 + 0; next }
        $1 == "start" { start = $3 }
        $1 == "end" { span = $3 - start - delay }
        END {
            if (!first || span < 0.1) exit
            for (lane = 1; lane < lanes; lane++) {
                cut = sprintf("%.3f", first + span * lane / lanes)
                print from "," cut
                from = cut "000001"
            }
            print from ","
        }' - "$pp_dir/facts"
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
