# submit COUNT: hands the job to Slurm in that many tasks, unless it is there already.
: "${pp_job-}" "${pp_id-}" "${pp_identity-}" # Inputs from the controller and lib/.
job_is_alive && exit 0
! is_under_slurm || keep_slurm_words
make_private "$pp_job"
cd "$pp_job" || exit
# Until sbatch has answered, this script is the job: whoever comes now must not submit again.
identify_process $$ && pp_say "$pp_identity" >runner || exit
trap '' HUP PIPE
reset_job && mkdir batch && pp_say "$1" >batch/count || exit

enter_slurm

# submit_array PART LAST AT_ONCE OPTION...
submit_array() {
    pp_part=$1 pp_tasks=0-$2%$3 pp_at_once=$3
    shift 3
    [ "$pp_at_once" != 1 ] || [ -z "${pp_answer-}" ] || set -- --dependency="afterany:${pp_answer%%;*}" "$@"
    if ! pp_answer=$(sbatch --parsable --array="$pp_tasks" --chdir="$pp_job" --open-mode=append "$@" \
        --job-name="perfplan-$pp_id" --output="batch/$pp_part-%a.log" --wrap="exec sh bin/batch.sh $pp_part" </dev/null); then
        if [ -e batch/first ]; then cancel_slurm_job; else rm -rf batch runner; fi
        exit 1
    fi
    [ -e batch/first ] || pp_say "${pp_answer%%;*}" >batch/first
}
# The options may name a secret, which every case's script holds.
for pp_file in ./cases/[0-9]*.sh; do [ ! -e "$pp_file" ] || { . "$pp_file" && break; }; done
. ./cases/submissions.sh
