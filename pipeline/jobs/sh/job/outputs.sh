# Copies the files of `outputs` that a run has written to its attempt. The user's files are only ever read.
# A file is the run's if it is new, or if the time of its last change, which no program can set, has moved on.
: "${pp_dir-}" "${pp_job-}" "${pp_newline-}" # Inputs from task.sh.
: "${pp_output_limit-}" "${pp_plain_names-}" # Inputs from the case's script, with set_environment, list_outputs.

# list_below FOLDER TYPE: the paths of its files or folders.
list_below() {
    (cd "$1" && find_outside_results -type "$2" ! -path "*$pp_newline*" -print) | while IFS= read -r pp_below; do
        pp_say "$1/$pp_below"
    done
}

# The files that an entry names. A name with brackets or stars also stands for itself.
# shellcheck disable=SC2086 # the patterns are to be expanded
list_matches() (
    IFS=$pp_newline
    case $1 in
        *'/**/'*)
            for pp_top in ${1%%/\*\*/*}/.; do list_below "$pp_top" d; done | while read -r pp_top; do
                for pp_path in "$pp_top"/${1#*/\*\*/}; do [ ! -f "$pp_path" ] || pp_say "$pp_path"; done
            done
            ;;
        *)
            if [ ! -e "$1" ]; then set -- $1; fi
            for pp_path; do
                if [ -f "$pp_path" ]; then pp_say "$pp_path"; elif [ -d "$pp_path" ]; then list_below "$pp_path" f; fi
            done
            ;;
    esac
)

# Prints "SIZE KEY INODE,CHANGED|PATH" for each file of each entry.
describe_outputs() {
    pp_say "$pp_entries" | while read -r pp_key && IFS= read -r pp_entry; do
        case $pp_entry in /*) ;; *) pp_entry=./$pp_entry ;; esac
        list_matches "$pp_entry" | tr '\n' '\0' | TZ=UTC0 xargs -0 -r stat -L -c "%s $pp_key %i,%z|%n"
    done 2>/dev/null
}

# Waits for the file system's next tick, within which a write would not show. Some count whole seconds, or two.
mark_outputs() {
    describe_outputs >"$pp_dir/outputs.before"
    [ -s "$pp_dir/outputs.before" ] || return 0
    if grep -Eq '^[^|]*:[0-9]+(\.0+)?[ |]' "$pp_dir/outputs.before"; then sleep 2; else sleep 0.02; fi
}

# An entry that is one file is no input, even if the command names it. Its end tells later whether it was appended to.
begin_outputs() {
    pp_entries=$(set_environment; list_outputs) || exit
    pp_say "$pp_entries" | while read -r pp_key && IFS= read -r pp_entry; do
        [ -f "$pp_entry" ] || continue
        pp_note "written $(list_paths "$pp_entry")"
        pp_note "output-tail $pp_key $(wc -c <"$pp_entry") $(tail -c 4096 <"$pp_entry" | sha256sum)"
    done
    mark_outputs
}

# Lists each file that has changed in three lines: "SIZE KEY", its name in the attempt, and its path.
list_written() {
    describe_outputs | LC_ALL=C sort -k 1,1n -k 3 | pp_dir=$pp_dir pp_job=$pp_job LC_ALL=C awk -v is_plain="$pp_plain_names" '
        # Windows forbids some characters in a name. To it and to macOS, names that differ only in case are one.
        function plain(name,    own) {
            own = name
            gsub(/[<>:"|?*\\]/, "_", name)
            while (tolower(name) in owner && owner[tolower(name)] != own) sub(/[^\/]*$/, "_&", name)
            owner[tolower(name)] = own
            return name
        }
        BEGIN { while ((getline line <(ENVIRON["pp_dir"] "/outputs.before")) > 0) before[line] }
        {
            name = path = substr($0, index($0, "|") + 1)
            if (name !~ /^\//) name = ENVIRON["PWD"] "/" name
            while (sub(/\/\.?\//, "/", name)) continue
            if (index(name, ENVIRON["pp_job"] "/") == 1 || name ~ /\r/ || listed[$2, name]++) next
            name = index(name, ENVIRON["PWD"] "/") == 1 ? substr(name, length(ENVIRON["PWD"]) + 1) : "/_" name
            while (sub(/\/\.\.\//, "/__/", name)) continue
            if (is_plain) name = plain(name)
            if (!($0 in before)) print $1 " " $2 "\n" substr(name, 2) "\n" path
            else if (!old[$2]++) print "output-old " $2 >>(ENVIRON["pp_dir"] "/facts")
        }' >"$pp_dir/outputs.written"
}

copy_output() {
    pp_copy=$pp_dir/outputs/$pp_name
    { [ -d "${pp_copy%/*}" ] || mkdir -p "${pp_copy%/*}"; } && cat <"$pp_path" >"$pp_copy" && return
    rm -f "$pp_copy"
    return 1
}

# The smallest come first, so that one large file does not crowd out the figures. Several entries may name one file.
keep_outputs() {
    list_written
    pp_kept=
    while read -r pp_size pp_key && IFS= read -r pp_name && IFS= read -r pp_path; do
        if [ "$pp_name" = "$pp_kept" ]; then
            pp_note "output $pp_key $pp_name"
        elif [ "$pp_size" -gt "$pp_output_limit" ]; then
            pp_note "output-large $pp_key $pp_name"
        elif copy_output; then
            pp_output_limit=$((pp_output_limit - pp_size)) pp_kept=$pp_name
            pp_note "output $pp_key $pp_name"
        else
            pp_note "output-failed $pp_key $pp_name"
        fi
    done <"$pp_dir/outputs.written"
    rm -f "$pp_dir/outputs.before" "$pp_dir/outputs.written"
}
