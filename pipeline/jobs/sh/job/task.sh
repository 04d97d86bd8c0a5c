# The start of every task, whose arguments are a case, a folder for what the task finds, and perhaps a mode.
if [ -n "${PERFPLAN_PATH-}" ]; then . "${0%/*}/reclaim.sh"; else pp_own_path=$PATH pp_user_path=$PATH pp_base=''; fi
. "${0%/*}/lib.sh"
pp_bin=${0%/*} pp_case=$1 pp_dir=$2 pp_run_dir=$2 pp_mode=${3-} pp_after_init=${pp_base:+yes} pp_hooks=''
# With this option bash takes no functions and no start-up file from the environment.
pp_no_imports=${BASH_VERSION:+-p}

pp_note() {
    pp_say "$*" >>"$pp_dir/facts"
}

# To whoever follows the job.
pp_tell() {
    pp_say "note $*" >>"$pp_own/events"
}

# note_variables NAME: for the masking of secrets, which may come much later and in another environment.
note_variables() {
    { export -p && list_typed_secrets; } >"$pp_dir/variables.$1"
}

# run_lines HOOK: has the user's shell run one of pp_hooks, and sets pp_status. See init.sh.
run_lines() {
    read -r pp_status <"$pp_dir/$1.fifo" || pp_status=137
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
# `init` may have changed HOME.
[ -z "$pp_after_init" ] || enter_base() { cd "$pp_base" || return; }
[ -z "$pp_card" ] || . "$pp_bin/card-host.sh"
case $pp_mode in
    control:*)
        # The program alone, for at most that many seconds.
        pp_profiler=none pp_delay='' pp_stop_after=${pp_mode#*:} pp_stop_reason=duration
        exec_program() { exec_bare_program; }
        [ -z "$pp_card_script" ] || exec_program() { write_launcher && card_ssh "$pp_card" "$pp_card_site/launch.sh"; }
        ;;
esac
set --
