# Fills a work folder and builds there.
# It calls stage_target from the target's profiler.
: "${pp_after_init-}" "${pp_bin-}" "${pp_scratch_dir-}" # Inputs from task.sh.
: "${pp_work-}" "${pp_build-}" "${pp_stamp-}" "${pp_target-}" # Inputs from the case's script, with copy_files, enter_workdir.
. "${0%/*}/task.sh"
if [ -z "$pp_after_init" ]; then
    note_variables task
    mkdir -p "$pp_scratch_dir/work" && rm -f "$pp_work.stamp" && copy_files && enter_base || exit
fi
pp_hooks=${pp_build:+build}
. "$pp_bin/init.sh"
[ -d "$pp_work" ] || enter_workdir || exit
pp_status=0
[ -z "$pp_build" ] || run_lines build
[ $pp_status = 0 ] || pp_fail "The build ended with status $pp_status."
pp_say "$pp_stamp" >"$pp_work.stamp"
[ -z "$pp_target" ] || stage_target || { rm "$pp_work.stamp" && exit 1; }
