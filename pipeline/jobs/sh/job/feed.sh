# Hands the job's tasks to Slurm, in as few arrays as the site takes. What finds no room in the queue follows later.
# Until all are handed over, this script is the job, and so needs no controller.
: "${pp_job-}" "${pp_id-}" "${pp_identity-}" "${pp_queue-}" "${pp_slurm_largest_array-}" # Inputs from the controller and lib/.
. "${0%/*}/lib.sh"
identify_process $$ && pp_self=$pp_identity && pp_say "$pp_self" >runner || exit
trap '' HUP PIPE
enter_slurm
# Whoever submits from inside a job has unset SLURM_JOB_ID, but not its older name.
# shellcheck disable=SC2046 # a list of names
[ -z "${SLURM_JOB_ID-}${SLURM_JOBID-}" ] || unset $(list_slurm_variables)

# Sites wrap sbatch and print around its answer, so ids come from the queue.
list_live_jobs() {
    squeue --all --noheader --name="perfplan-$pp_id" --format=%F | sort -un
}

# submit_next OPTION...: the next pp_size tasks as an array, or with a size of 0, one as a plain job.
submit_next() {
    # shellcheck disable=SC2016
    pp_place='$((SLURM_ARRAY_TASK_ID + '$pp_next'))' pp_lanes=1
    if [ "$pp_size" = 0 ]; then pp_place=$pp_next pp_lanes=$pp_at_once; else set -- --array="0-$((pp_size - 1))%$pp_at_once" "$@"; fi
    if [ "$pp_at_once" = 1 ] || [ "$pp_next" != 0 ]; then
        pp_earlier=$(list_live_jobs | awk -v lanes="$pp_lanes" '{ id[NR] = $1 } END { print id[NR + 1 - lanes] }')
        [ -z "$pp_earlier" ] || set -- --dependency="afterany:$pp_earlier" "$@"
    fi
    pp_said=$(sbatch --chdir="$pp_job" --open-mode=append "$@" --job-name="perfplan-$pp_id" --output=batch/%j.log \
        --wrap="exec sh bin/batch.sh $pp_group-$pp_place" 2>&1 </dev/null)
}

# After a refusal: returns when it is worth trying again.
await_room() {
    if [ -n "$pp_has_begun" ] && slurm_has_job; then
        pp_had_jobs=yes
    elif [ -n "$pp_had_jobs" ]; then
        # Our last job may have ended only after the refusal.
        pp_had_jobs=
    elif ! is_queue_full "$pp_said"; then
        pp_say "$pp_said" >batch/refused
        exit 1
    fi
    : >batch/waited
    # Whoever started us stops waiting.
    exec >/dev/null
    sleep $pp_patience
    pp_patience=$((pp_patience < 30 ? 2 * pp_patience : 60))
    refresh_folder "$pp_job"
    [ ! -e stopped ] && [ "$(cat runner)" = "$pp_self" ] || exit
    ask_slurm
    ! list_own_tasks | grep -q ' CANCELLED ' || exit
}

# submit_tasks GROUP COUNT AT_ONCE OPTION...: a site that refuses an array may take a smaller one, or a plain job.
submit_tasks() {
    pp_group=$1 pp_count=$2 pp_at_once=$3 pp_next=0
    shift 3
    while [ $pp_next -lt "$pp_count" ]; do
        pp_size=$((pp_count - pp_next < pp_largest ? pp_count - pp_next : pp_largest))
        if submit_next "$@"; then
            pp_next=$((pp_next + (pp_size ? pp_size : 1))) pp_has_begun=yes pp_had_jobs=yes pp_patience=1
        elif [ $pp_size != 0 ]; then
            pp_largest=$((pp_size / 2))
        else
            await_room
        fi
    done
}

ask_slurm
pp_say "$pp_queue" | awk '$1 + 0 > last { last = $1 } END { print last + 1 }' >batch/first
pp_largest=${pp_slurm_largest_array:-1000} pp_has_begun='' pp_had_jobs='' pp_patience=1
# The options may name a secret, which every case's script holds.
for pp_file in ./cases/[0-9]*.sh; do [ ! -e "$pp_file" ] || { . "$pp_file" && break; }; done
. ./cases/submissions.sh
