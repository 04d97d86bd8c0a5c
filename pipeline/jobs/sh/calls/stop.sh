# Ends the job. Its guard ends what it had started; the last line does, should the guard be gone too.
if job_is_alive; then
    touch "$pp_job/stopped"
    kill -KILL "${pp_runner%%:*}"
    pp_say stopped
fi
await_holders "$pp_job/alive.fifo"
interrupt_run
end_tree "$pp_id/"
