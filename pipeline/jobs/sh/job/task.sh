# The start of every task, whose arguments are a case and a folder for what the task finds.
. "${0%/*}/lib.sh"
pp_bin=${0%/*} pp_case=$1 pp_dir=$2 pp_run_dir=$2 pp_forced=${3-}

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
set --
