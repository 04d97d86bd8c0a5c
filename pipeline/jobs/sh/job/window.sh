# Works out the window: the stretches of a run that are measured. They lie within the load, outside all pauses, and in
# the case's `region`. store/marks.py reads the result, and a profiler keeps the samples that fall into the window.
: "${pp_dir-}" "${pp_run_dir-}" # Inputs from task.sh.
: "${pp_start-}" "${pp_end-}" # Inputs from resolve.sh.
: "${pp_region-}" "${pp_load-}" "${pp_has_window-}" "${pp_launcher-}" # Inputs from the case's script.

find_windows() {
    [ -n "$pp_launcher" ] || { find_window "$pp_dir/raw/marks"; return; }
    # Often one rank alone writes marks, as it alone prints. The others follow it.
    for pp_leader in "$pp_run_dir"/ranks/?/raw/marks "$pp_run_dir"/ranks/*/raw/marks; do
        ! grep -qsv ' #' "$pp_leader" || break
    done
    [ -e "$pp_leader" ] || [ -n "$pp_region$pp_load" ] || return 0
    for pp_dir in "$pp_run_dir"/ranks/*; do
        if grep -qsv ' #' "$pp_dir/raw/marks" || ! grep -qsv ' #' "$pp_leader"; then
            find_window "$pp_dir/raw/marks"
        else
            find_window "$pp_leader" follows
        fi
    done
    pp_dir=$pp_run_dir
}

# find_window MARKS [follows]: writes `regions`, and for a profiler raw/changes. Each line of that is a time, and then
# `-` outside the window, or else the open regions as in `,1,2,`. The memory does not grow with the number of marks.
find_window() {
    [ -e "$1" ] || [ -n "$pp_region$pp_load" ] || return 0
    pp_changes=
    [ ! -e "$pp_dir/profiler.log" ] || [ -z "$pp_has_window" ] || pp_changes=$pp_dir/raw/changes
    # A program that resumes before it ever pauses was written to be started paused.
    pp_first=$(LC_ALL=C grep -saE -m 1 '^[^ ]+ +(@[^ ]+ +)?(pause|resume)[[:space:]]*$' "$1")
    { [ ! -e "$1" ] || cat "$1"; } | pp_asked=$pp_region pp_changes=$pp_changes pp_dir=$pp_dir pp_run_dir=$pp_run_dir \
        LC_ALL=C awk -v first_switch="${pp_first#* }" -v has_load="${pp_load:+1}" -v has_window="$pp_has_window" -v follows="${2-}" '
        # A clock without a fraction is completed from the uptime.
        function clock(wall, uptime) { sub(/,/, ".", wall); return is_fine ? wall + 0 : began + uptime - began_uptime }
        function read_facts(file,    word, line) {
            while ((getline line <file) > 0) {
                split(line, word, " ")
                if (word[1] == "start" && !began) {
                    is_fine = sub(/[.,]/, ".", word[2]) && word[2] ~ /[.][0-9]/
                    began = word[2] + 0
                    began_uptime = word[3]
                } else if (word[1] ~ /^(end|duration|timeout)$/ && word[3] && !ended) ended = clock(word[2], word[3])
                else if (word[1] ~ /^(ready|loaded)$/) edge[word[1]] = clock(word[2], word[3])
                else if (word[1] == "held" && !held) held = word[2] / 1e9
            }
            close(file)
        }
        function step(to) {
            if (to <= now) return
            if (is_active) active += to - now
            if (is_measured) { measured += to - now; if (!from) from = now; until = to }
            now = to
        }
        function advance(to) {
            if (to > ended) to = ended
            if (next_edge && to >= edge[next_edge]) {
                step(edge[next_edge])
                awaits_load = next_edge == "loaded"
                next_edge = !awaits_load && "loaded" in edge ? "loaded" : ""
                update()
                return advance(to)
            }
            step(to)
        }
        function update(    id, was_measured, label) {
            if (!is_active && !is_paused && !awaits_load)
                for (id in uncounted) { count[id] += uncounted[id]; delete uncounted[id] }
            is_active = !is_paused && !awaits_load
            was_measured = is_measured
            is_measured = is_active && (asked == "" || asked_id && depth[asked_id] > 0)
            stretches += is_measured && !was_measured
            label = is_measured ? open : "-"
            if (changes != "" && label != told) printf "%.6f %s\n", now, (told = label) >changes
        }
        function begin_region(id) {
            if (is_active) count[id]++; else uncounted[id]++
            if (depth[id]++) return
            open = open id ","
            active_before[id] = active
            # Intervals that are too close to be drawn apart become one.
            if (!(id in latest) || id <= 40 && now - ends[latest[id]] > (ended - began) / 500) {
                owner[latest[id] = ++intervals] = id
                starts[intervals] = now
            }
            entries[latest[id]]++
        }
        function end_region(id,    at) {
            if (id in uncounted && uncounted[id]) uncounted[id]--
            if (--depth[id]) return
            at = index(open, "," id ",")
            open = substr(open, 1, at) substr(open, at + length(id) + 2)
            seconds[id] += active - active_before[id]
            ends[latest[id]] = now
        }
        function mark(verb, name,    id) {
            if (name == "" && (verb == "pause" || verb == "resume")) {
                if (has_window) is_paused = verb == "pause"; else ignores_pause = 1
            } else if (name == "" || verb != "begin" && verb != "end") {
                if (!unknown++) example = verb " " name
            } else if (!(name in ids) && regions >= 1000 && name != asked) has_too_many = 1
            else {
                if (!(name in ids)) names[ids[name] = ++regions] = name
                id = ids[name]
                if (name == asked) asked_id = id
                if (verb == "begin") begin_region(id)
                else if (depth[id] > 0) end_region(id)
                else stray[id]++
            }
        }
        # What the program spent since the last reading counts by the share of that time which was measured.
        function share() { return now > read_at ? (measured - measured_then) / (now - read_at) : is_measured }
        function read_cpu_time(total, kernel) {
            if (total < total_then) return
            cpu_time += share() * (total - total_then)
            system_time += share() * (kernel - kernel_then)
            read_at = now; measured_then = measured; total_then = total; kernel_then = kernel
            readings++
        }
        BEGIN {
            asked = ENVIRON["pp_asked"]; changes = ENVIRON["pp_changes"]
            read_facts(ENVIRON["pp_dir"] "/facts")
            read_facts(ENVIRON["pp_run_dir"] "/facts")
            now = read_at = began; total_then = held; open = ","
            is_paused = has_window && first_switch ~ /resume/
            if (awaits_load = has_load + 0) next_edge = "ready" in edge ? "ready" : ""
            update()
        }
        {
            sub(/[ \t\r]+$/, "")
            time = $1
            if (time ~ /^[+]/) time = began + time - began_uptime; else sub(/,/, ".", time)
        }
        $2 == "#" { advance(time + 0); next }
        # Marks that carry their own time may arrive long after it, and then a reading says nothing of them.
        $2 == "#cpu" { if (!follows && time - now < 0.05) { read_cpu_time($3, $4); asked_readings += $5 }; next }
        $2 == "#guessed" { guessed += $3; next }
        $2 == "#full" { is_full = 1; next }
        NF > 1 {
            sub(/^[^ ]+[ \t]+/, "")
            if ($1 ~ /^@[0-9]/) { time = substr($1, 2); sub(/,/, ".", time); sub(/^[^ ]+[ \t]+/, "") }
            advance(time + 0)
            mark(substr($1, 1, 20), match($0, /[ \t]+/) ? substr($0, RSTART + RLENGTH, 200) : "")
            update()
        }
        END {
            advance(ended)
            is_narrowed = asked != "" ? asked_id && count[asked_id] : has_load ? "ready" in edge : has_window && first_switch != ""
            if (!is_narrowed || !from) { from = began; until = ended }
            printf "span %.6f %.6f", from, until
            if (is_fine) print ""; else printf " %.6f\n", began - began_uptime
            if (is_narrowed) printf "window %.6f %d\n", measured, stretches
            if (readings && (!has_load || asked_readings > 1))
                printf "cpu %.6f %.6f %.6f %.6f %.6f\n", cpu_time, system_time, share(), total_then - held, kernel_then
            for (id = 1; id <= regions; id++) {
                if ((unended = depth[id]) > 0) { depth[id] = 1; end_region(id) }
                printf "region %d %.6f %d %d %s\n", count[id], seconds[id], unended, stray[id], names[id]
            }
            for (at = 1; at <= intervals; at++) printf "interval %d %.6f %.6f %d\n", owner[at], starts[at], ends[at], entries[at]
            if (unknown) print "unknown " unknown " " example
            if (guessed) printf "guessed %.6f\n", guessed
            if (has_too_many) print "too-many"
            if (is_full) print "full"
            if (ignores_pause) print "ignored-pause"
        }' >"$pp_dir/regions"
}

# Sets pp_from and pp_until, between which the window lies, and pp_offset if those are not by the wall clock.
read_span() {
    { read -r _ pp_from pp_until pp_offset <"$pp_dir/regions"; } 2>/dev/null && return
    # A rank that was killed has noted no end.
    pp_from=$pp_start pp_until=$pp_end pp_offset=''
    while read -r pp_key pp_value _; do
        case $pp_key in start) pp_from=$pp_value ;; end) pp_until=$pp_value ;; esac
    done <"$pp_dir/facts"
}
