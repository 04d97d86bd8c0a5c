# submit COUNT: hands the job to Slurm in that many tasks, unless it is there already.
: "${pp_job-}" "${pp_id-}" "${pp_identity-}" # Inputs from the controller and lib/.
job_is_alive && exit 0
! is_under_slurm || keep_slurm_words
make_private "$pp_job"
cd "$pp_job" || exit
# Until feed.sh has started, this script is the job: whoever comes now must not submit again.
identify_process $$ && pp_say "$pp_identity" >runner || exit
trap '' HUP PIPE
reset_job && mkdir batch && pp_say "$1" >batch/count || exit
# This waits until all is submitted, or the queue is full.
: "$(PERFPLAN_TREE=$pp_id/feed/ setsid sh "$pp_job/bin/feed.sh" </dev/null 2>batch/feed.log &)"
if [ -e batch/refused ]; then
    pp_fail "Slurm refuses the request: $(tail -n 5 batch/refused)"
fi
