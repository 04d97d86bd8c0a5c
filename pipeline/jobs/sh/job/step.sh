# Moves the job from salloc's shell to the allocation's first node, where it stands as a batch script would.
: "${pp_job-}" "${pp_shell-}" "${pp_input-}" # Inputs from the controller and lib/.
. "${0%/*}/lib.sh"
find_shell
if is_beside_allocation; then
    # These travel under other names. Every user could read them on a command line.
    for pp_name in $(list_slurm_variables); do eval "export PERFPLAN_$pp_name=\"\$$pp_name\""; done
    exec_step "$pp_shell" "$0" <"${pp_input:-/dev/null}"
fi
pp_say "$SLURM_JOB_ID.$SLURM_STEP_ID $SLURMD_NODENAME" >"$pp_job/tasks/step"
# srun brings the controller's input here.
[ -z "$pp_input" ] || pp_say "pp_input=/proc/$$/fd/0" >>"$pp_job/bin/lib.sh"
# A launcher must see the whole allocation, and not this step of one task.
# shellcheck disable=SC2046 # a list of names
unset $(list_slurm_variables)
for pp_name in $(list_slurm_variables PERFPLAN_); do eval "export ${pp_name#PERFPLAN_}=\"\$$pp_name\"; unset $pp_name"; done
export SLURM_OVERLAP=1 PERFPLAN_TREE="${PERFPLAN_TREE}step/"
run_job_and_guard
