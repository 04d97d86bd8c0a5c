# The job compares the watched files with their last listing, to learn which of them change while it measures.
# The controller leaves that listing in $pp_job/watch, with the function list_watched that made it.
: "${pp_job-}" "${pp_newline-}" "${pp_task_dir-}" # Inputs from the controller and lib/, with list_watched.
: "${pp_has_printf-}" # Inputs from calls/list.sh.

# list_files FIND_ARGUMENT...: prints "SIZE CHANGED READ PATH" for each file that is not empty.
list_files() {
    set -- "$@" -type f -size +0 ! -path "*$pp_newline*"
    if [ -n "$pp_has_printf" ]; then
        find -L "$@" -printf '%s %C@ %A@ %p\n'
    else
        find -L "$@" -exec stat -L -c '%s %Z %X %n' {} +
    fi 2>/dev/null
}

# Until a scan has followed it, a run's case stands in the file `unscanned`.
expect_changes() {
    [ ! -d "$pp_job/watch" ] || pp_say "$1" 1<>"$pp_task_dir/unscanned" || exit
}

# scan_files [TIME]: with a time, only what had changed by then. A scan counts once it is moved into `watch`.
scan_files() {
    { read -r pp_scanned_case <"$pp_task_dir/unscanned"; } 2>/dev/null || return 0
    read -r pp_scan_began _ </proc/uptime
    # shellcheck disable=SC3028 # date where the shell has no clock
    pp_scan=${1:-${EPOCHREALTIME:-$(date +%s.%N)}}
    . "$pp_job/watch/list.sh"
    list_watched | pp_watch=$pp_job/watch pp_listing=$pp_task_dir/listing LC_ALL=C awk -v head="$pp_scan $pp_scanned_case" -v late="${1-}" '
        function path_of(line) { sub(/^[^ ]* [^ ]* [^ ]* /, "", line); return line }
        function tell(kind, line) { if (++told <= 20000) print kind " " line }
        BEGIN {
            print "scan " head
            followed_file = ENVIRON["pp_watch"] "/followed"
            while ((getline line <(ENVIRON["pp_watch"] "/listing")) > 0) before[path_of(line)] = line
            while ((getline line <followed_file) > 0) followed[line]
            close(followed_file)
            printf "" >ENVIRON["pp_listing"]
        }
        {
            path = path_of($0)
            if (seen[path]++) next
            if (late && $2 > late + 0) { if (path in before) $0 = before[path]; else next }
            print >ENVIRON["pp_listing"]
            if (!(path in before)) kind = "created"
            else if (before[path] == $0) next
            else kind = index(before[path], $1 " " $2 " ") == 1 ? "read" : "changed"
            if (kind != "read" || path in followed) tell(kind, $0)
            if (kind != "read" && !(path in followed)) print path >>followed_file
        }
        END { for (path in before) if (!late && !(path in seen)) tell("deleted", before[path]) }' >"$pp_task_dir/scan-$pp_scan-$$" &&
        mv "$pp_task_dir/scan-$pp_scan-$$" "$pp_task_dir/listing" "$pp_job/watch" && : >"$pp_task_dir/unscanned"
    # In a large project, scans are spaced so that they take at most a tenth of the job's time.
    read -r pp_scan_ended _ </proc/uptime
    pp_scan_ended=${pp_scan_ended%.*}${pp_scan_ended#*.}
    pp_scan_cost=$((pp_scan_ended - ${pp_scan_began%.*}${pp_scan_began#*.}))
    pp_next_scan=$((pp_scan_cost > 10 ? pp_scan_ended + 10 * pp_scan_cost : 0))
}

# Without the scan that a full disk has spoilt, what the last run wrote would pass for an edit.
# The subshell keeps the job's list_watched from replacing the caller's.
make_up_scans() (
    for pp_task_dir in "$pp_job"/batch/* "$pp_job"; do
        for pp_spoilt in "$pp_task_dir"/scan-*; do :; done
        [ -e "$pp_spoilt" ] && ! job_is_alive || continue
        pp_spoilt=${pp_spoilt##*/scan-}
        scan_files "${pp_spoilt%-*}"
    done
)

scan_files_if_due() {
    read -r pp_uptime _ </proc/uptime
    [ "${pp_uptime%.*}${pp_uptime#*.}" -lt "${pp_next_scan:-0}" ] || scan_files
}

print_scans() {
    [ ! -d "$pp_job/watch" ] || sed 's/^/change /' "$pp_job"/watch/scan-* 2>/dev/null
}
