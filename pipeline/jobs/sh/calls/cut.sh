# Runs job/cut.sh on the job's node.
: "${pp_job-}" "${pp_shell-}" "${pp_step_node-}" # Inputs from the controller and lib/.
job_is_alive || exit 0
find_shell
! find_step || exec_step --nodelist="$pp_step_node" "$pp_shell" "$pp_job/bin/cut.sh" </dev/null
exec "$pp_shell" "$pp_job/bin/cut.sh" </dev/null
