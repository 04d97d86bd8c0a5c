# Turns raw data into names, here, where the binaries are, and notes which files have samples.
# Its mode is how many cores it may use.
: "${pp_job-}" "${pp_bin-}" "${pp_run_dir-}" "${pp_mode-}" "${pp_digest-}" "${pp_newline-}" # Inputs from task.sh.
: "${pp_profiler-}" "${pp_launcher-}" "${pp_show_source-}" # Inputs from the case's script, with waive_secrets, enter_workdir.
: "${pp_starts_program-}" # Inputs from the profiler, with export_profile, list_sampled_files, list_hot_code.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
. "$pp_bin/window.sh"

# A profiler that puts its export off may have kept a copy of the program. Sets pp_program_digest and pp_kept_program.
require_same_program() {
    while read -r _ _ pp_digest_then pp_path; do
        [ "$pp_path" = "$pp_program" ] || continue
        pp_program_digest=$pp_digest_then
        digest_path "$pp_path" && [ "$pp_digest" = "$pp_program_digest" ] && return
        [ -f "$pp_job/kept/$pp_program_digest" ] && pp_kept_program=$pp_job/kept/$pp_program_digest && return
        pp_say "$pp_path" >"$pp_dir/binary-changed"
        exit 1
    done <"$pp_dir/inputs"
}

# Under MPI each rank has raw data of its own, unless the profiler keeps a result for each host.
# for_each_profile LANES COMMAND: that many at once.
for_each_profile() {
    [ -n "$pp_launcher" ] && [ -z "${pp_starts_program-}" ] || { "$2"; return; }
    pp_workers='' pp_worst=0
    for pp_lane in $(seq "$1"); do
        work_in_lane "$1" "$2" &
        pp_workers="$pp_workers $!"
    done
    for pp_lane in $pp_workers; do wait "$pp_lane" || pp_worst=1; done
    return $pp_worst
}

work_in_lane() {
    pp_place=0
    for pp_dir in "$pp_run_dir"/ranks/*; do
        [ -e "$pp_dir/profiler.log" ] || continue
        [ $((pp_place % $1 + 1)) != "$pp_lane" ] || ("$2") || pp_worst=1
        pp_place=$((pp_place + 1))
    done
    return $pp_worst
}

export_with_log() {
    export_profile 2>"$pp_dir/export.log"
}

# list_changed_after TIME PATHS: those of the paths that were written later.
list_changed_after() (
    set -f
    IFS=$pp_newline
    # shellcheck disable=SC2086 # one path a line
    find -L $2 -prune -newerct "@$1" 2>/dev/null
)

# Files with samples are inputs too: the real program behind a wrapper, its libraries, its imports.
# One that the run or its `before` made is not, and one that was written after the run can no longer be described.
describe_sampled_files() {
    pp_sampled=$(for_each_profile 1 list_sampled_files 2>/dev/null | sort -u)
    [ -n "$pp_sampled" ] || return 0
    pp_newer=$(list_changed_after "$pp_start" "$pp_sampled")
    if [ -n "$pp_newer" ]; then
        list_changed_after "$pp_end" "$pp_newer" | tee "$pp_dir/touched" | sed 's/^/input unknown unknown /'
        pp_sampled=$(pp_say "$pp_sampled" | grep -vxF "$pp_newer")
    fi
    pp_say "$pp_sampled" | describe_paths input
}

for pp_file in binary-changed touched source; do [ ! -e "$pp_dir/$pp_file" ] || rm "$pp_dir/$pp_file"; done
pp_start='' pp_end='' pp_program='' pp_program_digest='' pp_kept_program=''
while read -r pp_key pp_value; do
    case $pp_key in
        program) pp_program=$pp_value ;;
        prepare | start) pp_start=${pp_start:-${pp_value% *}} ;;
        end) pp_end=${pp_value% *} ;;
    esac
done <"$pp_dir/facts"
[ -n "$pp_end" ] || exit 0
find_windows

if command -v export_profile >/dev/null; then
    require_same_program
    enter_base || exit
    waive_secrets
    . "$pp_bin/init.sh"
    enter_workdir && for_each_profile "$pp_mode" export_with_log || exit
fi
[ -z "$pp_show_source" ] || ! command -v list_hot_code >/dev/null || . "$pp_bin/sources.sh" 2>/dev/null
command -v list_sampled_files >/dev/null || exit 0
# The first resolve came closest to the run, so its description stays.
if [ -s "$pp_dir/inputs.sampled" ]; then
    describe_sampled_files >/dev/null
else
    describe_sampled_files >"$pp_dir/inputs.sampled"
fi
