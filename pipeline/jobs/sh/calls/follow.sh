# Prints the job's events as they come. When it has ended: "ended", all its events again, and its state.
: "${pp_job-}" "${pp_watcher-}" # Inputs from the controller and lib/.
if job_is_alive; then
    tail -n +1 -f "$pp_job/events" &
    pp_tail=$!
    watch_controller $pp_tail $$
    await_holders "$pp_job/alive.fifo"
    kill $pp_tail "$pp_watcher"
    wait
fi 2>/dev/null
printf '\nended\n'
sed 's/^/event /' "$pp_job/events" 2>/dev/null
[ ! -s "$pp_job/log" ] || tail -n 5 "$pp_job/log" 2>/dev/null | sed 's/^/log /'
! disk_is_full "$pp_job" || pp_say full
print_state
