# An allocation is the set of nodes that Slurm, PBS or LSF has given to the shell that we were started from.

# Sets pp_allocation to the scheduler and its id for the job. Fails outside of one.
find_allocation() {
    pp_allocation=${SLURM_JOB_ID:+Slurm $SLURM_JOB_ID}
    pp_allocation=${pp_allocation:-${PBS_JOBID:+PBS $PBS_JOBID}}
    pp_allocation=${pp_allocation:-${LSB_JOBID:+LSF $LSB_JOBID}}
    [ -n "$pp_allocation" ]
}

# salloc leaves its shell on the login node.
is_beside_allocation() {
    [ -n "${SLURM_JOB_ID-}" ] && [ -z "${SLURMD_NODENAME-}" ] && command -v srun >/dev/null
}

# How many nodes there are, and how a launcher would fill them.
print_allocation_size() {
    case $pp_allocation in
        Slurm*) pp_say "${SLURM_JOB_NUM_NODES-} ${SLURM_TASKS_PER_NODE-} ${SLURM_CPUS_PER_TASK-}" ;;
        PBS*) awk '!seen[$0]++ { nodes++ } END { print nodes, NR }' "${PBS_NODEFILE:-/dev/null}" 2>/dev/null ;;
        LSF*) pp_say "${LSB_MCPU_HOSTS-}" | awk '{ for (i = 2; i <= NF; i += 2) printf "%s ", $i }' ;;
    esac
}

# allocation_has_ended SCHEDULER ID: only if the scheduler answers, and does not list it.
allocation_has_ended() {
    case $1 in
        Slurm) pp_text=$(enter_slurm && squeue --all --noheader --user="$(id -u)" --format='%A ') ;;
        PBS) pp_text=$(qstat) ;;
        LSF) pp_text=$(bjobs) ;;
        *) false ;;
    esac 2>/dev/null && ! pp_say "$pp_text" | grep -v ' [CF] ' | grep -q "^${2%%[!0-9]*}[^0-9]"
}

# list_slurm_variables [PREFIX]: the names of the variables by which Slurm describes the job or step that we are in.
# shellcheck disable=SC2120
list_slurm_variables() {
    awk -v wanted="^${1-}SLURM_[A-Z0-9_]*$" 'BEGIN { for (name in ENVIRON) if (name ~ wanted && name !~ /^SLURM_(CONF|JWT)$/) print name }'
}

# NFS remembers for up to a minute that a file was missing. Opening its folder makes it ask the server again.
refresh_folder() {
    { true <"$1"; } 2>/dev/null
}
