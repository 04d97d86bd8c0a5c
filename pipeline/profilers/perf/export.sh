# Shrinks a recording to raw/samples.txt, and has symbols.sh look up its addresses. samples.py reads both.
# Inputs from the case's script, with list_symbol_folders, print_samples and for_each_sysctl.
: "${pp_run_dir-}" "${pp_analysis-}" "${pp_copies_stacks-}" "${pp_launcher-}" "${pp_before-}" "${pp_after-}"
: "${pp_job-}" "${pp_dir-}" "${pp_task_dir-}" "${pp_mode-}" # Inputs from task.sh.
: "${pp_program-}" "${pp_program_digest-}" "${pp_kept_program-}" # Inputs from resolve.sh.
: "${pp_from-}" "${pp_until-}" "${pp_offset-}" # Inputs from window.sh, with read_span.
: "${pp_answer-}" # Inputs from perf.sh, with isolate_perf and ask_once.

export_profile() {
    [ "$pp_analysis" != counters ] || return 0
    [ -s "$pp_dir/raw/perf.data" ] || return
    isolate_perf
    for_each_sysctl unhide_kernel
    ask_once print_offset_field
    pp_offset_field=$pp_answer
    ! command -v read_span >/dev/null || read_span
    # A power of two, so that the slots of ranks and of coarser profiles fit each other.
    pp_slot=$(LC_ALL=C awk -v start="${pp_from:-0}" -v end="${pp_until:-8}" \
        'BEGIN { sub(/,/, ".", start); sub(/,/, ".", end); for (slot = 1 / 128; slot * 64 < end - start; slot *= 2); printf "%.7f", slot }')
    if should_defer; then
        keep_program
        pp_say "too-large $pp_slot" >"$pp_dir/raw/samples.txt"
        return
    fi
    copy_kernel_symbols
    gather_binaries && export_pieces >"$pp_dir/raw/samples.txt" && look_up_symbols >"$pp_dir/raw/symbols.txt"
    pp_status=$?
    rm -rf "$pp_dir/build-ids" "$pp_dir"/raw/piece-* "$pp_dir"/lane-* "$pp_dir/kallsyms" "$pp_dir/raw/changes"
    return $pp_status
}

# The kernel's names are read only now. A job that measures has the settings already, and its next run relies on them.
unhide_kernel() {
    case $1 in kernel.perf_event_paranoid | kernel.kptr_restrict) ;; *) return 0 ;; esac
    grep -qs '^measure ' "$pp_task_dir/queue" || (set_sysctl "$@")
}

# A perf that has this field prints addresses in memory, where an older one prints offsets in the file.
print_offset_field() {
    perf script --fields dsoff --input /dev/null 2>&1 | grep -q 'Invalid field' || pp_say ,dsoff
}

# Sets pp_kallsyms, if the run sampled the kernel that runs here. Reading a copy saves perf most of its start.
copy_kernel_symbols() {
    read -r pp_boot </proc/sys/kernel/random/boot_id
    pp_copy=$pp_job/cases/kallsyms-$pp_boot pp_kallsyms=
    grep -qs "^sampled-boot ${pp_boot%%-*}" "$pp_dir/facts" "$pp_run_dir/facts" || return 0
    # A user who may not know the addresses reads zeros.
    if [ ! -e "$pp_copy" ]; then
        grep -v '^0* ' /proc/kallsyms >"$pp_dir/kallsyms" && mv "$pp_dir/kallsyms" "$pp_copy" || return 0
    fi
    pp_kallsyms=$pp_copy
}

# perf holds a whole recording in memory, and prints every frame of every sample. So the controller first cuts a large
# one into small pieces: see repair.py. That waits for `fetch`, by when a hook may have rebuilt a library, or the job
# would have to queue again. Then it is done only if the memory does not suffice.
should_defer() {
    [ ! -e "$pp_dir/raw/repaired" ] && [ -e "$pp_dir/profiler.log" ] || return
    awk -v limit="$([ -n "$pp_copies_stacks" ] && echo 256 || echo 32)" -v urgent="$pp_before$pp_after${SLURM_JOB_ID-}" '
        /^chosen call-graph fp/ { limit = 32 }
        /Captured and wrote/ { for (i = 2; i <= NF; i++) if ($i ~ /^MB/) size = $(i - 1) }
        /^(MemFree|Cached|SwapFree):/ { free += $2 / 1024 }
        END { exit !(size > (urgent == "" ? limit : free)) }' "$pp_dir/profiler.log" "$pp_run_dir/facts" /proc/meminfo
}

# The program may be built again before the pieces come back. perf knows the copy by its build id.
keep_program() {
    grep -qs '^options .*--buildid-mmap' "$pp_dir/facts" && [ -n "$(print_build_id "$pp_program")" ] || return 0
    mkdir -p "$pp_job/kept" && cp -p "$pp_program" "$pp_dir/program" && mv "$pp_dir/program" "$pp_job/kept/$pp_program_digest"
}

print_build_id() {
    perf buildid-list --input "$1" 2>/dev/null | grep -E '^[0-9a-f]+$'
}

# perf finds other copies of a binary, such as an unstripped one, by build id in a cache.
gather_binaries() {
    [ -z "${pp_kept_program-}" ] || perf --buildid-dir "$pp_dir/build-ids" buildid-cache --add "$pp_kept_program" >&2
    list_symbol_folders | while IFS= read -r pp_folder; do
        [ -d "$pp_folder" ] || pp_fail "symbols: $pp_folder is not a folder"
        find -L "$pp_folder" -type f \( -perm -100 -o -name '*.so*' -o -name '*.debug' \) \
            -exec perf --buildid-dir "$pp_dir/build-ids" buildid-cache --update {} \; >/dev/null 2>&1
    done
}

# Each core takes every so-manyth piece. A wait can span pieces, so under `threading` one takes them all, in order.
export_pieces() {
    set -- "$pp_dir"/raw/piece-*
    if [ ! -e "$1" ]; then
        print_piece "$pp_dir/raw/perf.data" | fold_samples
        return
    fi
    pp_lanes=${pp_mode:-1} pp_folders=
    [ "$pp_analysis" != threading ] && [ -z "$pp_launcher" ] || pp_lanes=1
    for pp_lane in $(seq "$pp_lanes"); do
        (
            pp_place=0
            for pp_piece; do
                [ $((pp_place % pp_lanes + 1)) != "$pp_lane" ] || print_piece "$pp_piece"
                pp_place=$((pp_place + 1))
            done
        ) | fold_samples >"$pp_dir/lane-$pp_lane" &
        pp_folders="$pp_folders $!"
    done
    # shellcheck disable=SC2086 # a list of pids
    wait $pp_folders && cat "$pp_dir"/lane-*
}

print_piece() {
    { pp_warnings=$(print_samples ${pp_kallsyms:+--kallsyms "$pp_kallsyms"} --input "$1" 2>&1 >&3); } 3>&1
    pp_say "status $?"
    [ -z "$pp_warnings" ] || { pp_say "$pp_warnings" >&2 && pp_say "$pp_warnings" | sed 's/^/warning /'; }
}

# Adds up equal samples, and prints each frame and each stack once:
#   recording SLOT_SECONDS
#   started TIME                                        when slot 0 began, if that is known
#   frame ID, then with tabs: the offset in the file, the symbol, the offset in the symbol, the file
#             Without stacks an older perf tells no offset in the file, and @SYMBOL+OFFSET stands in its place.
#   stack ID FRAME...                                   the running frame first
#   sample COUNT WEIGHT SLOT[REGIONS] STACK EVENT PID/TID NAME      REGIONS are as in raw/changes
# The time from a switch out to the next switch in is the event "waiting", or after a preemption "runnable".
fold_samples() {
    pp_changes=$pp_dir/raw/changes LC_ALL=C awk -v analysis="$pp_analysis" -v slot="$pp_slot" -v started="${pp_from-}" \
        -v offset="${pp_offset-}" '
        function new_frame(text, is_in_memory,    address, symbol, within, path, at) {
            ids[text] = ++frames
            sub(/^[ \t]+/, "", text)
            address = text
            sub(/ .*/, "", address)
            at = match(text, / \([\/[]/) ? RSTART : length(text) + 1
            symbol = substr(text, length(address) + 2, at - length(address) - 2)
            path = substr(text, at + 2, length(text) - at - 2)
            if (match(path, /\+0x[0-9a-f]+$/)) {
                if (address !~ /^ffff/) address = substr(path, RSTART + 3)
                path = substr(path, 1, RSTART - 1)
                is_in_memory = 0
            }
            if (match(symbol, /\+0x[0-9a-f]+$/)) {
                within = substr(symbol, RSTART + 1)
                symbol = substr(symbol, 1, RSTART - 1)
                if (is_in_memory && address !~ /^ffff/ && symbol !~ / /) address = "@" symbol "+" within
            }
            print "frame " frames "\t" address "\t" symbol "\t" within "\t" path
            return frames
        }
        function stack_id() {
            if (!(stack in stacks)) print "stack " (stacks[stack] = ++stack_count) stack
            return stacks[stack]
        }
        function add(time, rest, weight, count,    key) {
            if (regions == "-" || time < origin) return
            key = sprintf("%.0f", int((time - origin) / slot)) regions " " rest
            weights[key] += weight
            counts[key] += count
        }
        function end_sample() {
            if (event == "") return
            if (analysis == "threading" && event ~ /^context-switches/) left_at[thread] = stack_id()
            else add(now, stack_id() " " event " " thread " " name, period, 1)
            event = ""
        }
        function add_wait(waiter, until,    from, to, place) {
            from = since[waiter] < origin ? origin : since[waiter]
            for (place = int((from - origin) / slot); from < until && regions != "-"; from = to) {
                to = origin + ++place * slot
                if (to > until) to = until
                if (to > from) add((from + to) / 2, (left_at[waiter] + 0) " " away[waiter], (to - from) * 1e9, 0)
            }
            if (until > since[waiter]) since[waiter] = until
        }
        function end_wait(waiter) {
            add_wait(waiter, now)
            delete away[waiter]
            delete left_at[waiter]
        }
        function read_change(    line, at) {
            has_change = (getline line <changes) > 0
            at = index(line, " ")
            change_at = substr(line, 1, at - 1) - offset
            next_regions = substr(line, at + 1)
        }
        # Samples and changes both come in the order of time, but pieces may overlap.
        function follow_changes(    waiter) {
            if (is_new_piece && now < changed_at) { close(changes); read_change() }
            for (is_new_piece = 0; has_change && change_at <= now; read_change()) {
                for (waiter in away) add_wait(waiter, change_at)
                regions = next_regions
                changed_at = change_at
            }
        }
        BEGIN { print "recording " slot; changes = ENVIRON["pp_changes"]; sub(/,/, ".", started) }
        # Each piece tells one moment by the wall clock and by the clock of its samples.
        /^# reference time: .*[(]monotonic[)]/ && started ~ /[.][0-9]/ {
            is_new_piece = 1
            if (origin) next
            if (offset == "") offset = $(NF - 4) - $(NF - 1)
            origin = started - offset
            print "started " started
            read_change()
            if (has_change) regions = next_regions
        }
        /^\t/ { stack = stack " " ($0 in ids ? ids[$0] : new_frame($0)); next }
        { end_sample() }
        $1 == "status" && NF == 2 || $1 == "warning" && $2 !~ /\// { print; next }
        /PERF_RECORD_LOST/ { print "lost " $NF; next }
        match($0, / -?[0-9]+\/-?[0-9]+ +[0-9.]+: +([0-9]+ +[^ ]+: |PERF_RECORD_SWITCH[A-Z_]* )/) {
            name = substr($0, 1, RSTART - 1)
            rest = substr($0, RSTART + RLENGTH)
            last = split(substr($0, RSTART, RLENGTH), field, " ")
            thread = field[1]
            now = field[2] + 0
            follow_changes()
            if (field[last] !~ /^PERF_RECORD_SWITCH/) {
                event = field[last]
                period = field[last - 1]
                stack = rest !~ /[^ ]/ ? "" : " " (rest in ids ? ids[rest] : new_frame(rest, 1))
            } else if (rest ~ /^OUT/) {
                if (thread !~ /^(0|-1)\//) away[thread] = (rest ~ /preempt/ ? "runnable " : "waiting ") thread " " name
                since[thread] = now
            } else if (thread in away) end_wait(thread)
        }
        END {
            end_sample()
            for (thread in since) if (thread in away) end_wait(thread)
            for (key in weights) printf "sample %d %.0f %s\n", counts[key], weights[key], key
        }'
}

list_sampled_files() {
    sed -n 's/^module [a-z]* //p' "$pp_dir/raw/symbols.txt"
}
