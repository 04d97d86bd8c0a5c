# Moves the job from salloc's shell to the allocation's first node, where it stands as a batch script would.
: "${pp_job-}" "${pp_shell-}" # Inputs from the controller and lib/.
. "${0%/*}/lib.sh"
find_shell
if is_beside_allocation; then
    for pp_name in $(list_slurm_variables); do eval "set -- \"\$@\" \"$pp_name=\$$pp_name\""; done
    exec srun --nodes=1 --ntasks=1 --overlap --whole --cpu-bind=none --mpi=none --export=ALL "$pp_shell" "$0" "$@"
fi
# A launcher must see the whole allocation, and not this step of one task.
# shellcheck disable=SC2046 # a list of names
unset $(list_slurm_variables)
exec env "$@" SLURM_OVERLAP=1 "$pp_shell" "$pp_job/bin/job.sh"
