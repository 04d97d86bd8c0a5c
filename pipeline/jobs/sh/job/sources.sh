# Captures the text around a run's hot code in the attempt's file `source`, which work/sources.py takes apart.
# The profiler's list_hot_code names that code in lines with tabs, the hottest first:
#   file PATH LINES [BUILD BINARY]    BUILD is the folder in which the job remembers what it knows of that binary
#   code NAME OFFSETS BUILD BINARY    the instructions of a symbol, for which the profiler has `disassemble`
# A build's sources and instructions are read once. After that a run starts no process for them but awk.
: "${pp_run_dir-}" "${pp_digest-}" # Inputs from task.sh.
: "${pp_end-}" # Inputs from resolve.sh, with for_each_profile.
# Inputs from the case's script: list_symbol_folders, set_environment.
: "${pp_changed-}" # The function set_microseconds sets this.

capture_sources() {
    # Sealing has removed the list of variables whose secrets must be masked.
    [ -e "$pp_run_dir/variables.program" ] || (set_environment && note_variables program)
    for_each_profile 1 list_hot_code | find_texts | cut_excerpts >"$pp_run_dir/source"
}

# Prints with tabs: the kind, the name, the numbers, the version, and the file that has the text.
# The version is a digest of the whole text, or else `changed` or `missing`.
find_texts() {
    while IFS='	' read -r pp_kind pp_name pp_numbers pp_known pp_binary; do
        if [ -z "$pp_known" ]; then
            find_script
        else
            # The copy must not lie outside the build's folder.
            pp_text=/$pp_name
            while [ "$pp_text" != "${pp_text#*/../}" ]; do pp_text=${pp_text%%/../*}/.up/${pp_text#*/../}; done
            pp_text=$pp_known/$pp_kind$pp_text
            [ -s "$pp_text.version" ] || remember_text
            read -r pp_version <"$pp_text.version" || continue
        fi </dev/null
        printf '%s\t' "$pp_kind" "$pp_name" "$pp_numbers" "$pp_version"
        pp_say "$pp_text"
    done
}

# An interpreter may have read its file at any time since it started.
find_script() {
    pp_version=missing
    find_source || return 0
    pp_version=changed
    read_times "$pp_text" && [ "$pp_changed" -le "$pp_loaded" ] && digest_path "$pp_text" && pp_version=$pp_digest
}

remember_text() {
    mkdir -p "${pp_text%/*}" && pp_new=$(mktemp "$pp_known/text.XXXXXX") || return
    if [ "$pp_kind" = file ]; then pp_version=$(copy_source); else pp_version=$(copy_instructions); fi
    [ -n "$pp_version" ] || pp_version=$(sha256sum <"$pp_new")
    mv "$pp_new" "$pp_text" && pp_say "${pp_version%% *}" >"$pp_new.version" && mv "$pp_new.version" "$pp_text.version"
}

# It prints why there is no copy. An edited file is left unread, or the next scan would take it for an input of the runs.
# The times are read again after the copying, so that no edit can slip in between.
copy_source() {
    find_source || { pp_say missing && return; }
    is_as_built || { pp_say changed && return; }
    cat "$pp_text" >"$pp_new" || { pp_say missing && return; }
    is_as_built || pp_say changed
}

copy_instructions() {
    disassemble "$pp_name" >"$pp_new" && [ -s "$pp_new" ] || { pp_say missing && return; }
    read_times "$pp_binary" && [ "$pp_written" -le "$pp_ended" ] || pp_say changed
}

# A copy keeps the time of writing, and a renamed file does too. So the time of the last change, which nothing can set
# back, counts against the run's end, and against a binary that lies where it was linked.
is_as_built() {
    read_times "$pp_binary" && pp_built=$pp_written pp_placed=$pp_changed && read_times "$pp_text" || return
    [ "$pp_written" -le "$pp_built" ] && [ "$pp_changed" -le "$pp_ended" ] &&
        { [ "$pp_changed" -le "$pp_placed" ] || [ $((pp_placed - pp_built)) -gt 1000000 ]; }
}

# Sets pp_text. A path may be relative to the project, or lie under a folder of `symbols` without its first parts.
find_source() {
    pp_text=$pp_name
    case $pp_name in /*) ;; *) pp_text=$pp_project/$pp_name ;; esac
    [ ! -f "$pp_text" ] || [ ! -r "$pp_text" ] || return 0
    pp_text=$(list_symbol_folders | while IFS= read -r pp_folder; do
        pp_rest=/${pp_name#/}
        while [ "$pp_rest" != "${pp_rest#*/}" ]; do
            pp_rest=${pp_rest#*/}
            [ ! -f "$pp_folder/$pp_rest" ] || { pp_say "$pp_folder/$pp_rest" && exit; }
        done
    done)
    [ -r "$pp_text" ]
}

# Sets pp_written and pp_changed, in microseconds. A copy from a computer whose clock is ahead was written no later.
read_times() {
    pp_times=$(stat -L -c '%Y %y %Z %z' -- "$1") || return
    # shellcheck disable=SC2086 # eight words
    set -- $pp_times
    set_microseconds pp_written "$1.${3#*.}"
    set_microseconds pp_changed "$5.${7#*.}"
    [ "$pp_written" -le "$pp_changed" ] || pp_written=$pp_changed
}

# set_microseconds NAME SECONDS: a clock that tells no fraction counts as the end of its second.
set_microseconds() {
    case $2 in
        *[.,][0-9][0-9][0-9][0-9][0-9][0-9]*) pp_fraction=${2#*[.,]} ;;
        *) pp_fraction=999999 ;;
    esac
    eval "$1=\${2%%[.,]*}\${pp_fraction%\"\${pp_fraction#??????}\"}"
}

# Prints "text KIND VERSION NAME", and then its rows as "| TEXT", with "at NUMBER" before any that skips a number.
# A line of source has its number. An instruction has its offset in the symbol, which stands before it in the file.
cut_excerpts() {
    LC_ALL=C awk -F '\t' '
        {
            if (!((key = $1 SUBSEP $2 SUBSEP $4) in texts)) { order[++count] = key; texts[key] = $5 }
            numbers[key] = numbers[key] " " $3
        }
        END {
            for (place = 1; place <= count; place++) {
                split(key = order[place], part, SUBSEP)
                print "text " part[1] " " part[3] " " part[2]
                if (length(part[3]) != 64) continue
                split("", wanted)
                last = 0; before = -2
                for (i = split(numbers[key], hot, " "); i; i--) {
                    for (number = hot[i] - 50; number <= hot[i] + 50; number++) wanted[number]
                    if (number > last) last = number
                }
                for (read = 1; size < 4e6 && (getline row <texts[key]) > 0; read++) {
                    number = part[1] == "file" ? read : row + 0
                    if (number >= last) break
                    if (!(number in wanted)) continue
                    if (number != before + 1) print "at " number
                    print "| " (row = substr(row, part[1] == "file" ? 1 : index(row, " ") + 1, 2000))
                    before = number; size += length(row)
                }
                close(texts[key])
            }
        }'
}

pp_loaded='' pp_ended='' pp_project=''
while read -r pp_key pp_value; do
    case $pp_key in
        project) pp_project=$pp_value ;;
        start | process-start) [ -n "$pp_loaded" ] || set_microseconds pp_loaded "${pp_value% *}" ;;
    esac
done <"$pp_run_dir/facts"
set_microseconds pp_ended "$pp_end"
capture_sources
