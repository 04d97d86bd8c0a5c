# The job preloads heaptrack's library itself. heaptrack's own script would print into the program's output, and look
# up symbols while the program runs.
# It calls hold_program, release_program from program.sh.
# Inputs from the case's script, with set_environment, list_program.
: "${pp_dir-}" "${pp_bin-}" "${pp_runtime-}" "${pp_job-}" "${pp_signature-}" # Inputs from task.sh.

# find_part VARIABLE NAME: heaptrack's script says where its parts are.
find_part() {
    pp_part=${pp_script%/*}/$(sed -n "s/^$1=\"\(.*\)\"\$/\1/p" "$pp_script")/$2
    [ -f "$pp_part" ] && pp_say "$pp_part" || pp_fail "$pp_script has no $2"
}

prepare_profiler() {
    pp_script=$(find_program heaptrack) || pp_fail "heaptrack is not on the PATH"
    pp_script=$(readlink -f "$pp_script")
    pp_preload=$(find_part LIB_REL_PATH libheaptrack_preload.so) || exit
    pp_interpreter=$(find_part LIBEXEC_REL_PATH heaptrack_interpret) || exit
}

probe_profiler() {
    prepare_profiler
    "$pp_script" --version
}

# Builds follow.c, once for a node. LD_PRELOAD can't hold a space, and the scratch folder's path may have one.
add_follower() {
    enter_runtime
    pp_follower=$pp_runtime/follow-$(sha256sum <"$pp_bin/heaptrack_follow.c" | cut -c 1-12).so
    if [ ! -e "$pp_follower" ]; then
        cc -shared -fPIC -o "$pp_follower.$$" "$pp_bin/heaptrack_follow.c" -ldl && mv "$pp_follower.$$" "$pp_follower"
    fi >/dev/null 2>&1
    [ -e "$pp_follower" ] && [ -z "$(LD_PRELOAD=$pp_follower env 2>&1 >/dev/null)" ] && pp_preload=$pp_follower:$pp_preload
}

# export_tracking PATH: heaptrack adds each process's id.
export_tracking() {
    export LD_PRELOAD="$pp_preload${LD_PRELOAD:+:$LD_PRELOAD}" DUMP_HEAPTRACK_OUTPUT="$1.\$\$"
}

print_resident() {
    awk '$1 == "VmHWM:" { print $2 }' /proc/self/status
}

# Its libraries are resident in the program's process.
note_own_memory() {
    pp_note "profiler-memory $(($(export_tracking "$pp_dir/blank" && print_resident) - $(print_resident)))"
    rm -f "$pp_dir"/blank.*
}

profile_program() {
    : >"$pp_dir/profiler.log"
    pp_program=$(set_environment; list_program)
    if ! add_follower && [ -f "$pp_program" ] && ! is_binary "$pp_program"; then
        pp_say "heaptrack: can't follow $pp_program" >"$pp_dir/profiler.log"
        return
    fi
    note_own_memory
    hold_program export_tracking "$pp_dir/raw/heaptrack"
    release_program
    (cd "$pp_dir" && trial_worked) || pp_say "heaptrack: nothing was recorded" >"$pp_dir/profiler.log"
}

trial_worked() {
    grep -qs '^+ ' raw/heaptrack.*
}

# A signal would lose the 4 kB that heaptrack holds back. Its own clock fills them within four seconds.
flush_profiler() {
    pp_unwritten=$(for pp_member in $(list_tree "${PERFPLAN_TREE}program/"); do
        stat -c "$pp_member %s" "$pp_dir/raw/heaptrack.$pp_member"
    done 2>/dev/null)
    for _ in $(seq 60); do
        pp_unwritten=$(pp_say "$pp_unwritten" | while read -r pp_member pp_size; do
            identify_process "$pp_member" || continue
            [ "$(stat -c %s "$pp_dir/raw/heaptrack.$pp_member")" != "$pp_size" ] || pp_say "$pp_member $pp_size"
        done)
        [ -n "$pp_unwritten" ] && sleep 0.1 || return 0
    done
}

# Keeps the names and the stacks, and prints "held STACK PEAK ALLOCATED LEAKED" for the events before that millisecond.
# What a stack held at the latest peak is saved only when it next changes, so a new peak costs nothing.
fold_events() {
    LC_ALL=C awk -v limit="$1" '
        function number(hex,    at, value) {
            for (at = 1; at <= length(hex); at++) value = 16 * value + index("123456789abcdef", substr(hex, at, 1))
            return value
        }
        $1 == "failed"
        is_over { next }
        $1 == "+" || $1 == "-" {
            stack = stack_of[$2]; change = $1 == "+" ? size[$2] : -size[$2]
            if (saved[stack] != peaks) { saved[stack] = peaks; at_peak[stack] = held[stack] }
            held[stack] += change
            if (change > 0) allocated[stack] += change
            if ((now += change) > most) { most = now; peaks++ }
            next
        }
        $1 == "a" { id = sprintf("%x", kinds++); size[id] = number($2); stack_of[id] = $3 }
        $1 == "c" { clock = number($2); is_over = limit && clock > limit }
        $1 ~ /^[sit]$/
        END {
            for (stack in allocated)
                printf "held %s %.0f %.0f %.0f\n", stack, saved[stack] == peaks ? at_peak[stack] : held[stack], allocated[stack], held[stack]
        }'
}

export_profile() {
    prepare_profiler
    # The program ran on while flush_profiler waited.
    pp_limit=$(awk '$1 == "start" { start = $3 } $1 == "duration" { print int(1000 * ($3 - start)) }' "$pp_dir/facts")
    for pp_recording in "$pp_dir"/raw/heaptrack.*; do
        [ -s "$pp_recording" ] || continue
        case $pp_recording in *.gz) ;; *) gzip -1f "$pp_recording" && pp_recording=$pp_recording.gz || return ;; esac
        pp_process=${pp_recording%.gz}
        pp_say "process ${pp_process##*.}"
        { gzip -dc "$pp_recording" | DEBUGINFOD_URLS='' "$pp_interpreter" || pp_say failed; } | fold_events "$pp_limit"
    done >"$pp_dir/raw/allocations.txt"
}

list_sampled_files() {
    awk '$1 == "process" { count = 0 } $1 == "s" { text[sprintf("%x", ++count)] = substr($0, length($2) + 4) }
        $1 == "i" && text[$3] ~ /^\// { print text[$3] }' "$pp_dir/raw/allocations.txt"
}

# For sources.sh: the lines at each address that has 0.1% of any kind of a process's bytes.
list_hot_code() {
    LC_ALL=C awk '
        function number(hex,    at, value) {
            for (at = 1; at <= length(hex); at++) value = 16 * value + index("123456789abcdef", substr(hex, at, 1))
            return value
        }
        function end_process(    key, part, field, i, file) {
            for (key in size) {
                split(key, part, SUBSEP)
                if (!size[key] || 1000 * size[key] < whole[part[2]]) continue
                for (i = int(split(places[part[1]], field, " ") / 3) * 3; i >= 6; i -= 3) {
                    file = text[field[3]] "\t" text[field[i - 1]]
                    if (file !~ /^\t|\t$/) lines[file] = lines[file] " " number(field[i])
                }
            }
            split("", size); split("", whole); split("", parents)
            strings = addresses = traces = 0
        }
        $1 == "process" { end_process() }
        $1 == "s" { text[sprintf("%x", ++strings)] = substr($0, length($2) + 4) }
        $1 == "i" { places[sprintf("%x", ++addresses)] = $0 }
        $1 == "t" { id = sprintf("%x", ++traces); address[id] = $2; parents[id] = $3 }
        $1 == "held" {
            for (kind = 3; kind <= 5; kind++) {
                whole[kind] += $kind
                for (id = $2; id in parents; id = parents[id]) size[address[id], kind] += $kind
            }
        }
        END {
            end_process()
            for (key in lines) print key "\t" lines[key]
        }' "$pp_dir/raw/allocations.txt" | while IFS=$(printf '\t') read -r pp_binary pp_path pp_lines; do
        ! sign_path "$pp_binary" || printf 'file\t%s\t%s\t%s\t%s\n' "$pp_path" "$pp_lines" "$pp_job/symbols/$pp_signature" "$pp_binary"
    done
}
