# A job under Slurm goes by its name, so that it is found even if its id never got back to us.
: "${pp_job-}" "${pp_slurm_folder-}" "${pp_slurm_config-}" "${pp_id-}" "${pp_slurm_final_states-}" # Inputs from the controller.
: "${pp_shell-}" # Inputs from lib/.
# It calls try_submission from the case's script, and pp_note from task.sh.

is_under_slurm() {
    [ -d "$pp_job/batch" ]
}

# Sets up Slurm's commands as the probe found them after `init`, without the user's filters, which would hide our job.
enter_slurm() {
    [ -z "${pp_slurm_folder-}" ] || command -v squeue >/dev/null || PATH=$PATH:$pp_slurm_folder
    [ -z "${pp_slurm_config-}" ] || export SLURM_CONF="$pp_slurm_config"
    unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS SQUEUE_FORMAT2 SBATCH_WAIT
    unset SQUEUE_STATES SBATCH_ARRAY_INX SBATCH_ERROR
    unset SCANCEL_ACCOUNT SCANCEL_BATCH SCANCEL_INTERACTIVE SCANCEL_PARTITION SCANCEL_QOS SCANCEL_STATE SCANCEL_USER
}

# Sets pp_queue: "ID STATE REASON|PARTITIONS" for each task that Slurm still remembers. A busy Slurm times out now and then.
ask_slurm() {
    enter_slurm
    for pp_retry in 1 2 4 8 0; do
        pp_queue=$(squeue --all --noheader --array --states=all --name="perfplan-$pp_id" --format='%A %T %r|%P' 2>&1) &&
            return
        sleep $pp_retry
    done
    pp_fail "Slurm does not answer, so its job may well go on: $pp_queue"
}

slurm_has_job() {
    ask_slurm
    pp_say "$pp_queue" | grep -Ev "^[0-9]+ ($pp_slurm_final_states) " | grep -Eq '^[0-9]+ [A-Z_]+ '
}

# The lines of pp_queue without those of the result's earlier jobs, and without what a site's wrapper adds.
list_own_tasks() {
    { read -r pp_first <"$pp_job/batch/first"; } 2>/dev/null
    pp_say "$pp_queue" | awk -v first="${pp_first:-0}" '/^[0-9]+ [A-Z_]+ / && $1 >= first'
}

# is_queue_full WORDS: whether sbatch refused with these words only because of the jobs that the user has already.
# A wrapper may also list the checks that passed.
is_queue_full() {
    pp_say "$1" | grep -v 'OK$' | grep -Eiq '(Max|Grp)Submit|too many .*jobs|max[a-z]* .*jobs' &&
        squeue --all --noheader --user="$(id -u)" --format=%A | grep -q '^[0-9]'
}

# The most tasks, up to 1,000, that Slurm takes in one array. That shows its limits on arrays and on jobs alike.
print_largest_array() {
    pp_taken=0 pp_refused=1001 pp_size=1000
    while [ $pp_size != $pp_taken ]; do
        if try_submission --array="0-$((pp_size - 1))" >/dev/null 2>&1; then pp_taken=$pp_size; else pp_refused=$pp_size; fi
        pp_size=$(((pp_taken + pp_refused) / 2))
    done
    pp_say $pp_taken
}

probe_slurm() {
    pp_path=$(find_program sbatch)
    pp_note "slurm slurm_folder ${pp_path%/*}"
    pp_note "slurm slurm_config ${SLURM_CONF-}"
    ! find_allocation || return 0
    pp_note login-node
    if pp_text=$(try_submission 2>&1); then
        # One answer serves all cases: feed.sh adapts to a partition that takes less.
        [ -s "$pp_job/largest-array" ] || print_largest_array >"$pp_job/largest-array"
        pp_note "slurm slurm_largest_array $(cat "$pp_job/largest-array")"
    elif ! is_queue_full "$pp_text"; then
        pp_note "sbatch-refuses $(pp_say "$pp_text" | tail -n 5 | tr '\n' ' ')"
    fi
}

# Slurm soon forgets a task, but its messages stay in the task's log. So the logs are sent too.
print_slurm_state() {
    pp_say "runner slurm"
    [ -n "${pp_queue+asked}" ] || ask_slurm
    awk '$2 == "measure" { print "queued " $4 }' "$pp_job/queue"
    list_own_tasks | sed 's/^/slurm /'
    [ ! -e "$pp_job/batch/waited" ] || pp_say queue-full
    [ ! -e "$pp_job/batch/refused" ] || tail -n 5 "$pp_job/batch/refused" | sed 's/^/refused /'
    find "$pp_job/batch" -maxdepth 1 -name '*.log' -exec cat {} + | tail -n 2000 | sed 's/^/log /'
    find "$pp_job/batch" -name events -exec awk '
        FNR == 1 && last ~ /^begin measure / { print "current " substr(last, 15) }
        { last = $0 }
        END { if (last ~ /^begin measure /) print "current " substr(last, 15) }' {} +
    pp_say "unfinished $(find "$pp_job/batch" -maxdepth 2 -name finished | awk -v all="$(cat "$pp_job/batch/count")" 'END { print all - NR }')"
    for pp_failure in "$pp_job"/tasks/*/failed; do
        [ ! -e "$pp_failure" ] || pp_say "failed $(cat "$pp_failure")"
    done
}

cancel_slurm_job() {
    enter_slurm
    scancel --name="perfplan-$pp_id" || exit
    for pp_pause in 0.1 0.2 0.2 0.5 0.5 0.5 1 1 1 1 2 2 5 5 10 10 20; do
        slurm_has_job || return 0
        sleep $pp_pause
    done
}

# exec_step [OPTION...] COMMAND...: as one task of the allocation, beside all others.
exec_step() {
    exec srun --nodes=1 --ntasks=1 --overlap --whole --cpu-bind=none --mpi=none --export=ALL "$@"
}

# Sets pp_step and pp_step_node, if the job has moved there from salloc's shell.
# shellcheck disable=SC2034
find_step() {
    refresh_folder "$pp_job/tasks"
    { read -r pp_step pp_step_node <"$pp_job/tasks/step"; } 2>/dev/null
}

# A killed srun would take the guard with it.
end_step() {
    find_step && enter_slurm && scancel --signal=TERM "$pp_step" && within 30 await_holders "$pp_job/alive.fifo"
}

# Slurm kills whatever outlives its task. So the task lasts until the guard, too, has closed descriptor 5.
run_job_and_guard() {
    trap : HUP TERM
    _=$(exec "$pp_shell" "$pp_job/bin/job.sh" </dev/null 5>&1)
}

# Why a task was cut off belongs with the attempt that it was making.
keep_slurm_words() {
    for pp_file in "$pp_job"/runs/*/*/slurm-task; do
        [ -e "$pp_file" ] && [ ! -s "${pp_file%/*}/verdict" ] && [ ! -e "${pp_file%/*}/slurm.log" ] || continue
        read -r pp_task_id pp_restarts _ <"$pp_file"
        [ -n "${pp_queue+asked}" ] || ask_slurm
        {
            grep -h "JOB $pp_task_id ON" "$pp_job"/batch/*.log 2>/dev/null | sed -n "$((pp_restarts + 1))p"
            pp_say "$pp_queue" | sed -n "s/^\($pp_task_id [^|]*\).*/\1/p"
        } >"${pp_file%/*}/slurm.log"
    done
}
