# The start of every task, whose arguments are a case and a folder for what the task finds.
. "${0%/*}/lib.sh"
pp_bin=${0%/*} pp_dir=$2

pp_note() {
    pp_say "$*" >>"$pp_dir/facts"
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
set --
