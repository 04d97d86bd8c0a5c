# A job under Slurm goes by its name, so that it is found even if its id never got back to us.
: "${pp_job-}" "${pp_slurm_folder-}" "${pp_slurm_config-}" "${pp_id-}" "${pp_slurm_final_states-}" # Inputs from the controller.

is_under_slurm() {
    [ -d "$pp_job/batch" ]
}

# Sets up Slurm's commands as the probe found them after `init`, without the user's filters, which would hide our job.
enter_slurm() {
    [ -z "${pp_slurm_folder-}" ] || command -v squeue >/dev/null || PATH=$PATH:$pp_slurm_folder
    [ -z "${pp_slurm_config-}" ] || export SLURM_CONF="$pp_slurm_config"
    unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS SQUEUE_FORMAT2 SBATCH_WAIT
    unset SCANCEL_ACCOUNT SCANCEL_BATCH SCANCEL_INTERACTIVE SCANCEL_PARTITION SCANCEL_QOS SCANCEL_STATE SCANCEL_USER
}

# Sets pp_queue: "ID STATE REASON" for each task that Slurm still remembers. A busy Slurm times out now and then.
ask_slurm() {
    enter_slurm
    for pp_retry in 1 2 4 8 0; do
        pp_queue=$(squeue --all --noheader --array --states=all --name="perfplan-$pp_id" --format='%A %T %r' 2>&1) && return
        sleep $pp_retry
    done
    pp_fail "Slurm does not answer, so its job may well go on: $pp_queue"
}

slurm_has_job() {
    ask_slurm
    pp_say "$pp_queue" | grep -Ev "^[0-9]+ ($pp_slurm_final_states) " | grep -q .
}

# Slurm soon forgets a task, but its messages stay in the task's log. So the logs are sent too.
print_slurm_state() {
    pp_say "runner slurm"
    [ -n "${pp_queue+asked}" ] || ask_slurm
    { read -r pp_first <"$pp_job/batch/first"; } 2>/dev/null
    awk '$2 == "measure" { print "queued " $4 }' "$pp_job/queue"
    pp_say "$pp_queue" | awk -v first="${pp_first:-0}" 'NF && $1 >= first { print "slurm " $0 }'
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
    scancel --name="perfplan-$pp_id" || exit
    for pp_pause in 0.1 0.2 0.2 0.5 0.5 0.5 1 1 1 1 2 2 5 5 10 10 20; do
        slurm_has_job || return 0
        sleep $pp_pause
    done
}

# Why a task was cut off belongs with the attempt that it was making.
keep_slurm_words() {
    for pp_file in "$pp_job"/runs/*/*/slurm-task; do
        [ -e "$pp_file" ] && [ ! -s "${pp_file%/*}/verdict" ] && [ ! -e "${pp_file%/*}/slurm.log" ] || continue
        read -r pp_task_id pp_restarts pp_part <"$pp_file"
        [ -n "${pp_queue+asked}" ] || ask_slurm
        {
            grep "JOB $pp_task_id ON" "$pp_job/batch/$pp_part.log" 2>/dev/null | sed -n "$((pp_restarts + 1))p"
            pp_say "$pp_queue" | grep "^$pp_task_id "
        } >"${pp_file%/*}/slurm.log"
    done
}
