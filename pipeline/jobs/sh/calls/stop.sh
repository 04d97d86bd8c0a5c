# Ends the job. Its guard then ends what it had started.
: "${pp_job-}" "${pp_runner-}" # Inputs from the controller and lib/.
if job_is_alive; then
    touch "$pp_job/stopped"
    end_step
    ! is_alive "$pp_runner" || kill -KILL "${pp_runner%%:*}"
    ! is_under_slurm || cancel_slurm_job
    pp_say stopped
fi
end_leftovers
restore_abandoned_sysctl
