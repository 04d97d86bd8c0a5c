# Removes the attempts that list_attempts names, and the result's folder once it holds no others.
# With the argument "all", the experiment's files and work folders go too.
: "${pp_scratch_dir-}" "${pp_job-}" # Inputs from the controller, with list_attempts.
job_is_alive && exit 0

# run_discard_hooks result | all: a profiler that keeps files elsewhere leaves a script here that removes them.
run_discard_hooks() {
    for pp_hook in "$pp_scratch_dir"/discard-*.sh; do
        [ ! -e "$pp_hook" ] || (. "$pp_hook")
    done </dev/null >/dev/null 2>&1
}

if cd "$pp_job/runs" 2>/dev/null; then
    list_attempts | xargs rm -rf
    rmdir ./* 2>/dev/null
    cd / && rmdir "$pp_job/runs" 2>/dev/null
fi
# An earlier call may have been cut off here.
[ -e "$pp_job/runs" ] || [ ! -d "$pp_job" ] || { rm -rf "$pp_job" && run_discard_hooks result; }
if [ "${1-}" = all ] && [ -z "$(print_results)" ]; then
    run_discard_hooks all
    rm -rf "$pp_scratch_dir"
fi
rmdir "$pp_scratch_dir" 2>/dev/null
exit 0
