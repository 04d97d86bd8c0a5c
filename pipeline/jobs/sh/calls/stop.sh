# Ends the job. Its guard ends what it had started; the last line does, should the guard be gone too.
if job_is_alive; then
    touch "$pp_job/stopped"
    ! is_alive "$pp_runner" || kill -KILL "${pp_runner%%:*}"
    ! is_under_slurm || cancel_slurm_job
    pp_say stopped
fi
await_holders "$pp_job/alive.fifo"
interrupt_run
end_tree "$pp_id/"
restore_abandoned_sysctl
