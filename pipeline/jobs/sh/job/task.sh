# Every task starts by loading this file. Its arguments are a case, a folder for what the task finds, and perhaps a mode.
: "${pp_task_dir-}" "${pp_alarm-}" # Inputs from lib/.
: "${pp_timeout-}" "${pp_target-}" "${pp_target_hooks-}" # Inputs from the case's script, with list_typed_secrets, enter_case_dir.
if [ -n "${PERFPLAN_PATH-}" ]; then . "${0%/*}/reclaim.sh"; else pp_own_path=$PATH pp_user_path=$PATH pp_base=''; fi
. "${0%/*}/lib.sh"
pp_bin=${0%/*} pp_case=$1 pp_dir=$2 pp_run_dir=$2 pp_mode=${3-} pp_after_init=${pp_base:+yes} pp_hooks='' pp_rank=''
# With this option bash takes no functions and no start-up file from the environment.
pp_no_imports=${BASH_VERSION:+-p}

pp_note() {
    pp_say "$*" >>"$pp_dir/facts"
}

# Shows a note to whoever follows the job.
pp_tell() {
    pp_say "note $*" >>"$pp_task_dir/events"
}

# note_variables NAME: lists the variables, since their secrets are masked later and in another environment.
note_variables() {
    { export -p && list_typed_secrets; } >"$pp_dir/variables.$1"
}

# run_lines HOOK: has the user's shell run one of pp_hooks, and sets pp_status. See init.sh.
run_lines() {
    read -r pp_status <"$pp_dir/$1.fifo" || pp_status=137
}

# Enters the folder that the case starts in. After `init`, which may have changed HOME, that is the one found before.
enter_base() {
    if [ -n "$pp_after_init" ]; then cd "$pp_base" || return; else enter_case_dir; fi
}

# Set-up comes before staging, so there may be no work folder yet.
enter_setup_folder() {
    enter_base 2>/dev/null || cd "$pp_dir" || exit
}

# A phase that fails or outlasts `timeout` ends the task. The last phase noted is then the one at fault.
begin_phase() {
    pp_note "phase $1"
    set_alarm "$pp_timeout" abandon_phase
    pp_phase_alarm=$pp_alarm
}

abandon_phase() {
    pp_note timeout
    # The user's shell gets a moment to list its variables.
    kill -TERM $$ && sleep 1
    kill -KILL $$
}

end_phase() {
    clear_alarm "$pp_phase_alarm"
}

. "$pp_bin/../cases/$1.sh"
[ -z "$pp_target" ] || . "$pp_bin/$pp_target_hooks"
case $pp_mode in
    # A control run starts the program alone, for at most that many seconds.
    control:*) pp_profiler=none pp_delay='' pp_stop_after=${pp_mode#*:} pp_stop_reason=duration ;;
esac
set --
