# start [anywhere]: starts the job in a session of its own, unless one is under way. It may have to move to a compute node.
: "${pp_job-}" "${pp_id-}" "${pp_shell-}" "${pp_identity-}" "${pp_allocation-}" # Inputs from the controller and lib/.
job_is_alive && exit 0
end_leftovers
make_private "$pp_job"
cd "$pp_job" || exit
! is_under_slurm || keep_slurm_words
rm -f runner && reset_job && : >events && mkfifo alive.fifo lifeline.fifo || exit
find_shell
if [ "${1-}" = anywhere ] && is_beside_allocation; then pp_script=step; else pp_script=job; fi
find_allocation
# bash can give a background job back the INT and QUIT that shells take from it.
# shellcheck disable=SC2016
pp_started=$(PERFPLAN_TREE=$pp_id/$$/ "$pp_shell" -c '(trap - INT QUIT; exec setsid "$@" </dev/null >log 2>&1) & echo $!' \
    - "$pp_shell" "$pp_job/bin/$pp_script.sh" 5<>alive.fifo) || exit
identify_process "$pp_started" && pp_say "$pp_identity $(uname -n) $pp_allocation" >runner
exit 0
