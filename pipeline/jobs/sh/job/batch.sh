# batch PART: runs the job as one task of Slurm, with its own part of the queue and its own folder.
: "${pp_job-}" "${pp_id-}" # Inputs from the controller and lib/.
. "$PWD/bin/lib.sh"
find_shell
pp_part=$1
[ ! -e "$pp_job/stopped" ] || exit 0
# An sbatch that times out may have submitted all the same, so a part can come twice. A requeued task keeps its id.
pp_owner=$pp_job/batch/$pp_part.owner
(set -C && pp_say "$SLURM_JOB_ID" >"$pp_owner") 2>/dev/null || [ "$(cat "$pp_owner")" = "$SLURM_JOB_ID" ] || exit 0
export PERFPLAN_TASK="$pp_job/batch/$pp_part" PERFPLAN_TREE="$pp_id/$SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0}/"
rm -rf "$PERFPLAN_TASK"
mkdir "$PERFPLAN_TASK" && mkfifo "$PERFPLAN_TASK/lifeline.fifo" || exit

# After a requeue, a run that was cut off gets its next attempt. No controller may be there to number it.
sed -n "s/^$pp_part //p" "$pp_job/queue" | while read -r pp_kind pp_case pp_name; do
    while [ "$pp_kind" != trial ] && [ -d "$pp_job/runs/$pp_name" ] && [ ! -s "$pp_job/runs/$pp_name/verdict" ]; do
        pp_name=${pp_name%/*}/$((${pp_name#*/} + 1))
    done
    pp_say "$pp_kind $pp_case $pp_name"
done >"$PERFPLAN_TASK/queue"
run_job_and_guard
