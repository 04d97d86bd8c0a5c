# Where a run or a rank is: its node, its scheduler's job, and the processors that it is bound to.
: "${pp_dir-}" "${pp_run_dir-}" "${pp_rank-}" "${pp_alarm-}" # Inputs from task.sh.
: "${pp_pid-}" # Inputs from program.sh, with starts_ranks.

# Whether the program runs elsewhere than the machine that `check` has described, or may.
is_placed() {
    [ -n "$pp_rank" ] || { ! starts_ranks && find_allocation; }
}

note_binding() {
    while read -r pp_key pp_value; do
        [ "$pp_key" != Cpus_allowed_list: ] || pp_note "cpus $pp_value"
    done </proc/self/status
}

# A runtime binds its threads as it starts them. So this looks once, when the program has run for a second.
expect_threads() {
    pp_alarm=
    ! is_placed || set_alarm 1 note_threads
    pp_threads_alarm=$pp_alarm
}

forget_threads() {
    clear_alarm "$pp_threads_alarm"
}

note_threads() {
    pp_note "thread-cpus $(list_thread_cpus "$pp_pid" | sort -n | uniq | tr '\n' ' ')"
}

# Of the processes without children, since a wrapper is not bound as its program is.
list_thread_cpus() {
    pp_children=$(cat /proc/"$1"/task/*/children)
    [ -n "$pp_children" ] || cat /proc/"$1"/task/*/status | awk '$1 == "Cpus_allowed_list:" { print $2 }'
    for pp_child in $pp_children; do list_thread_cpus "$pp_child"; done
}

# The first rank of a node to come here describes it.
describe_node() {
    read -r pp_node </proc/sys/kernel/hostname
    (set -C && describe_machine >"$pp_run_dir/node.$pp_node") 2>/dev/null
}
