# The start of every task, whose arguments are a case, a folder for what the task finds, and perhaps a mode.
. "${0%/*}/lib.sh"
pp_bin=${0%/*} pp_case=$1 pp_dir=$2 pp_run_dir=$2 pp_mode=${3-}

pp_note() {
    pp_say "$*" >>"$pp_dir/facts"
}

# To whoever follows the job.
pp_tell() {
    pp_say "note $*" >>"$pp_own/events"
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
    kill -KILL $$
}

end_phase() {
    clear_alarm "$pp_phase_alarm"
}

. "$pp_bin/../cases/$1.sh"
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
